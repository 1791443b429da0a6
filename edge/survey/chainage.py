"""This module keeps distance and chainage during a survey, and relates the pictures' motion to both."""

import logging
import math
from typing import TYPE_CHECKING, NamedTuple, Optional, Tuple

from edge.core.chainage import KM_METRES, ChainageForm
from edge.core.fix import Fix
from edge.survey.distance import DistanceCounter
from edge.survey.odometer import OdometerReading

if TYPE_CHECKING:
    from edge.input.centreline.line import Centreline

log = logging.getLogger(__name__)

ENOUGH_FOR_SCALE_M = 5.0
_ENOUGH_FOR_DIRECTION_M, _ENOUGH_FOR_DIRECTION_TILES = 3.0, 2.0
_SHORTEST_LEG_M, _JUMP_M = 1.0, 50.0
_NEW_RAIL_TILES = 0.25  # more than the odometer errs by when it comes back to a place


class ChainageReference(NamedTuple):
    """This is what the operator gave to take chainage from."""

    centreline: "Optional[Centreline]" = None
    start_m: Optional[float] = None
    direction: int = 1  # 1 if chainage rises as the camera first moves
    form: ChainageForm = KM_METRES  # in which it is shown

    def chainage(self, fix: Optional[Fix], distance_m: Optional[float]) -> Optional[float]:
        """Returns the chainage of a frame with that fix, which lies `distance_m` from the start."""
        if self.centreline:
            return fix and self.centreline.chainage(fix.latitude, fix.longitude)
        return None if self.start_m is None or distance_m is None else self.start_m + self.direction * distance_m


class PictureCount(NamedTuple):
    """This is the distance that the pictures alone have counted."""

    leg: Optional[int] = None
    tiles: float = 0.0
    first_sign: int = 0  # the direction in which it first moved
    is_broken: bool = False  # some track passed that the pictures could not count

    def after(self, reading: OdometerReading) -> "PictureCount":
        tiles = self.tiles + (reading.moved or 0.0)
        sign = self.first_sign or _sign(tiles, _ENOUGH_FOR_DIRECTION_TILES)
        is_broken = self.is_broken or (self.leg is not None and reading.moved is None)
        return PictureCount(reading.leg, tiles, sign, is_broken)

    def metres(self, tile_m: Optional[float]) -> Optional[float]:
        return tile_m * (self.tiles * self.first_sign or abs(self.tiles)) if tile_m and not self.is_broken else None


class ScaleFit(NamedTuple):
    """Sets chainage against tiles, over the frames that have both. That gives a tile's length and the direction.

    It goes by the two ends of each leg, so that a camera which shakes or reverses between them has no sway.
    """

    metres: float = 0.0  # from this leg's lowest odometer reading to its highest
    tiles: float = 0.0
    earlier_metres: float = 0.0  # on the legs before it
    earlier_tiles: float = 0.0
    earlier_sign: int = 0
    now_metres: float = 0.0  # from the lowest reading to the present one
    now_tiles: float = 0.0

    def after(self, rise_m: float, tiles: float) -> "ScaleFit":
        now_metres, now_tiles = self.now_metres + rise_m, self.now_tiles + tiles
        if now_tiles < -_NEW_RAIL_TILES:
            lowered = self._replace(metres=self.metres - now_metres, tiles=self.tiles - now_tiles)
            return lowered._replace(now_metres=0.0, now_tiles=0.0)
        moved = self._replace(now_metres=now_metres, now_tiles=now_tiles)
        is_highest = now_tiles > self.tiles + _NEW_RAIL_TILES
        return moved._replace(metres=now_metres, tiles=now_tiles) if is_highest else moved

    def on_new_leg(self) -> "ScaleFit":
        """A drone may have turned round in the break, so each leg finds its own direction."""
        metres, tiles = (abs(self.metres), self.tiles) if abs(self.metres) >= _SHORTEST_LEG_M else (0.0, 0.0)
        return ScaleFit(
            earlier_metres=self.earlier_metres + metres,
            earlier_tiles=self.earlier_tiles + tiles,
            earlier_sign=self.sign,
        )

    @property
    def tile_m(self) -> Optional[float]:
        """Gives the length of a tile, once the positions have shown it."""
        metres = self.earlier_metres + abs(self.metres)
        return metres / (self.earlier_tiles + self.tiles) if metres >= ENOUGH_FOR_SCALE_M else None

    @property
    def sign(self) -> int:
        return _sign(self.metres, _ENOUGH_FOR_DIRECTION_M) or self.earlier_sign


class ChainageCounter(NamedTuple):
    """This is the count at one frame.

    It is saved in a checkpoint, so that a resumed survey counts on from the same numbers.
    """

    positions: DistanceCounter = DistanceCounter()
    pictures: PictureCount = PictureCount()
    scale: ScaleFit = ScaleFit()
    distance_m: Optional[float] = None  # from the start; None while it is not known
    chainage: Optional[float] = None
    was_placed: bool = False  # this frame or an earlier one had a chainage

    def after(
        self,
        reference: ChainageReference,
        fix: Optional[Fix],
        reading: Optional[OdometerReading],
        tile_m: Optional[float],
    ) -> "ChainageCounter":
        """`reading` is None for a frame that shows no track. `tile_m` is a scale that the operator gave."""
        pictures = self.pictures.after(reading) if reading else self.pictures
        positions, distance_m = self._distance(reference, fix, pictures, tile_m if fix or reading else None)
        chainage = reference.chainage(fix, distance_m)
        was_placed = self.was_placed or self.chainage is not None
        scale = self.scale if pictures.leg == self.pictures.leg else self.scale.on_new_leg()
        if reference.centreline and (was_placed or chainage is not None):
            rise_m = _difference(chainage, self.chainage)
            scale = scale if was_placed else scale.on_new_leg()._replace(earlier_sign=0)
        else:  # until a centreline is met, this gives the scale but not the direction
            rise_m = _difference(distance_m, self.distance_m, reference.direction)
        moved = reading.moved if fix and reading and not reading.by_positions else None
        if moved and rise_m is not None and abs(rise_m) <= _JUMP_M:
            scale = scale.after(rise_m, moved)
        return ChainageCounter(positions, pictures, scale, distance_m, chainage, was_placed or chainage is not None)

    def _distance(
        self, reference: ChainageReference, fix: Optional[Fix], pictures: PictureCount, tile_m: Optional[float]
    ) -> Tuple[DistanceCounter, Optional[float]]:
        """The pictures give the distance until the first fix, and the positions from then on."""
        if self.positions.anchor is not None:
            return self.positions.at((fix.latitude, fix.longitude)) if fix else (self.positions, None)
        counts_from_start = reference.start_m is not None and not reference.centreline
        by_pictures = pictures.metres(tile_m)
        if fix:
            if counts_from_start and pictures.first_sign and by_pictures is None:
                log.warning("The camera moved before the first fix. The start chainage is counted from that fix.")
            return self.positions.at((fix.latitude, fix.longitude), by_pictures or 0.0)
        if counts_from_start and tile_m and pictures.is_broken and not self.pictures.is_broken:
            log.warning("The track's motion was lost, so there is no chainage from here on. Give positions.")
        return self.positions, by_pictures

    def rising_sign(self, reference: ChainageReference) -> int:
        """Returns 1 if chainage rises towards the picture's bottom or right, -1 if it falls, and 0 if unknown."""
        if reference.centreline:
            return self.scale.sign if self.was_placed else 0
        return self.scale.sign or self.pictures.first_sign * reference.direction


def _sign(value: float, least: float) -> int:
    return int(math.copysign(1, value)) if abs(value) >= least else 0


def _difference(later: Optional[float], earlier: Optional[float], sign: int = 1) -> Optional[float]:
    return None if later is None or earlier is None else sign * (later - earlier)
