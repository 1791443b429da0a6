"""This module recognises label files of formats that are not read, so that a refusal can name them."""

import re
from typing import Optional

from edge.input.files import suffix

_START_BYTES = 20_000
_FORMATS = (
    (".xml", r"<annotations[\s>]", "CVAT's own XML"),
    (".json", r'^\W*\[.*"coordinates"\s*:', "CreateML JSON"),
    (".json", r'^\W*\[.*"(from_name|rectanglelabels|polygonlabels|annotator)"\s*:', "Label Studio's own JSON"),
    (".json", r'"(_via_\w+|shape_attributes)"\s*:', "VGG Image Annotator's JSON"),
    (".json", r'"(classTitle|geometryType)"\s*:', "Supervisely's JSON"),
    (".json", r'"dm_format_version"\s*:', "Datumaro's JSON"),
    (".txt", r"(?m)^\S+\.(jpe?g|png) \d+,\d+,\d+,\d+,\d+", "Keras YOLO text"),
    (".txt", r"(?m)^([-\d.]+ ){8}[^\W\d]", "DOTA text"),
    (".tfrecord", "", "a TFRecord"),
)
FOREIGN_SUFFIXES = sorted({ending for ending, _, _ in _FORMATS})


def start_of(path: str) -> str:
    """Return the first part of a file as text, which is enough to tell its format. It is empty if unreadable."""
    try:
        with open(path, "rb") as file:
            return file.read(_START_BYTES).replace(b"\0", b"").decode("utf-8", "replace")  # UTF-16 has the zeros
    except OSError:
        return ""


def foreign_format(path: str) -> Optional[str]:
    start, kind = start_of(path), suffix(path)
    return next((name for end, pattern, name in _FORMATS if end == kind and re.search(pattern, start, re.DOTALL)), None)
