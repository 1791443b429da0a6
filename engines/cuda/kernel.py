"""Compiling preprocess.cu, and laying out a frame for it."""

import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

import numpy as np

from engines.cache import CacheEntry
from engines.cuda.driver import Dimensions
from engines.errors import EngineError, brief
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec

SOURCE = Path(__file__).with_name("preprocess.cu")
NAME = "preprocess"
MAX_TILES = 16
BLOCK = (32, 4, 1)
JOB = struct.Struct(f"8i 12f 3f 3f {4 * MAX_TILES}i")
_ONE_PLANE, _BGR, _NV12 = range(3)
_BGR_TO_GREY = np.array([[0.114, 0.587, 0.299, 0]])


def find_nvcc() -> Optional[str]:
    # JetPack puts it in neither a login's PATH nor systemd's.
    return shutil.which("nvcc", path=os.environ.get("PATH", "") + os.pathsep + "/usr/local/cuda/bin")


def cubin_entry(capability: Tuple[int, int]) -> CacheEntry:
    return CacheEntry("preprocess", ".cubin", SOURCE.read_bytes(), str(capability))


def compile_cubin(capability: Tuple[int, int]) -> bytes:
    nvcc = find_nvcc()
    if nvcc is None:
        raise EngineError("nvcc is missing. Install it: sudo apt install nvidia-jetpack")
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "preprocess.cubin")
        command = [nvcc, "--cubin", "-arch=sm_{}{}".format(*capability), "-o", str(cubin), str(SOURCE)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        if done.returncode:
            raise EngineError(f"nvcc cannot compile the preprocessing kernel ({brief(OSError(done.stdout))})")
        return cubin.read_bytes()


class Staging:
    """The part of a picture that its tiles need, and how the kernel is to read it."""

    def __init__(self, picture: Picture, rects: Sequence[Rect], spec: InputSpec, turned: bool) -> None:
        # An even corner keeps each pixel with its pair of chroma values.
        box = Rect.around(rects)
        left, top, right, bottom = box.x & ~1, box.y & ~1, box.x + box.width, box.y + box.height
        self._planes: List[np.ndarray] = [picture.pixels[top:bottom, left:right]]
        layout, mix = _reading(picture, spec)
        if picture.chroma is not None and layout == _NV12:
            self._planes.append(picture.chroma[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2])
        self.size = sum(plane.size for plane in self._planes)
        self.tiles = len(rects)
        self.grid: Dimensions = (-(-spec.width // BLOCK[0]), -(-spec.height // BLOCK[1]), len(rects))

        pixels, chroma, unused = self._planes[0], self._planes[-1], [0.0] * (3 - spec.depth)
        corners = [value for rect in rects for value in (rect.x - left, rect.y - top, rect.width, rect.height)]
        self.job = JOB.pack(
            *(layout, pixels[0].size, pixels.size, chroma[0].size, spec.width, spec.height, spec.depth, turned),
            *(*mix.ravel().tolist(), *unused * 4),
            *(*(1 / (255 * std) for std in spec.std), *unused),
            *(*(-mean / std for mean, std in zip(spec.mean, spec.std)), *unused),
            *(*corners, *[0] * (4 * MAX_TILES - len(corners))),
        )

    def copy_to(self, memory: np.ndarray) -> None:
        """The only copy of the frame on its way to the GPU."""
        start = 0
        for plane in self._planes:
            memory[start : start + plane.size].reshape(plane.shape)[...] = plane
            start += plane.size


def _reading(picture: Picture, spec: InputSpec) -> Tuple[int, np.ndarray]:
    """The layout to read, and the (depth, 4) affine map from its values to the tile's channels."""
    if picture.pixels.ndim == 3:
        layout, mix = _BGR, _BGR_TO_GREY if spec.grey else np.eye(3, 4)
    elif picture.chroma is None:
        layout, mix = _ONE_PLANE, np.tile([1.0, 0, 0, 0], (spec.depth, 1))
    elif spec.grey:
        gain, offset = picture.colour.to_grey()
        layout, mix = _ONE_PLANE, np.array([[gain, 0, 0, offset]])
    else:
        layout, mix = _NV12, picture.colour.to_bgr()
    return layout, mix[::-1] if spec.channels == "rgb" else mix
