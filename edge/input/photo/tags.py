"""This module reads where and when a photo says that it was taken."""

import contextlib
import datetime
import re
from typing import Any, Mapping, Optional

from PIL import Image

from edge.core.fix import Fix, checked
from edge.core.frame import PhotoTags

_EXIF, _GPS = 0x8769, 0x8825
_TAKEN, _ZONE, _FRACTION = 0x9003, 0x9011, 0x9291
_STATUS, _GPS_CLOCK, _GPS_DATE = 9, 7, 29
_XMP_BYTES = 300_000
_DJI = rb"drone-dji:Gps%s(?:=\"|>)\s*([-+]?\d+\.\d+)"
_ODD_METADATA = (KeyError, ValueError, TypeError, ZeroDivisionError, OverflowError, SyntaxError, OSError)


def read_tags(image: Image.Image, content: bytes) -> PhotoTags:
    fix = utc = clock = None
    with contextlib.suppress(*_ODD_METADATA):
        exif = image.getexif()
        gps, taken = exif.get_ifd(_GPS), exif.get_ifd(_EXIF)
        with contextlib.suppress(*_ODD_METADATA):
            if gps.get(_STATUS) != "V":
                fix = checked(None, _degrees(gps, 2, "N", "S"), _degrees(gps, 4, "E", "W"))
        with contextlib.suppress(*_ODD_METADATA):
            hours, minutes, seconds = map(float, gps[_GPS_CLOCK])
            utc = _seconds(gps[_GPS_DATE] + " 00:00:00") + hours * 3600 + minutes * 60 + seconds
        clock = _seconds(taken[_TAKEN]) + float("0." + (taken.get(_FRACTION, "").strip("\0 ") or "0"))
        # Finer than the GPS stamp, which is that of the last fix.
        zone = datetime.datetime.strptime("1970" + re.sub("[:\0 ]", "", taken[_ZONE]), "%Y%z")
        utc = clock + zone.timestamp()
    return PhotoTags(_from_xmp(content) or fix, utc, clock)


def _from_xmp(content: bytes) -> Optional[Fix]:
    """Some DJI firmware truncates the position in EXIF."""
    latitude, longitude = (re.search(_DJI % name, content[:_XMP_BYTES]) for name in (b"Latitude", b"Longt?itude"))
    return checked(None, float(latitude.group(1)), float(longitude.group(1))) if latitude and longitude else None


def _degrees(gps: Mapping[int, Any], tag: int, positive: str, negative: str) -> float:
    degrees, minutes, seconds = map(float, gps[tag])
    return {positive: 1, negative: -1}[gps[tag - 1].strip("\0 ").upper()] * (degrees + minutes / 60 + seconds / 3600)


def _seconds(text: str) -> float:
    moment = datetime.datetime.strptime(text.replace("\0", "").replace("-", ":").strip(), "%Y:%m:%d %H:%M:%S")
    return moment.replace(tzinfo=datetime.timezone.utc).timestamp()
