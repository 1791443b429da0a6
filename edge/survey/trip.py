"""The way along the line: distance, chainage, and how the pictures' motion relates to both."""

import logging
import math
from typing import TYPE_CHECKING, NamedTuple, Optional, Tuple

from edge.position.fix import Fix, offset_m

if TYPE_CHECKING:
    from edge.position.centreline import Centreline

log = logging.getLogger(__name__)

_STEP_M = 10.0  # longer than a standing receiver wanders
_ENOUGH_M, _ENOUGH_TILES = 5.0, 2.0
_JUMP_M = 50.0


class Line(NamedTuple):
    """What the operator says of the line."""

    centreline: "Optional[Centreline]" = None
    start_m: Optional[float] = None
    direction: int = 1  # 1 if chainage rises as the camera first moves


class Trip(NamedTuple):
    """All of it is saved with a survey, so that a resumed one counts on from the same numbers."""

    anchor: Optional[Tuple[float, float]] = None
    heading: Optional[Tuple[float, float]] = None  # forwards, as east and north
    anchor_m: float = 0.0
    along_m: Optional[float] = None  # from the start, falling while reversing; None without a fix
    farthest_m: Optional[Tuple[float, float]] = None  # the lowest and highest that it has been
    chainage: Optional[float] = None
    tiles: float = 0.0  # the pictures' own count, signed
    first_way: int = 0  # the sign that it first took
    # Summed over the frames that have both a position and a shift, each in the shift's direction.
    paired_m: float = 0.0
    paired_tiles: float = 0.0

    def moved(self, line: Line, fix: Optional[Fix], tiles: Optional[float], tile_m: Optional[float]) -> "Trip":
        """`tile_m` is a scale that the operator gave."""
        counted = self.tiles + (tiles or 0.0)
        first_way = self.first_way or (int(math.copysign(1, counted)) if abs(counted) >= _ENOUGH_TILES else 0)
        by_pictures = None if tile_m is None else tile_m * (counted * first_way or abs(counted))
        trip = self._replace(tiles=counted, first_way=first_way, along_m=None)
        if fix:
            if self.anchor is None and first_way and by_pictures is None and line.start_m is not None:
                log.warning("The camera moved before the first fix. The start chainage is counted from that fix.")
            trip = trip._at((fix.latitude, fix.longitude), by_pictures or 0.0)
        elif self.anchor is None:
            trip = trip._replace(along_m=by_pictures)
        along = trip.along_m
        if line.centreline:
            chainage = fix and line.centreline.chainage(fix.latitude, fix.longitude)
        else:
            chainage = None if along is None or line.start_m is None else line.start_m + line.direction * along
        if along is not None:
            low, high = self.farthest_m or (along, along)
            trip = trip._replace(farthest_m=(min(low, along), max(high, along)))
        trip = trip._replace(chainage=chainage)
        return trip._paired(self, line, tiles) if fix and tiles else trip

    def _at(self, point: Tuple[float, float], start_m: float) -> "Trip":
        if self.anchor is None:
            return self._replace(anchor=point, anchor_m=start_m, along_m=start_m)
        east, north = offset_m(self.anchor, point)
        distance = math.hypot(east, north)
        forwards = east * self.heading[0] + north * self.heading[1] if self.heading else distance
        if distance < _STEP_M:
            return self._replace(along_m=self.anchor_m + forwards)
        signed = math.copysign(distance, forwards)
        along = self.anchor_m + signed
        return self._replace(anchor=point, heading=(east / signed, north / signed), anchor_m=along, along_m=along)

    def _paired(self, before: "Trip", line: Line, tiles: float) -> "Trip":
        if line.centreline and self.chainage is not None and before.chainage is not None:
            rise = self.chainage - before.chainage
        elif not line.centreline and self.along_m is not None and before.along_m is not None:
            rise = line.direction * (self.along_m - before.along_m)
        else:
            return self
        if abs(rise) > _JUMP_M:
            return self
        paired_m = self.paired_m + (rise if tiles > 0 else -rise)
        return self._replace(paired_m=paired_m, paired_tiles=self.paired_tiles + abs(tiles))

    @property
    def tile_m(self) -> Optional[float]:
        """The length of a tile, once the positions have shown it."""
        return abs(self.paired_m) / self.paired_tiles if abs(self.paired_m) >= _ENOUGH_M else None

    def rising_way(self, line: Line) -> int:
        """1 if chainage rises towards the picture's bottom or right, -1 if it falls, 0 while that is not known."""
        if line.centreline:
            return int(math.copysign(1, self.paired_m)) if self.tile_m else 0
        return self.first_way * line.direction
