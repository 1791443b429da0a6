"""This module finds the gaps that no mark records, because they show only when a survey is seen as a whole."""

import collections
import itertools
from typing import Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from edge.core.view import NO_RAIL
from edge.survey.gaps import FROZEN, gap_between
from edge.survey.mark import ALL_RAILS, GAP, Extent, FramePosition, Mark
from edge.survey.odometer import UNCONFIRMED
from edge.survey.route import Passage, Route

BETWEEN_RECORDINGS, MISMATCH = "between recordings", "positions outrun the pictures"
NOT_YET_JUDGED = "not yet judged"


def gaps_between_passages(route: Route, passages: Iterable[Passage], recorded: Iterable[Mark]) -> Iterator[Mark]:
    """Yields the steps that neither a passage nor one of the `recorded` gaps accounts for."""
    is_explained = [False] * len(route.step_tiles)
    ends = [(route.index_of(mark.first), route.index_of(mark.last)) for mark in recorded]
    for first, last in (*((each.first, each.last) for each in passages), *ends):
        if first is not None and last is not None:
            is_explained[first:last] = [True] * (last - first)

    def reason(step: int) -> Optional[str]:
        if is_explained[step]:
            return None
        if route.frames[step].source != route.frames[step + 1].source:
            return BETWEEN_RECORDINGS
        return UNCONFIRMED if route.step_tiles[step] is None else FROZEN if route.is_still(step) else MISMATCH

    for cause, group in itertools.groupby(range(len(is_explained)), reason):
        steps = list(group)
        if cause:
            yield gap_between(route.frames[steps[0]], route.frames[steps[-1] + 1], cause)


def missing_rails(
    route: Route, marks: Iterable[Mark], rails: Sequence[int], open_ends: Sequence[FramePosition]
) -> Iterator[Mark]:
    """Yields the parts of each leg where one of `rails` has no mark at all.

    `open_ends` are the last frames before the survey was cut short. The rail that they show is not judged yet.
    """
    by_rail: Dict[Tuple[int, int], List[Tuple[Extent, Mark]]] = collections.defaultdict(list)
    for mark in marks:
        if mark.extent:
            by_rail[mark.extent.leg, mark.rail].append((mark.extent, mark))
    for leg, passages in itertools.groupby(route.passages, lambda passage: passage.leg or 0):
        frames = [route.frames[index] for passage in passages for index in (passage.first, passage.last)]
        low, high = (pick(frames, key=lambda frame: frame.odometer or 0.0) for pick in (min, max))
        for rail in rails:
            for start, end, below, above in _holes(by_rail[leg, rail] + by_rail[leg, ALL_RAILS], low, high):
                earlier, later = sorted((below, above), key=lambda ends: ends[0].order)
                first, last = sorted((earlier[1], later[0]), key=lambda frame: frame.order)
                is_open = any(each.leg == leg and start <= (each.odometer or 0.0) <= end for each in open_ends)
                yield Mark(
                    kind=GAP,
                    reason=NOT_YET_JUDGED if is_open else NO_RAIL,
                    rail=rail,
                    extent=Extent(leg, start, end),
                    first=first,
                    last=last,
                    best=first,
                )


_Sightings = Tuple[FramePosition, FramePosition]  # the first and the last frame of what lies beside a hole


def _holes(
    marks: List[Tuple[Extent, Mark]], low: FramePosition, high: FramePosition
) -> Iterator[Tuple[float, float, _Sightings, _Sightings]]:
    reached, end, below = low.odometer or 0.0, high.odometer or 0.0, (low, low)
    for extent, mark in sorted(marks, key=lambda each: each[0]):
        if reached < min(extent.start, end):
            yield reached, min(extent.start, end), below, (mark.first, mark.last)
        if extent.end > reached:
            reached, below = extent.end, (mark.first, mark.last)
    if reached < end:
        yield reached, end, below, (high, high)
