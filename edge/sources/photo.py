"""The one photo loader, for training and inference alike: upright, 8 bits, never half a picture."""

import io
import os
import re
import time
import warnings
from typing import Optional, Tuple

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageFile, UnidentifiedImageError

from edge.position.photo import PhotoTags, read_tags
from edge.sources.frame import Frame, UnreadableError
from engines.errors import brief
from engines.picture import Picture

MAX_PIXELS = 120_000_000
MAX_BYTES = 1_000_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_ORIENTATION_TAG = 0x0112
# EXIF orientation to (swap rows and columns, then OpenCV's flip code).
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}
_JPEG_METADATA = b"\xff\xe1"  # the marker of EXIF and XMP
_JPEG_DAMAGE = re.compile("premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels or {MAX_BYTES // 10**9} GB. Split it."

# Pillow warns of odd metadata in good pictures, and of sizes below our own limit.
warnings.filterwarnings("ignore", module=r"PIL\.")


def photo_frame(path: str, grey: bool) -> Frame:
    start = time.perf_counter()
    try:
        picture, tags = _read(path, grey)
    except UnreadableError as error:
        return Frame.unseen(path, str(error))
    return Frame(path, 0, picture, start, time.perf_counter() - start, tags=tags)


def read_photo(path: str, grey: bool = False) -> Picture:
    """With `grey`, colour may be left undecoded, which is faster."""
    return _read(path, grey)[0]


def _read(path: str, grey: bool) -> Tuple[Picture, Optional[PhotoTags]]:
    content = _read_bytes(path)
    try:
        pixels = _decode_jpeg(content, grey) if content.startswith(b"\xff\xd8") else None
        if pixels is not None and _JPEG_METADATA not in content:
            return Picture(pixels), None
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableError(_TOO_LARGE)
            tags = read_tags(image, content) if image.format == "TIFF" else None  # decoding closes a TIFF
            pixels = _decode(image, content, grey) if pixels is None else pixels
            return Picture(_upright(pixels, _orientation(image))), tags or read_tags(image, content)
    except Image.DecompressionBombError as error:
        raise UnreadableError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadableError("it is not a JPEG, PNG, TIFF, BMP, WebP or PNM picture. Convert it to one.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        raise UnreadableError(f"the picture is cut off or damaged ({brief(error)}). Copy it again.") from error


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise UnreadableError(_TOO_LARGE)
            if size == 0:
                raise UnreadableError("the file is empty. Copy it again.")
            return file.read(size)
    except OSError as error:
        raise UnreadableError(f"cannot read it ({brief(error)}). Check the path and its permissions.") from error


def _decode_jpeg(content: bytes, grey: bool) -> Optional[np.ndarray]:
    """Faster than Pillow, and it notices a hole in the data where Pillow would paint grey. None for odd files."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if height * width > MAX_PIXELS:
            raise UnreadableError(_TOO_LARGE)
        if colours in ("CMYK", "YCCK"):
            return None
        if grey or colours == "Gray":
            return simplejpeg.decode_jpeg(content, "GRAY", fastdct=False, fastupsample=False)[:, :, 0]
        return simplejpeg.decode_jpeg(content, "BGR", fastdct=False, fastupsample=False)
    except (ValueError, KeyError) as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise
        return None


def _decode(image: ImageFile.ImageFile, content: bytes, grey: bool) -> np.ndarray:
    deep_colour = image.mode in ("RGB", "RGBA") and ";16" in str(image.tile)
    image.load()  # fails on a file that is cut off, and turns a TIFF upright
    if deep_colour:
        return _deep_colour(image, content)
    if image.mode.startswith(("I", "F")):
        return _to_8_bits(np.asarray(image))
    if grey or image.mode in ("1", "L", "LA"):
        return np.asarray(image.convert("L"))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    swap, flip = _UPRIGHT.get(orientation, (False, None))
    pixels = cv2.transpose(pixels) if swap else pixels
    return pixels if flip is None else cv2.flip(pixels, flip)


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1
    try:
        return image.getexif().get(_ORIENTATION_TAG, 1)
    except (SyntaxError, ValueError, OSError):  # broken metadata around good pixels
        return 1


def _deep_colour(image: Image.Image, content: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera's picture black."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.shape[:2] != (image.height, image.width):
        raise ValueError("its 16-bit colour cannot be decoded")
    return _to_8_bits(pixels[:, :, :3] if pixels.ndim == 3 else pixels)


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Cameras store 10 to 14 bits in 16. Scale by the smallest usual depth that holds the values."""
    values = np.nan_to_num(pixels.astype(np.float32))
    peak = float(values.max())
    if pixels.dtype.kind == "f" and peak <= 1:
        white = 1.0
    else:
        white = next((2.0**bits - 1 for bits in _SENSOR_DEPTHS if peak < 2**bits), peak)
    return np.rint(np.clip(values, 0, None) * (255 / white)).astype(np.uint8)
