"""This module chooses the tiles of each picture that are judged."""

import functools
import math
import statistics
from typing import Any, Dict, NamedTuple, Optional, Sequence

from edge.core.tiling import WHOLE, Tiling
from edge.core.view import AT_THE_EDGE, NO_RAIL, TOO_NARROW, Rail, View
from edge.vision.finder import CloseUp, RailFinder
from edge.vision.rail_line import RailLine, Size
from edge.vision.scale import RAIL_HEAD_M
from edge.vision.tiles import RegionError, tiled_rail, view_of_regions
from edge.vision.tracker import RailTracks, TrackedRail
from engines.patch import Patch
from engines.picture import Picture, Rect

# A head's apparent width varies this much with light and wear. Within it, the scale of training is kept.
# The limit is tighter for a wider head, whose edges lie outside its tiles.
_NARROWER, _WIDER, _WIDER_WHEN_KEPT = 1.4, 1.27, 1.3
# The track is counted in tiles, so their size and the view's change only when they are out by this much.
_STEADY = 1.15
_SMOOTHING, _ZOOMED = 0.05, 1.6
# How probable a close-up is. It has to be _LIKELY, or _POSSIBLE after a frame that was one. Below _SURE the picture is
# searched too, and has to be familiar.
_POSSIBLE, _LIKELY, _SURE = 0.1, 0.5, 0.97
_STRIP = 4
_RUNNING_BAND = 0.25  # of a close-up's breadth; a rail that is found narrower than this is no mere band on its head


class TilerState(NamedTuple):
    """This is what a tiler carries from one frame to the next."""

    picture_size: Optional[Size] = None
    tracks: RailTracks = RailTracks()
    head_px: float = 0.0  # smoothed over the latest frames
    tile_px: int = 0
    view_px: float = 0.0  # along the rails
    close_up_turned: Optional[bool] = None  # None unless one head filled the picture

    @property
    def tile_m(self) -> Optional[float]:
        """Return a tile's length by the width of the heads that were found, or None if none was."""
        return RAIL_HEAD_M * self.tile_px / self.head_px if self.head_px else None

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "TilerState":
        size = data["picture_size"]
        return cls(**{**data, "picture_size": size and tuple(size), "tracks": RailTracks.from_json(data["tracks"])})


class Tiler:
    """A tiler finds the rails in pictures, and lays tiles along them.

    Give one tiler a video's frames in order, from one thread at a time, and each photo a new one.
    """

    def __init__(
        self, tiling: Tiling, finder: Optional[RailFinder], rois: Sequence[Rect] = (), narrowest: int = 0
    ) -> None:
        """A model of whole pictures needs no `finder`. No tile is made of fewer than `narrowest` pixels a side."""
        self._tiling, self._finder, self._rois = tiling, finder, rois
        self._narrowest = min(narrowest, tiling.tile_pixels / _STEADY)
        self.state = TilerState()

    def view(self, picture: Picture, close_up: Optional[CloseUp] = None) -> View:
        """Return the picture's rails and tiles. `close_up` is the finder's answer for it, if that is known already."""
        for roi in self._rois:
            if not picture.holds(roi):
                raise RegionError("the region {},{},{},{} is not inside the {}x{} picture".format(*roi, *picture.size))
        if self._tiling.mode == WHOLE:
            regions = enumerate(self._rois or [picture.whole])
            return View(tuple(Rail(number, (Patch.of(roi),), across=roi.x + roi.width / 2) for number, roi in regions))
        if self._rois:
            return self._if_wide_enough(view_of_regions(self._rois, self._tiling.rail_share))
        before = self.state
        return self._found_view(picture, close_up)._replace(tiler_state=before)

    def _found_view(self, picture: Picture, close_up: Optional[CloseUp]) -> View:
        assert self._finder
        if self.state.picture_size != picture.size:  # another camera
            self.state = TilerState(picture.size)
        before = self.state
        close_up = CloseUp(0.0, False) if before.tracks.in_view else close_up or self._finder.close_up(picture)
        # In a video of close-ups, a break or a deep spall must not lose the rail.
        goes_on = before.close_up_turned == close_up.turned and close_up.probability > _POSSIBLE
        is_sure = goes_on or (close_up.probability > _SURE and not close_up.is_uneven)
        tracks = before.tracks if is_sure else before.tracks.after(picture, self._finder)
        tracked = tracks.in_view
        is_refuted = not all(_is_running_band(each.line, close_up, picture) for each in tracked)
        if (goes_on or close_up.probability > _LIKELY) and not is_refuted:
            is_strip = max(picture.size) > _STRIP * min(picture.size)  # its many squares have all had a say
            is_clear = goes_on or is_strip or close_up.probability > _SURE
            turned = close_up.turned if is_clear else None
            self.state = TilerState(picture.size, RailTracks((), tracks.frames), close_up_turned=turned)
            return self._whole(picture, close_up, is_clear)
        self.state = before._replace(tracks=tracks, close_up_turned=None)
        return (
            self._along(tracked, picture, tracks.rails is not before.tracks.rails) if tracked else View(problem=NO_RAIL)
        )

    def _whole(self, picture: Picture, close_up: CloseUp, is_clear: bool) -> View:
        view = self._if_wide_enough(_view_of_close_up(picture.whole, self._tiling.rail_share, close_up.turned))
        return view if is_clear else view._replace(is_doubtful=True)

    def _along(self, tracked: Sequence[TrackedRail], picture: Picture, is_measured: bool) -> View:
        if is_measured:
            shares = tracked[0].line.axes[2:4]
            view_px = min(length / max(abs(share), 1e-6) for length, share in zip(picture.size, shares))
            self.state = self._rescaled(statistics.median(rail.line.width for rail in tracked), view_px, picture.size)
        tile_px, view_px = self.state.tile_px, self.state.view_px
        return _view_along(tuple(tracked), tile_px, view_px, picture.size, tile_px >= self._narrowest)

    def _if_wide_enough(self, view: View) -> View:
        if all(min(rail.tiles[0].breadth, rail.tiles[0].length) >= self._narrowest for rail in view.rails):
            return view
        return View(problem=TOO_NARROW, unjudged=tuple(rail._replace(tiles=(), starts=()) for rail in view.rails))

    def _rescaled(self, head_px: float, view_px: float, size: Size) -> TilerState:
        state, trained = self.state, self._tiling.tile_pixels
        if _within(head_px, state.head_px, _ZOOMED):
            head_px = state.head_px * math.pow(head_px / state.head_px, _SMOOTHING)
        side, tile_px = head_px / self._tiling.rail_share, state.tile_px
        if tile_px == trained:
            is_kept = 1 / (_NARROWER * _STEADY) <= side / trained <= _WIDER_WHEN_KEPT
        else:
            is_kept = _within(side, tile_px, _STEADY)
        if not is_kept:
            tile_px = trained if 1 / _NARROWER <= side / trained <= _WIDER else round(side)
        view_px = state.view_px if _within(view_px, state.view_px, _STEADY) else view_px
        return state._replace(head_px=head_px, tile_px=max(1, min(tile_px, *size)), view_px=view_px)


@functools.lru_cache(maxsize=16)  # rails that lie still have the same tiles in each frame
def _view_along(tracked: Sequence[TrackedRail], tile_px: int, view_px: float, size: Size, is_wide: bool) -> View:
    rails = [tiled_rail(rail.number, rail.line, tile_px if is_wide else 0, view_px, size) for rail in tracked]
    judged, unjudged = tuple(rail for rail in rails if rail.tiles), tuple(rail for rail in rails if not rail.tiles)
    problem = None if judged else AT_THE_EDGE if is_wide else TOO_NARROW
    return View(judged, tracked[0].line.axes.turned, problem, True, view_px / tile_px, unjudged)


@functools.lru_cache(maxsize=16)
def _view_of_close_up(whole: Rect, rail_share: float, turned: bool) -> View:
    return view_of_regions([whole], rail_share, turned)


def _is_running_band(rail: RailLine, close_up: CloseUp, picture: Picture) -> bool:
    return rail.axes.turned == close_up.turned and rail.width > _RUNNING_BAND * picture.size[close_up.turned]


def _within(first: float, second: float, factor: float) -> bool:
    return first <= factor * second and second <= factor * first
