"""This module says what lies in a window of a camera's strip: its pictures, marks, gaps, fastenings and chainage."""

import collections
import functools
from typing import AbstractSet, Any, Dict, Generic, Iterable, List, Mapping, Optional, Sequence, Tuple, TypeVar

import numpy as np

from edge.core.fastenings import RIGHT, SOUND
from edge.output.review.layout import Layout, distance_ticks
from edge.survey.added import StripBox
from edge.survey.mark import ALL_RAILS, GAP, MAIN_TASK, Extent, Mark
from edge.survey.reader import Survey
from edge.survey.record_reader import RecordReader
from edge.survey.reviews import ReviewError
from edge.survey.route import Span, union
from edge.survey.strip import BREADTH_TILES
from edge.survey.strip_file import StoredChunk
from edge.vision.scale import RAIL_HEAD_M

_MOST_IN_DETAIL = 300  # of each kind in a window; beyond that, a piece of rail is only a few pixels long
_TICK_PIXELS = 110
_MOST_OUTLINED_TILES = 3  # the outline of a longer mark is from a frame that may have shown only part of it
_BOX = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
_OTHER_RAIL = "other rail"
_Thing = TypeVar("_Thing")


class _Placed(Generic[_Thing]):
    """Holds things that each have a span, and finds those in a window."""

    def __init__(self, things: Iterable[Tuple[Optional[Span], _Thing]]) -> None:
        self._things = [(span, thing) for span, thing in things if span]
        self._starts, self._ends = np.array([span for span, _ in self._things], float).reshape(-1, 2).T

    def within(self, window: Span) -> List[Tuple[Span, _Thing]]:
        return [self._things[n] for n in np.flatnonzero((self._ends >= window[0]) & (self._starts <= window[1]))]


class StripView:
    """This is the strip of the camera that `chunks` are from. Each rail has a lane, which runs from 0 down to 1."""

    def __init__(
        self, survey: Survey, reader: RecordReader, own: AbstractSet[int], chunks: Sequence[StoredChunk]
    ) -> None:
        """`reader` is that of the camera, and `own` holds the numbers of its sources."""
        # Sizes in millimetres go by the head's width, as the model's do. Lengths of track may have a truer scale.
        self._form, self._tile_mm = survey.chainage_form, 1000 * (reader.meta["tile_from_rail_m"] or RAIL_HEAD_M)
        self._tile_m = tile_m = reader.tile_m or RAIL_HEAD_M
        frames = [frame for frame in survey.trail if frame.source in own] + [each.first_frame for each in chunks]
        extents = [Extent(each.leg, each.start, each.end) for each in chunks]
        self.layout = layout = Layout(extents, frames, tile_m)
        self._names = {number: reader.rail_names(leg.first_frame.source, number) for number, leg in layout.legs.items()}
        self.lanes = sorted({self._lane_name(each.leg, each.rail) for each in chunks})
        self._lane = functools.lru_cache(maxsize=None)(self._lane_number)
        self._chunks = _Placed(zip(map(layout.span, extents), chunks))
        stretches = ((survey.marks[each.id], each) for each in survey.stretches)
        self._pictured = _Placed((span, None) for span in union(filter(None, map(layout.span, extents))))
        self._stretches = _Placed(
            (span, (each, self.lanes.index(each.rail) if self._is_on_one(mark, each.rail) else None))
            for mark, each in stretches
            if mark.first.source in own and mark.first.time_s is not None and mark.task == MAIN_TASK
            for span in self._parts_of(mark)
        )
        self._fastenings = _Placed(
            (layout.span(Extent(each.leg, each.odometer, each.odometer)), each)
            for each in survey.fastenings
            if each.leg is not None and each.odometer is not None
        )
        self._marks: _Placed[Tuple[str, Mark]] = _Placed(())
        self._spans: Dict[str, Optional[Span]] = {}
        self._own = own

    def show_marks(self, marks: Mapping[str, Mark]) -> None:
        """Takes the marks that can be reviewed, by their keys."""
        own = {key: m for key, m in marks.items() if m.best.source in self._own and m.best.time_s is not None}
        self._spans = {key: self._span_of(mark) for key, mark in own.items()}
        self._marks = _Placed((self._spans[key], (key, mark)) for key, mark in own.items() if mark.extent)

    def span_of(self, key: str) -> Optional[Span]:
        return self._spans.get(key)

    def _span_of(self, mark: Mark) -> Optional[Span]:
        return self.layout.span(mark.extent) if mark.extent else self.layout.between(mark.first, mark.last)

    def _parts_of(self, stretch: Mark) -> Sequence[Optional[Span]]:
        """A gap runs from the middle of one frame to that of another, but the rail that they showed was inspected."""
        span = self._span_of(stretch)
        if not span or stretch.extent or stretch.kind != GAP or stretch.rail != ALL_RAILS:
            return [span]
        ends = [span[0], *(end for pictured, _ in self._pictured.within(span) for end in pictured), span[1]]
        middle = sum(span) / 2
        return [(start, end) for start, end in zip(ends[::2], ends[1::2]) if start < end] or [(middle, middle)]

    def _is_on_one(self, mark: Mark, rail_name: str) -> bool:
        return mark.rail != ALL_RAILS and rail_name in self.lanes

    def _lane_name(self, leg: int, rail: int) -> str:
        return self._names.get(leg, {}).get(rail, _OTHER_RAIL)

    def _lane_number(self, leg: int, rail: int) -> int:
        name = self._lane_name(leg, rail)
        return self.lanes.index(name) if name in self.lanes else 0

    def _is_forward(self, leg: int) -> bool:
        """Such a leg's pictures are turned anticlockwise to lie along the line, and any other's clockwise."""
        return self.layout.legs[leg].tile_m > 0

    def window(self, window: Span, pixels: float) -> Dict[str, Any]:
        """Returns what to draw between two places, when they are that many pixels apart."""
        pixel_m = (window[1] - window[0]) / pixels
        inside = max(0.0, window[0]), min(self.layout.length_m, window[1])
        chunks, marks = self._chunks.within(window), self._marks.within(window)
        ticks = self.layout.chainage_ticks(window, _TICK_PIXELS * pixel_m, self._form)
        return {
            "length": self.layout.length_m,
            "breadth": BREADTH_TILES * self._tile_m,
            "lanes": self.lanes,
            "is_chainage": bool(ticks),
            "ticks": ticks or distance_ticks(inside, _TICK_PIXELS * pixel_m),
            "kept": _joined(((self._lane(each.leg, each.rail), span) for span, each in chunks), pixel_m / 2),
            "chunks": [
                [each.id, self._lane(each.leg, each.rail), *span, self._is_forward(each.leg)]
                for span, each in (chunks if len(chunks) <= _MOST_IN_DETAIL else ())
            ],
            "marks": [self._mark(span, *each, len(marks) <= _MOST_IN_DETAIL) for span, each in marks],
            "stretches": self._stretches_in(window, pixel_m),
            "fastenings": self._fastenings_in(window, pixel_m),
        }

    def _mark(self, span: Span, key: str, mark: Mark, in_detail: bool) -> List[Any]:
        assert mark.extent
        row = [key, self._lane(mark.extent.leg, mark.rail), round(span[0], 3), round(span[1], 3)]
        if not (in_detail and mark.outline and mark.width_mm and mark.offset_mm is not None):
            return row
        # The outline is in its own picture's terms. Its extent, width and offset say where it lies on the rail.
        leg, start, end = mark.extent
        corners = np.array(mark.outline if end - start <= _MOST_OUTLINED_TILES else _BOX)
        across, along = ((corners - corners.min(axis=0)) / np.maximum(np.ptp(corners, axis=0), 1e-6)).T
        right = (mark.offset_mm + (across - 0.5) * mark.width_mm) / (BREADTH_TILES * self._tile_mm)
        places = self.layout.legs[leg].place(start + along * (end - start))
        return [
            *row,
            np.column_stack([places, (0.5 + (-right if self._is_forward(leg) else right)).clip(0, 1)])
            .round(4)
            .tolist(),
        ]

    def _stretches_in(self, window: Span, pixel_m: float) -> List[List[Any]]:
        found = self._stretches.within(window)
        if len(found) <= _MOST_IN_DETAIL:
            return [[lane, *span, each.kind, each.reason, each.length_m] for span, (each, lane) in found]
        joined = _joined((((lane, each.kind), span) for span, (each, lane) in found), pixel_m)
        return [[lane, start, end, kind, "", None] for (lane, kind), start, end in joined]

    def _fastenings_in(self, window: Span, pixel_m: float) -> List[List[Any]]:
        """From afar, only those that are not sound are drawn, and one in a pixel stands for all that are alike."""
        found = self._fastenings.within(window)
        rows = {}
        for (place, _), each in found:
            if each.state != SOUND or len(found) <= 4 * _MOST_IN_DETAIL:
                assert each.leg is not None
                lane, is_above = self._lane(each.leg, each.rail), (each.side == RIGHT) == self._is_forward(each.leg)
                rows[lane, place // pixel_m, is_above, each.state] = [lane, round(place, 3), is_above, each.state]
        return list(rows.values())

    def box(self, lane: int, span: Span, down: Span) -> StripBox:
        """Takes a box on the page to the rail. It is cut off at the ends of the leg that its middle lies on."""
        middle = sum(span) / 2
        under = (each for _, each in self._chunks.within((middle, middle)) if self._lane(each.leg, each.rail) == lane)
        chunk = next(under, None)
        if chunk is None:
            raise ReviewError("The survey has no picture of the rail there. Draw the box on the rail.")
        leg = self.layout.legs[chunk.leg]
        start, end = sorted(map(leg.tiles, (max(span[0], leg.span[0]), min(span[1], leg.span[1]))))
        is_forward = self._is_forward(chunk.leg)
        across = (1 - down[1], 1 - down[0]) if is_forward else down
        chunks = [each for _, each in self._chunks.within(leg.span) if (each.leg, each.rail) == (chunk.leg, chunk.rail)]
        return StripBox(chunk.rail, Extent(chunk.leg, start, end), across, chunks, self._tile_mm, is_forward)


def _joined(spans: Iterable[Tuple[Any, Span]], reach_m: float) -> List[List[Any]]:
    """Joins the spans of each group that lie within `reach_m` of each other. Returns rows of group, start and end."""
    groups: Dict[Any, List[Span]] = collections.defaultdict(list)
    for group, (start, end) in spans:
        groups[group].append((start, end + reach_m))
    return [[group, start, end - reach_m] for group, own in groups.items() for start, end in union(own)]
