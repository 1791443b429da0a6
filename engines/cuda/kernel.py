"""This module compiles preprocess.cu, and lays out a frame for it."""

import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

import numpy as np

from engines.base import MAX_TILES
from engines.cache import CacheEntry
from engines.cuda.driver import Dimensions
from engines.errors import EngineError, brief
from engines.patch import Patch
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec

SOURCE = Path(__file__).with_name("preprocess.cu")
NAME = "preprocess"
BLOCK = (32, 4, 1)
JOB = struct.Struct("6i 12f 3f 3f" + MAX_TILES * " 6f 2i")
_EXACT = 0, 0  # in place of a patch's taps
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


class Upload:
    """An upload is a box of a picture as the kernel reads it: its pixels, and then any chroma."""

    def __init__(self, picture: Picture, box: Rect, with_chroma: bool = True) -> None:
        # An even corner keeps each pixel with its pair of chroma values.
        left, top, right, bottom = box.x & ~1, box.y & ~1, box.x + box.width, box.y + box.height
        self.picture, self.box = picture, Rect(left, top, right - left, bottom - top)
        self._planes: List[np.ndarray] = [picture.pixels[top:bottom, left:right]]
        if picture.chroma is not None and with_chroma:
            self._planes.append(picture.chroma[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2])
        self.size = sum(plane.size for plane in self._planes)

    def holds(self, picture: Picture, box: Rect) -> bool:
        return picture is self.picture and Rect.around([self.box, box]) == self.box

    def copy_to(self, memory: np.ndarray) -> None:
        """Copy the pixels into memory that the GPU reads in place."""
        start = 0
        for plane in self._planes:
            memory[start : start + plane.size].reshape(plane.shape)[...] = plane
            start += plane.size


class Staging:
    """A staging names the part of a picture that its tiles need, and says how the kernel is to read it.

    Its `upload` is `present` if that holds the tiles, and otherwise a new one, which has yet to be copied.
    """

    def __init__(
        self, picture: Picture, patches: Sequence[Patch], spec: InputSpec, present: Optional[Upload] = None
    ) -> None:
        rects = [patch.whole_pixels(picture.size, spec.width, spec.height) for patch in patches]
        box = Rect.around([rect or patch.source_box(picture.size) for rect, patch in zip(rects, patches)])
        layout, mix = _reading(picture, spec)
        self.upload = present if present and present.holds(picture, box) else Upload(picture, box, layout == _NV12)
        left, top, width, height = self.upload.box
        self.tiles = len(patches)
        self.grid: Dimensions = (-(-spec.width // BLOCK[0]), -(-spec.height // BLOCK[1]), len(patches))

        places: List[float] = []
        for patch, rect in zip(patches, rects):
            places += (
                patch.x - left,
                patch.y - top,
                *patch[2:6],
                *(_EXACT if rect else patch.taps(spec.width, spec.height)),
            )
        unused = [0.0] * (3 - spec.depth)
        self.job = JOB.pack(
            *(layout, width, height, spec.width, spec.height, spec.depth),
            *(*mix.ravel().tolist(), *unused * 4),
            *(*(1 / (255 * std) for std in spec.std), *unused),
            *(*(-mean / std for mean, std in zip(spec.mean, spec.std)), *unused),
            *(*places, *[0] * (8 * MAX_TILES - len(places))),
        )


def _reading(picture: Picture, spec: InputSpec) -> Tuple[int, np.ndarray]:
    """Return the layout to read, and the (depth, 4) affine map from its values to the tile's channels."""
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
