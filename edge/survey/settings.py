"""These settings hold what the operator says of a survey."""

from pathlib import Path
from typing import NamedTuple, Optional

from edge.core.chainage import Chainage

RISING, FALLING = DIRECTIONS = ("rising", "falling")
SIDES = ("left", "right")
FINEST_STRIP_MM, STRIP_MM, COARSEST_STRIP_MM = 0.1, 1.0, 10.0


class SurveySettings(NamedTuple):
    """Says where a survey is kept, and names the track. Lengths are in metres."""

    folder: Path
    is_parent: bool = False  # `folder` holds numbered surveys, and a new one is made in it
    line: Optional[str] = None
    track: Optional[str] = None
    rail: Optional[str] = None  # one of SIDES, when only one rail is in view
    centreline: Optional[str] = None  # a file
    start_chainage: Optional[Chainage] = None
    direction: Optional[str] = None  # one of DIRECTIONS; rising unless it is given
    severity: Optional[str] = None  # a file
    view_length_m: Optional[float] = None
    strip_mm: float = STRIP_MM  # of rail in a pixel of the strip; 0 keeps no strip
