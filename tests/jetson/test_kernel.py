"""The kernel's own source against the reference: built for the host, and on a real GPU if there is one."""

import contextlib
import ctypes
import functools
import importlib.util
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from engines.cuda import kernel
from engines.cuda.engine import CudaEngine, GpuTrunk
from engines.cuda.gpu import Gpu
from engines.patch import Patch
from engines.picture import Picture, Rect, YuvColour
from engines.preprocess import InputSpec, cut_tiles, normalise
from tests.helpers import require
from tests.stand_ins import gpu

SPECS = {
    "grey": InputSpec(96, 96, "grey", (0.0,), (1.0,)),
    "rgb": InputSpec(50, 37, "rgb", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "bgr": InputSpec(33, 64, "bgr", (0.5, 0.4, 0.3), (1.0, 0.5, 0.25)),
}


class CopyingTrunk(GpuTrunk):
    def __init__(self, spec, driver):
        self.features, self._stream = spec.depth * spec.height * spec.width, driver.stream

    def enqueue(self, tiles, input_address, features_address, map_address):
        views = (gpu.memory(address, tiles * self.features * 4) for address in (features_address, input_address))
        gpu.enqueue(self._stream, functools.partial(np.copyto, *views))

    def close(self):
        pass


@pytest.fixture(params=["host", "gpu"])
def open_engine(request, monkeypatch, tmp_path):
    if request.param == "host":
        request.getfixturevalue("nano_in_process")
        from engines.cuda.pycuda_driver import PyCudaDriver

        driver, trunk = PyCudaDriver, CopyingTrunk
    else:
        pytest.importorskip("cuda.bindings")
        from tests.stand_ins import cuda_bindings_driver as real

        if not real.has_gpu():
            pytest.skip("no CUDA GPU here")
        monkeypatch.setenv("RAILEDGE_CACHE", str(tmp_path))
        monkeypatch.setattr(kernel, "compile_cubin", real.compile_with_nvrtc)
        driver, trunk = real.CudaBindingsDriver, real.CopyingTrunk
    return lambda spec: contextlib.closing(
        CudaEngine("test", "fp32", spec, Gpu(driver), functools.partial(trunk, spec))
    )


def random_case(seed):
    """Noise, which hides no error, in padded rows; rectangles at odd corners, smaller and larger than a tile."""
    random = np.random.RandomState(seed)
    height, width = random.randint(20, 500, 2).tolist()

    def plane(rows, columns, *depth):
        return random.randint(0, 256, (rows, columns + 5, *depth)).astype(np.uint8)[:, :columns]

    colour = YuvColour(("bt601", "bt709")[seed % 2], seed % 4 > 1)
    nv12 = Picture(plane(height, width), plane((height + 1) // 2, (width + 1) // 2, 2), colour)
    picture = [Picture(plane(height, width)), Picture(plane(height, width, 3)), nv12][seed % 3]
    rects = [picture.whole] if seed % 5 == 0 else []
    for _ in range((1, 3, 20)[seed // 3 % 3]):
        x, y = int(random.randint(width)), int(random.randint(height))
        rects.append(Rect(x, y, int(random.randint(width - x)) + 1, int(random.randint(height - y)) + 1))
    return picture, rects


@pytest.mark.parametrize("channels", sorted(SPECS))
def test_the_kernel_matches_the_reference_within_one_grey_level(open_engine, channels):
    spec = SPECS[channels]
    with open_engine(spec) as engine:
        for seed in range(36):
            picture, rects = random_case(seed)
            patches = [Patch.of(rect, turned=seed % 7 < 3) for rect in rects]
            found = engine.extract(picture, patches)
            assert np.abs(found.tiles.astype(int) - cut_tiles(picture, patches, spec)).max() <= 1, seed
            np.testing.assert_allclose(found.features.ravel(), normalise(found.tiles, spec).ravel(), atol=1e-5)


@pytest.mark.parametrize("channels", sorted(SPECS))
def test_slanted_patches_match_the_reference_also_past_the_edges(open_engine, channels):
    """OpenCV 4 places its taps to 1/32 of a pixel, and colour is converted from rounded values."""
    spec = SPECS[channels]
    with open_engine(spec) as engine:
        for seed in range(24):
            random, picture = np.random.RandomState(seed), random_case(seed)[0]
            chroma = picture.chroma if picture.chroma is None else cv2.blur(picture.chroma.copy(), (3, 3))
            picture = picture._replace(pixels=cv2.blur(picture.pixels.copy(), (3, 3)), chroma=chroma)
            patches = []
            for angle in random.uniform(0, 2 * np.pi, (1, 18)[seed % 2]):
                centre, sides = random.uniform(-0.2, 1.2, 2) * picture.size, random.uniform(10, 600, 2)
                patch = Patch.centred(centre.tolist(), (np.cos(angle).item(), np.sin(angle).item()), *sides.tolist())
                patches.append(patch.mirrored()._replace(most_taps=2) if angle > 4 else patch)
            errors = np.abs(engine.extract(picture, patches).tiles.astype(int) - cut_tiles(picture, patches, spec))
            assert errors.max() <= 5 and errors.mean() < 0.4, seed


def test_a_720p_frame_is_right_and_timed(open_engine):
    """`pytest -rP` shows the time."""
    luma = np.random.RandomState(0).randint(0, 256, (720, 1280)).astype(np.uint8)
    picture = Picture(luma, np.full((360, 640, 2), 128, np.uint8))
    rects = [Rect(x, y, 384, 384) for x in (100, 800) for y in (0, 336)]
    with open_engine(SPECS["grey"]) as engine:
        times = []
        for _ in range(50):
            start = time.perf_counter()
            tiles = engine.extract(picture, rects).tiles
            times.append(time.perf_counter() - start)
    assert np.abs(tiles.astype(int) - cut_tiles(picture, rects, SPECS["grey"])).max() <= 1
    print(f"four tiles from NV12 at 720p: {1000 * np.median(times):.3f} ms")


@pytest.mark.parametrize("architecture", ["sm_53", "sm_87"])
def test_the_kernel_compiles_for_each_jetson(architecture):
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    found = [path for folder in folders for path in Path(folder).glob("cuda_nvrtc/lib/libnvrtc.so.11*")]
    require(found, "nvidia-cuda-nvrtc-cu11 is not installed")
    for builtins in found[0].parent.glob("libnvrtc-builtins.so.11*"):
        ctypes.CDLL(str(builtins))
    nvrtc, program, size = ctypes.CDLL(str(found[0])), ctypes.c_void_p(), ctypes.c_size_t()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), kernel.SOURCE.read_bytes(), b"a.cu", 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(f"-arch={architecture}".encode()))
    log = ctypes.create_string_buffer(100_000)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.value) == (0, b"")
    assert nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size)) == 0 and size.value > 1000
