"""This module chooses whether a model judges whole pictures or tiles of rail, and finds a photo's tiles."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.core.fastenings import OF_FASTENINGS
from edge.core.frame import UnreadableError
from edge.core.tiling import RAIL, WHOLE, Tiling
from edge.core.view import NO_RAIL, View
from edge.model.finder_engines import open_finder
from edge.tools.dataset.regions import touches
from edge.tools.dataset.sample import LabelledFile
from edge.vision.tiler import Tiler
from edge.vision.tiles import RegionError
from engines.errors import RailedgeError
from engines.patch import Patch
from engines.picture import Picture, Rect

_MOST = 0.7
_NARROWEST_TILE = 40  # pixels; below it, the picture as a whole shows more than its rails do
_UNKNOWN_SCALE = Tiling(RAIL, tile_pixels=1)
_BESIDE_THE_HEAD = re.compile(r"fasten|clip|bolt|\bnuts?\b|spike|sleeper|\bties?\b|plate|vegetation", re.IGNORECASE)


class NoRailError(UnreadableError):
    """A picture can be read, but has no rail to cut tiles from."""


class _Preview(NamedTuple):
    tile_pixels: int  # 0 if no rail is found
    is_about_the_rail: bool


class Framer:
    """A framer cuts pictures as the deployed model will. Threads may share it."""

    def __init__(self, rois: Sequence[Rect] = ()) -> None:
        self._rois, self._finder = rois, open_finder()

    def choose_tiling(self, previews: Iterable[tuple[Picture, LabelledFile]], framing: str) -> Tiling:
        """Choose the tiling for a `framing` of whole, rail or auto.

        `auto` takes tiles of rail if most photos show a rail, unless their boxes or classes are about something else.
        """
        if framing == WHOLE:
            return Tiling()
        seen, names = [], set()
        for picture, sample in previews:
            seen.append(self._preview(picture, sample))
            names.add((sample.label or "").replace("_", " "))
        sides = [each.tile_pixels for each in seen if each.tile_pixels]
        is_suited = sides and statistics.mean(each.is_about_the_rail for each in seen) >= _MOST
        if framing != RAIL and (not is_suited or any(map(_BESIDE_THE_HEAD.search, names))):
            return Tiling()
        if not sides:
            raise RailedgeError("No rail is found in the photos. Show where it is with --roi, or use --framing whole.")
        return Tiling(RAIL, max(8, statistics.median_low(sides)))

    def _preview(self, picture: Picture, sample: LabelledFile) -> _Preview:
        try:
            view = self.view(picture, _UNKNOWN_SCALE)
        except UnreadableError:
            return _Preview(0, False)
        side = round(view.patches[0].breadth)
        if self._rois:  # a long region is taken for a rail, and a squarish one has to look like one
            is_long = len(view.patches) > len(view.rails)
            is_rail = is_long or self._finder.close_up(picture.copy_of(self._rois[0])).probability > 0.5
        else:
            is_rail = not view.is_doubtful and side >= min(_NARROWEST_TILE, *picture.size)
        on_rail = [any(touches(box, tile, picture.size) for tile in view.patches) for box in sample.boxes]
        return _Preview(side, is_rail and sum(on_rail) >= len(on_rail) / 2)

    def view(self, picture: Picture, tiling: Tiling) -> View:
        """Return the picture's tiles, or raise UnreadableError."""
        try:
            view = Tiler(tiling, self._finder, self._rois).view(picture)
        except RegionError as error:
            raise UnreadableError(f"{error}. Move the --roi.") from error
        if view.problem == NO_RAIL and all(0.9 <= side / tiling.tile_pixels <= 1.1 for side in picture.size):
            return View.of_one_tile(Patch.of(picture.whole))  # among close-ups, the label is trusted over the finder
        if view.problem:
            raise NoRailError(view.problem)
        return view

    @property
    def has_regions(self) -> bool:
        return bool(self._rois)


def describe_tiling(tiling: Tiling) -> str:
    if tiling == OF_FASTENINGS:
        return "each fastening that the fastener task finds"
    return (
        "whole pictures" if tiling.mode == WHOLE else f"tiles along the rail, trained at {tiling.tile_pixels} px a side"
    )
