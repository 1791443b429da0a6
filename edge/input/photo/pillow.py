"""This module decodes every format but JPEG with Pillow, and reads any picture's orientation and tags."""

import importlib.util
import io
import warnings
from typing import IO, Optional, Tuple

import cv2
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from edge.core.frame import MAX_PIXELS, TOO_LARGE, PhotoTags, UnreadableError
from edge.input import formats
from edge.input.photo.tags import read_tags
from engines.picture import Picture

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_ORIENTATION_TAG = 0x0112
# EXIF orientation to (swap rows and columns, then OpenCV's flip code).
ORIENTATIONS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)

# Pillow warns of odd metadata in good pictures, and of sizes below our own limit.
warnings.filterwarnings("ignore", module=r"PIL\.")


def opened(file: IO[bytes]) -> ImageFile.ImageFile:
    """Opens the picture, and reads only its header."""
    real_format = formats.format_of(file.read(formats.HEAD_BYTES))
    file.seek(0)
    try:
        image = Image.open(file, formats=_decoders(real_format))
    except Image.DecompressionBombError as error:
        raise UnreadableError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        if real_format in (formats.HEIC, formats.AVIF):
            raise UnreadableError(f"it is {real_format} that is cut off or damaged. Copy it again.") from error
        what = "" if real_format in (None, formats.PICTURE) else f"{real_format}, and "
        raise UnreadableError(
            f"it is {what}not a JPEG, PNG, TIFF, BMP, WebP or PNM picture. Convert it to one."
        ) from error
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableError(TOO_LARGE)
    return image


def size_and_orientation(path: str) -> Tuple[Tuple[int, int], int]:
    """Return a photo's width and height as it is stored, and its EXIF orientation."""
    with open(path, "rb") as file, opened(file) as image:
        return image.size, _orientation(image)


def _decoders(real_format: Optional[str]) -> Tuple[str, ...]:
    """Names the formats that Pillow may try. HEIC and AVIF need more than the oldest Pillow has."""
    if real_format == formats.HEIC and importlib.util.find_spec("pillow_heif"):
        import pillow_heif

        pillow_heif.register_heif_opener(thumbnails=False)
        return ("HEIF",)
    if real_format == formats.AVIF and ".avif" in Image.registered_extensions():
        return ("AVIF",)
    if real_format in (formats.HEIC, formats.AVIF):
        raise UnreadableError(
            f"it is {real_format}, which this installation cannot read. Convert it to JPEG, or inspect it on a laptop."
        )
    return _FORMATS


def read(content: bytes, pixels: Optional[np.ndarray], grey: bool) -> Tuple[Picture, Optional[PhotoTags]]:
    """Returns the upright picture and its tags. `pixels` are given if they are decoded already."""
    with opened(io.BytesIO(content)) as image:
        tags = read_tags(image, content) if image.format == "TIFF" else None  # decoding closes a TIFF
        pixels = _decode(image, content, grey) if pixels is None else pixels
        return Picture(_upright(pixels, _orientation(image))), tags or read_tags(image, content)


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
    swap, flip = ORIENTATIONS.get(orientation, (False, None))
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
        whites = [2.0**bits - 1 for bits in _SENSOR_DEPTHS if peak < 2**bits] or [peak]
        # A dark picture would fit a smaller depth. If it was widened from 8 bits, its steps tell by how much.
        steps = np.diff(np.unique(values[:: 1 + len(values) // 256]))
        step = float(steps.min()) if len(steps) else 0.0
        white = next((each for each in whites if abs(each / 255 - step) <= 0.1 * step), whites[0])
    return np.rint(np.clip(values, 0, None) * (255 / white)).astype(np.uint8)
