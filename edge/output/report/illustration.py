"""This module prepares a finding's pictures for a page that holds them itself, each with the outline to draw on it.

A `longest` side of 0 leaves the picture out.
"""

from typing import List, NamedTuple, Optional

import simplejpeg

from edge.core.encode import data_url
from edge.core.records import Finding
from edge.survey.pictures import stored_preview
from edge.survey.reader import Survey
from edge.survey.whole_frame import place_in_frame
from engines.patch import Point

_QUALITY = 70


class Illustration(NamedTuple):
    """An illustration is a JPEG as a data URL, with the corners of a mark on it as an SVG polygon takes them."""

    url: str
    width: int
    height: int
    outline: str = ""


def close_up(survey: Survey, finding: Finding, longest: int) -> Optional[Illustration]:
    return _illustration(survey, finding.picture, longest, _corners(finding))


def heat_map(survey: Survey, finding: Finding, longest: int) -> Optional[Illustration]:
    return _illustration(survey, finding.heat_map, longest, [])


def surroundings(survey: Survey, finding: Finding, longest: int) -> Optional[Illustration]:
    """Returns the whole frame, with a box around the part that the close-up shows."""
    place = place_in_frame(survey.folder / finding.whole_frame) if finding.whole_frame else None
    return _illustration(survey, finding.whole_frame, longest, place.corners if place else [])


def _corners(finding: Finding) -> List[Point]:
    return [(float(x), float(y)) for x, y in (corner.split(",") for corner in finding.outline.split())]


def _illustration(survey: Survey, name: Optional[str], longest: int, shares: List[Point]) -> Optional[Illustration]:
    content = stored_preview(survey.folder / name, longest, _QUALITY) if name and longest else None
    if content is None:
        return None
    try:
        height, width, _, _ = simplejpeg.decode_jpeg_header(content)
    except ValueError:
        return None
    outline = " ".join(f"{x * width:.1f},{y * height:.1f}" for x, y in shares)
    return Illustration(data_url(content), width, height, outline)
