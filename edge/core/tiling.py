"""This module defines how a model wants its pictures cut."""

from typing import NamedTuple

WHOLE, RAIL = MODES = "whole", "rail"
REGION_NAMES = {WHOLE: "whole pictures", RAIL: "rail heads"}
AUTO = "auto"  # as a framing: choose the mode from the photos


class Tiling(NamedTuple):
    """A tiling says whether whole pictures are judged, or square tiles in which a rail runs from top to bottom."""

    mode: str = WHOLE
    tile_pixels: int = 0  # the side of a training tile, before it was shrunk for the trunk
    rail_share: float = 0.95  # the rail head's width, as a share of that side
