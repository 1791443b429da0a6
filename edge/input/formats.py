"""This module names a file's real format from its first bytes, so that a refusal can say what the file is."""

import os
import re
from typing import Optional

HEAD_BYTES = 2048
HEIC, AVIF, VIDEO, PICTURE = "an HEIC photo", "an AVIF picture", "a video", "a picture"
PICTURES_AND_VIDEO = (HEIC, AVIF, VIDEO, PICTURE)
ZIP, KML, SHAPEFILE = "a zip archive", "KML", "a shapefile"
DATAFLASH, ULOG = "an ArduPilot log", "a PX4 log"
GZIP, SPREADSHEET, GEOPACKAGE, DRAWING = "a gzip archive", "a spreadsheet", "a GeoPackage", "a CAD drawing"
FIT, TCX, UBX, DJI_RECORD = "a Garmin FIT file", "a Garmin TCX file", "u-blox's binary UBX", "DJI's own flight record"
UTF_16 = "UTF-16 text"
_SIGNATURES = (
    (rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1(?!.{0,40}avif))", HEIC),
    (rb"....ftyp(avi[fs]|mif1)", AVIF),
    (rb"....ftypcrx |\xff\xd8\xff|\x89PNG|II\*\0|MM\0\*|RIFF....WEBP|GIF8", PICTURE),
    (rb"....(ftyp(?!M4A)|mdat)|\0...(moov|wide)|RIFF....AVI |\x1a\x45\xdf\xa3", VIDEO),
    (rb"PK\x03\x04.*(\[Content_Types\]|opendocument|xl/|docProps/)|\xd0\xcf\x11\xe0", SPREADSHEET),
    (rb"PK\x03\x04", ZIP),
    (rb"\x1f\x8b", GZIP),
    (rb"\0\0\x27\x0a", SHAPEFILE),
    (rb"\xa3\x95\x80|FMT, ?128, ?89,", DATAFLASH),
    (rb"ULog\x01\x12\x35", ULOG),
    (rb"SQLite format 3", GEOPACKAGE),
    (rb"AC10\d\d|\s*0\s+SECTION\s", DRAWING),
    (rb".{8}\.FIT", FIT),
    (rb"\xb5\x62", UBX),
    (rb".{16}BUILD|[^\0].{3}\0{4}.[\x00\x01][\x01-\x0f]", DJI_RECORD),
    (rb"%PDF", "a PDF"),
    (rb"\xff\xfe|\xfe\xff", UTF_16),
    (rb".*<(\w+:)?kml\b", KML),
    (rb".*<TrainingCenterDatabase", TCX),
)


def format_of(content: bytes) -> Optional[str]:
    """Returns one of this module's names, which fit after "it is", or None for plain text and the unknown."""
    head = content[:HEAD_BYTES]
    return next((name for signature, name in _SIGNATURES if re.match(signature, head, re.DOTALL)), None)


def format_at(path: str) -> Optional[str]:
    """Does the same for a file, and returns None too if it is no regular file or cannot be read."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return format_of(file.read(HEAD_BYTES))
    except OSError:
        pass
    return None
