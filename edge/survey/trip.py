"""The way along the line: distance, chainage, and how the pictures' motion relates to both."""

import logging
import math
from typing import TYPE_CHECKING, NamedTuple, Optional, Tuple

from edge.core.fix import Fix, offset_m
from edge.survey.odometer import Reading

if TYPE_CHECKING:
    from edge.input.position.centreline import Centreline

log = logging.getLogger(__name__)

_STEP_M = 10.0  # longer than a standing receiver wanders
_ENOUGH_M, _ENOUGH_FOR_WAY_M, _ENOUGH_TILES = 5.0, 3.0, 2.0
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
    leg: Optional[int] = None
    tiles: float = 0.0  # the pictures' own count, signed
    first_way: int = 0  # the sign that it first took
    count_broken: bool = False  # some track passed that the pictures could not count
    # Chainage and tiles over this leg's frames that have both a position and a shift, each in the shift's direction.
    paired_m: float = 0.0
    paired_tiles: float = 0.0
    # What earlier legs showed.
    earlier_m: float = 0.0
    earlier_tiles: float = 0.0
    earlier_way: int = 0

    def moved(self, line: Line, fix: Optional[Fix], reading: Optional[Reading], tile_m: Optional[float]) -> "Trip":
        """`reading` is None for a frame that shows no track. `tile_m` is a scale that the operator gave."""
        tiles = reading.moved if reading else None
        trip = self._on_leg(reading.leg) if reading and reading.leg != self.leg else self
        counted = self.tiles + (tiles or 0.0)
        first_way = self.first_way or (int(math.copysign(1, counted)) if abs(counted) >= _ENOUGH_TILES else 0)
        broken = self.count_broken or (self.leg is not None and reading is not None and tiles is None)
        trip = trip._replace(tiles=counted, first_way=first_way, count_broken=broken, along_m=None)
        by_pictures = tile_m * (counted * first_way or abs(counted)) if tile_m and not broken else None
        counts_from_start = line.start_m is not None and not line.centreline and self.anchor is None
        if fix:
            if counts_from_start and first_way and by_pictures is None:
                log.warning("The camera moved before the first fix. The start chainage is counted from that fix.")
            trip = trip._at((fix.latitude, fix.longitude), by_pictures or 0.0)
        elif self.anchor is None and reading:
            if counts_from_start and tile_m and broken and not self.count_broken:
                log.warning("The track's motion was lost, so there is no chainage from here on. Give positions.")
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

    def _on_leg(self, leg: int) -> "Trip":
        """A drone may have turned round in the break, so each leg finds its own direction."""
        trip = self._replace(leg=leg, paired_m=0.0, paired_tiles=0.0, earlier_way=self._measured_way())
        if abs(self.paired_m) < _ENOUGH_M:
            return trip
        return trip._replace(
            earlier_m=self.earlier_m + abs(self.paired_m), earlier_tiles=self.earlier_tiles + self.paired_tiles
        )

    @property
    def tile_m(self) -> Optional[float]:
        """The length of a tile, once the positions have shown it."""
        metres = self.earlier_m + abs(self.paired_m)
        return metres / (self.earlier_tiles + self.paired_tiles) if metres >= _ENOUGH_M else None

    def _measured_way(self) -> int:
        return int(math.copysign(1, self.paired_m)) if abs(self.paired_m) >= _ENOUGH_FOR_WAY_M else self.earlier_way

    def rising_way(self, line: Line) -> int:
        """1 if chainage rises towards the picture's bottom or right, -1 if it falls, 0 while that is not known."""
        return self._measured_way() or (0 if line.centreline else self.first_way * line.direction)
