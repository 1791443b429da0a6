"""This module loads photos for training and inference alike. They come upright, in 8 bits, and whole or not at all."""

import os
import re
import time
from typing import Optional, Tuple

import cv2
import numpy as np
import simplejpeg

from edge.core.frame import EMPTY, MAX_BYTES, MAX_PIXELS, TOO_LARGE, Frame, PhotoTags, UnreadableError, cannot_read
from engines.errors import brief
from engines.picture import Picture

_LOOK_FIRST_BYTES = 50_000_000
_METADATA, _PIXELS = 0xE1, 0xDA  # JPEG's markers of EXIF and XMP, and of the scan
_JPEG_DAMAGE = re.compile("premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def photo_frame(path: str, grey: bool) -> Frame:
    start = time.perf_counter()
    try:
        picture, tags = _read(path, grey)
    except UnreadableError as error:
        return Frame.unseen(path, str(error))
    return Frame(path, 0, picture, start, time.perf_counter() - start, tags=tags)


def read_photo(path: str, grey: bool = False) -> Picture:
    """Returns the upright picture. With `grey`, colour may be left undecoded, which is faster."""
    return _read(path, grey)[0]


def _read(path: str, grey: bool) -> Tuple[Picture, Optional[PhotoTags]]:
    content = _read_bytes(path)
    try:
        pixels = _decode_jpeg(content, grey) if content.startswith(b"\xff\xd8") else None
        if pixels is not None and not _may_have_metadata(content):
            return Picture(pixels), None
        from edge.input.photo import pillow  # a plain JPEG is spared the time that this takes to load

        return pillow.read(content, pixels, grey)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        raise UnreadableError(f"the picture is cut off or damaged ({brief(error)}). Copy it again.") from error


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if not 0 < size <= MAX_BYTES:
                raise UnreadableError(TOO_LARGE if size else EMPTY)
            if size <= _LOOK_FIRST_BYTES:
                content = file.read(size)
                return content if len(content) == size else content + file.readall()
            from edge.input.photo import pillow

            pillow.opened(file)  # what is too large, or no picture, is refused before it is read
            file.seek(0)
            return file.readall()
    except OSError as error:
        raise UnreadableError(cannot_read(error)) from error


def _may_have_metadata(jpeg: bytes) -> bool:
    at = 2
    while at + 4 <= len(jpeg) and jpeg[at] == 0xFF and jpeg[at + 1] not in (_METADATA, 0xFF):
        if jpeg[at + 1] == _PIXELS:
            return False
        at += 2 + (jpeg[at + 2] << 8 | jpeg[at + 3])
    return True


def _decode_jpeg(content: bytes, grey: bool) -> Optional[np.ndarray]:
    """Decodes faster than Pillow, and notices a hole that Pillow would paint grey. Returns None for odd files."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if height * width > MAX_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if colours in ("CMYK", "YCCK"):
            return None
        if grey or colours == "Gray":
            return simplejpeg.decode_jpeg(content, "GRAY", fastdct=False, fastupsample=False)[:, :, 0]
        return simplejpeg.decode_jpeg(content, "BGR", fastdct=False, fastupsample=False)
    except (ValueError, KeyError) as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise
        return None
