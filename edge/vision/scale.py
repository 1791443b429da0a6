"""This module works out how much track a frame shows, and the speed that a frame rate allows."""

from typing import Optional

from edge.core.tiling import Tiling
from edge.core.view import View

RAIL_HEAD_M = 0.07
OVERLAP = 0.2
GIVEN, MEASURED, ESTIMATED = "as given", "measured against the positions", "estimated from a 70 mm rail head"


def tile_from_rail_m(tiling: Tiling) -> float:
    """Return the rough length of the model's tiles, for want of a measured one."""
    return RAIL_HEAD_M / tiling.rail_share


def tile_from_head_m(view: View) -> Optional[float]:
    """Return a tile's length by the head in this view, or None if the view is not along a rail."""
    rail = view.rails[0]
    return RAIL_HEAD_M * rail.tiles[len(rail.tiles) // 2].length / rail.width if rail.width else None


def tiles_per_km(tiling: Tiling) -> float:
    """Return how many tiles lie side by side on a kilometre of one rail."""
    return 1000 / tile_from_rail_m(tiling)


def top_speed_kmh(view_m: float, fps: float) -> float:
    return 3.6 * view_m * (1 - OVERLAP) * fps


def describe_speed(view_m: float, fps: float, origin: str) -> str:
    speed = top_speed_kmh(view_m, fps)
    return f"{fps:.0f} frames/s with {view_m:.2f} m of track in view ({origin}) allows up to {speed:.0f} km/h."
