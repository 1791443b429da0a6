"""This module keeps the frame that a finding's picture was cut from, and tells where in the frame that picture lies."""

import math
import struct
from pathlib import Path
from typing import List, NamedTuple, Optional

import cv2
import numpy as np
import simplejpeg

from edge.core.encode import shown_pixels
from engines.patch import Patch
from engines.picture import Picture, YuvColour
from engines.resample import straightened

LONGEST_SIDE, _QUALITY = 1280, 70
# The place is a comment in the JPEG, so that the two are replaced together.
_COMMENT, _PREFIX, _HEADER_BYTES = b"\xff\xfe", b"railedge patch ", 200


class Cutout(NamedTuple):
    """A cutout is a part of a frame. Most give way to a better one, so its pixels are cut only when it is saved."""

    frame: Picture
    patch: Patch

    def cut(self) -> Picture:
        return straightened(self.frame, self.patch)


def whole_frame_of(picture: str) -> str:
    return picture.replace(".jpg", "-frame.jpg")


def shrunk_frame(frame: Picture) -> Picture:
    """Returns the frame with no side over LONGEST_SIDE. It shrinks by a whole number, which is several times faster."""
    factor = math.ceil(max(frame.size) / LONGEST_SIDE)
    if factor == 1:
        return frame
    width, height = (max(1, side // factor) for side in frame.size)

    def shrunk(plane: np.ndarray, columns: int, rows: int) -> np.ndarray:
        return cv2.resize(plane[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA)

    chroma = frame.chroma
    if chroma is not None and not frame.is_grey:
        chroma = shrunk(chroma, (width + 1) // 2, (height + 1) // 2)
    return Picture(shrunk(frame.pixels, width, height), chroma, frame.colour)


def frame_jpeg(frame: Picture) -> bytes:
    frame = shrunk_frame(frame)
    # A JPEG holds these planes too, so BGR is a detour. Only the simplejpeg of Python 3.6 has to take it.
    if frame.chroma is not None and not frame.is_grey and hasattr(simplejpeg, "encode_jpeg_yuv_planes"):
        blue, red = cv2.split(cv2.transform(frame.chroma, _to_jpeg_chroma(frame.colour)))
        luma = np.ascontiguousarray(frame.grey(frame.whole))
        return simplejpeg.encode_jpeg_yuv_planes(luma, blue, red, _QUALITY, fastdct=True)
    pixels = np.ascontiguousarray(shown_pixels(frame))
    if pixels.ndim == 2:
        return simplejpeg.encode_jpeg(pixels[:, :, None], _QUALITY, "GRAY", "Gray", fastdct=True)
    return simplejpeg.encode_jpeg(pixels, _QUALITY, "BGR", "420", fastdct=True)


def _to_jpeg_chroma(colour: YuvColour) -> np.ndarray:
    """Returns the 2x3 affine map from a picture's U and V to those of a JPEG, which are full-range BT.601."""
    linear = np.linalg.solve(YuvColour(full_range=True).to_bgr()[:, :3], colour.to_bgr()[:, :3])[1:, 1:]
    return np.column_stack([linear, 128 - linear.dot([128, 128])])


def with_place(jpeg: bytes, cutout: Cutout) -> bytes:
    """Returns the JPEG of a cutout's frame with the cutout's place written into it."""
    shares = (value / side for value, side in zip(cutout.patch[:6], cutout.frame.size * 3))
    text = _PREFIX + " ".join(f"{share:.5f}" for share in shares).encode() + b"\n"
    after_jfif = 4 + struct.unpack(">H", jpeg[4:6])[0]
    return jpeg[:after_jfif] + _COMMENT + struct.pack(">H", 2 + len(text)) + text + jpeg[after_jfif:]


def place_in_frame(whole_frame: Path) -> Optional[Patch]:
    """Returns where a finding's picture lies in its whole frame, in shares of that frame's width and height.

    The patch's `at` takes a corner of the finding's outline to the frame. It is None if the file does not say.
    """
    try:
        with whole_frame.open("rb") as file:
            text = file.read(_HEADER_BYTES).partition(_PREFIX)[2].partition(b"\n")[0]
        shares: List[float] = [float(word) for word in text.split()]
    except (OSError, ValueError):
        return None
    return Patch(*shares) if len(shares) == 6 and all(map(math.isfinite, shares)) else None  # type: ignore[arg-type]
