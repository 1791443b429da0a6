"""Which rectangles of a picture are judged."""

import collections
import statistics
from typing import Deque, Dict, List, NamedTuple, Optional, Sequence, Tuple

from edge.model.manifest import WHOLE, Tiling
from edge.vision.bands import Band, cross_sections, fills_the_picture, find_bands
from engines.picture import Picture, Rect

NO_RAIL, TOO_NARROW = "no rail", "rail too narrow"
# A rail's apparent width varies this much with light and wear. Within it, the scale of training is kept.
_SAME_SCALE = 1.4
_STEADY_SCALE = 1.25
_SQUARE = 1.1
_WIDTHS_KEPT = 150
_MOST_RAILS = 2
_CLEAR_CONTRAST = 1.6


class RegionError(ValueError):
    pass


class Rail(NamedTuple):
    number: int  # stays with the rail from frame to frame
    tiles: Tuple[Rect, ...]


class View(NamedTuple):
    rails: Tuple[Rail, ...] = ()
    turned: bool = False  # the rails lie across the picture
    problem: Optional[str] = None  # why there is nothing to judge
    along_rail: bool = False  # False for whole pictures, in which the track may move any way

    def span(self, rect: Rect) -> Tuple[int, int]:
        """Where `rect` starts along the rail, and its length."""
        return (rect.x, rect.width) if self.turned else (rect.y, rect.height)

    @property
    def rects(self) -> List[Rect]:
        return [rect for rail in self.rails for rect in rail.tiles]

    @property
    def tiles_long(self) -> float:
        """The length of rail in view."""
        (first, side), (last, _) = (self.span(self.rails[0].tiles[index]) for index in (0, -1))
        return (last + side - first) / side

    def across(self, rail: Rail) -> float:
        centres = [r.y + r.height / 2 if self.turned else r.x + r.width / 2 for r in rail.tiles]
        return sum(centres) / len(centres)


class Tiler:
    """Give one tiler a video's frames in order, and each photo a new one."""

    def __init__(self, tiling: Tiling, rois: Sequence[Rect] = (), narrowest: int = 0) -> None:
        self._tiling, self._rois = tiling, rois
        self._narrowest = min(narrowest, tiling.tile_pixels)
        self._size: Optional[Tuple[int, int]] = None
        self._widths: Deque[float] = collections.deque(maxlen=_WIDTHS_KEPT)
        self._turned: Optional[bool] = None
        self._side = 0
        self._centres: Dict[int, float] = {}  # where each rail was last seen

    def carry_on(self, centres: Dict[int, float], side: int, turned: bool) -> None:
        """Take up a video where another tiler left it."""
        self._centres, self._side, self._turned = centres, side, turned
        self._widths.extend([side * self._tiling.rail_share] * _WIDTHS_KEPT)

    def view(self, picture: Picture) -> View:
        if not self._rois and (self._tiling.mode == WHOLE or self._is_a_tile(*picture.size)):
            along_rail = self._tiling.mode != WHOLE
            if along_rail and min(picture.size) < self._narrowest:
                return View(problem=TOO_NARROW)
            return View((Rail(0, (picture.whole,)),), along_rail=along_rail)
        for roi in self._rois:
            if not picture.holds(roi):
                raise RegionError("the region {},{},{},{} is not inside the {}x{} picture".format(*roi, *picture.size))
        if self._tiling.mode == WHOLE:
            return View(tuple(Rail(number, (roi,)) for number, roi in enumerate(self._rois)))
        if self._rois or self._is_all_rail(picture):
            view = _along_regions(self._rois or [picture.whole])
        else:
            view = self._along_rails(picture)
        if any(min(rail.tiles[0][2:]) < self._narrowest for rail in view.rails):
            return View(problem=TOO_NARROW)
        return view

    def _is_a_tile(self, width: int, height: int) -> bool:
        """The usual photo, which needs no search."""
        short, long = (width, height) if width < height else (height, width)
        return long <= min(_SQUARE * short, self._tiling.tile_pixels * _SAME_SCALE)

    def _is_all_rail(self, picture: Picture) -> bool:
        """It is a large tile, or a strip of them."""
        short, long = sorted(picture.size)
        near_scale = self._tiling.tile_pixels * _SAME_SCALE
        square, strip = long <= _SQUARE * short, long >= 2 * short
        if square or long <= near_scale:
            return fills_the_picture(cross_sections(picture, turned=False))
        if not strip or short > near_scale:
            return False
        # Or else it is a line-scan camera's short piece of a rail that crosses it.
        lies_across = picture.size[0] == long
        crossing = find_bands(cross_sections(picture, not lies_across), long)
        is_crossed = any(band.width >= short / 4 and band.contrast >= _CLEAR_CONTRAST for band in crossing)
        return not is_crossed and fills_the_picture(cross_sections(picture, lies_across))

    def _along_rails(self, picture: Picture) -> View:
        if self._size not in (None, picture.size):  # another camera
            self._widths.clear()
            self._turned, self._centres = None, {}
        self._size = picture.size
        turned, bands = self._find(picture)
        if not bands:
            return View(problem=NO_RAIL)
        if self._turned not in (None, turned):
            self._centres = {}
        self._turned = turned
        bands = [band for band in bands if _within(band.width, bands[0].width, 2)][:_MOST_RAILS]
        side = max(1, min(self._tile_side(bands[0].width), *picture.size))
        breadth, length = picture.size[::-1] if turned else picture.size
        rails = []
        for number, band in zip(self._numbers(bands), bands):
            corners = []
            for start in _starts(length, side):
                centre = band.centre + band.lean * ((start + side / 2) / length - 0.5)
                corners.append((min(max(round(centre - side / 2), 0), breadth - side), start))
            rails.append(Rail(number, tuple(Rect(*(c[::-1] if turned else c), side, side) for c in corners)))
        return View(tuple(sorted(rails)), turned, along_rail=True)

    def _tile_side(self, width: float) -> int:
        if self._widths and not _within(width, statistics.median(self._widths), 2):
            self._widths.clear()  # the camera has risen or zoomed
        self._widths.append(width)
        side, trained = statistics.median(self._widths) / self._tiling.rail_share, self._tiling.tile_pixels
        # The track is counted in tiles, so their size changes only when it has to.
        if _within(side, trained, _SAME_SCALE) and not _within(side, self._side, _STEADY_SCALE):
            self._side = trained
        elif not _within(side, self._side, _SAME_SCALE if self._side == trained else _STEADY_SCALE):
            self._side = round(side)
        return self._side

    def _find(self, picture: Picture) -> Tuple[bool, List[Band]]:
        def search(turned: bool) -> Tuple[bool, List[Band]]:
            return turned, find_bands(cross_sections(picture, turned), picture.size[turned])

        if self._turned is not None:
            found = search(self._turned)
            if 0 < len(found[1]) <= _MOST_RAILS:
                return found
        # Sleepers make bands too, but more than two of them.
        return max(search(False), search(True), key=lambda found: _clarity(found[1]))

    def _numbers(self, bands: Sequence[Band]) -> List[int]:
        known = self._centres or {0: min(band.centre for band in bands)}
        if len(bands) == 1:
            numbers = [min(known, key=lambda number: abs(known[number] - bands[0].centre))]
        else:

            def travel(numbers: List[int]) -> float:
                return sum((known[n] - band.centre) ** 2 for n, band in zip(numbers, bands) if n in known)

            numbers = min([0, 1], [1, 0], key=travel)
        self._centres = {**self._centres, **{number: band.centre for number, band in zip(numbers, bands)}}
        return numbers


def _within(first: float, second: float, factor: float) -> bool:
    return first <= factor * second and second <= factor * first


def _clarity(bands: Sequence[Band]) -> float:
    return (bands[0].contrast - 1) / (1 if len(bands) <= _MOST_RAILS else 10) if bands else 0.0


def _starts(length: int, side: int) -> List[int]:
    """From end to end, overlapping by about half, so that every mark is well inside some tile."""
    steps = -(-2 * (length - side) // side)
    return [round(step * (length - side) / max(steps, 1)) for step in range(steps + 1)]


def _along_regions(regions: Sequence[Rect]) -> View:
    """A long region is a rail. A squarish one is one tile."""
    turned = regions[0].width > _SAME_SCALE * regions[0].height
    rails = []
    for number, (x, y, width, height) in enumerate(regions):
        if width > _SAME_SCALE * height:
            tiles = [Rect(x + start, y, height, height) for start in _starts(width, height)]
        elif height > _SAME_SCALE * width:
            tiles = [Rect(x, y + start, width, width) for start in _starts(height, width)]
        else:
            tiles = [Rect(x, y, width, height)]
        if len(tiles) > 1 and (width > height) != turned:
            raise RegionError("some regions lie across the picture and some down it")
        rails.append(Rail(number, tuple(tiles)))
    return View(tuple(rails), turned, along_rail=True)
