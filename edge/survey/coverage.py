"""This module is the one account of what a survey inspected. Every output shows what `measure_coverage` returns.

Track is inspected where a passage of the route carries a mark that a rail was judged. Every other metre of the route
belongs to exactly one stretch of each rail, which gives the reason.
"""

import itertools
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.frame import UNREADABLE
from edge.core.records import Coverage, RailCoverage, Stretch
from edge.input.files import VIDEO_SUFFIXES, suffix
from edge.survey.chainage import ENOUGH_FOR_SCALE_M
from edge.survey.mark import ALL_RAILS, GAP, JUDGED, UNCERTAIN, FramePosition, Mark
from edge.survey.placing import MarkPlacer
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.route import Passage, Route, Span, union
from edge.survey.unrecorded import gaps_between_passages, missing_rails

SURVEY_CUT_SHORT = "survey cut short"
_INSPECTED, _UNCERTAIN, _NOT_INSPECTED = range(3)  # ever worse
_OTHER_RAILS = None  # a check rail, say: a doubt there counts, but it need not be seen everywhere
_LEAST_M = 0.01


class CoverageAccount(NamedTuple):
    """The account holds a survey's totals and stretches, and the route that they were measured along."""

    totals: Coverage
    stretches: List[Stretch]
    marks: Dict[str, Mark]  # by a stretch's id
    route: Route
    passages: List[Passage]
    inspected: Dict[str, List[Span]]  # for each rail by its name, in the route's metres


class _Doubt(NamedTuple):
    """A doubt is a mark that may become a stretch."""

    name: str
    mark: Mark
    picture: Optional[str] = None
    is_recorded: bool = False


class _Claim(NamedTuple):
    """Says what became of some spans of the route, on one rail or on all. A later claim overrides an earlier one."""

    spans: List[Span]
    rails: Sequence[Optional[str]]
    state: int
    doubt: int = -1


def measure_coverage(reader: RecordReader, stored: Sequence[StoredMark], is_cut_short: bool) -> CoverageAccount:
    """`stored` holds all the survey's marks."""
    judged, doubts = _sort_marks(reader, stored)
    gaps = [each.mark for each in doubts if not each.mark.extent]
    frames = [*(frame for gap in gaps for frame in (gap.first, gap.last)), *reader.trail()]
    lost_videos = {gap.first for gap in gaps if _is_lost_video(reader, gap)}
    frames = [frame for frame in frames if frame.time_s is not None or frame in lost_videos]
    until = reader.position_in_meta("gaps_only_until")
    if until:  # a resumed survey has read some of those frames again
        frames = [
            each._replace(leg=None, odometer=None) if each.order[:2] < until.order[:2] else each for each in frames
        ]
    route = Route(frames, reader.tile_m, reader.meta.get("tiles_in_view", 0.0))
    assumed = list(_assumed_passages(reader, route, until)) if until else []
    passages, rails = route.passages + assumed, _Rails(reader, route)

    open_end = None if reader.meta["complete"] else reader.position_in_meta("reached")
    between = gaps_between_passages(route, passages, (gap for gap in gaps if gap.rail == ALL_RAILS))
    missing = missing_rails(route, judged + [each.mark for each in doubts], rails.numbers, open_end)
    unseen = [_Doubt(f"gap-{mark.first.source}-{mark.first.frame}", mark) for mark in between]
    holes = [_Doubt(f"gap-{m.first.source}-{m.first.frame}-{m.last.frame}-rail-{m.rail}", m) for m in missing]
    # A gap goes before a doubt, and a gap on all rails before one on a single rail.
    doubts = unseen + sorted(
        holes + doubts, key=lambda each: (each.mark.kind == GAP, not each.mark.extent, each.mark.rail == ALL_RAILS)
    )

    tally = _Tally(route, rails.names, _claims(reader, route, rails, judged, assumed, doubts, len(unseen)))

    listed = list(_listed(reader, route, doubts, tally.lengths(len(doubts))))
    listed.sort(key=lambda each: each[0].mark.first.order)
    if is_cut_short:
        listed.append((_Doubt("gap-end", _rest_of_the_survey(reader)), None))
    is_all_known = all(route.is_measured) and not is_cut_short
    return CoverageAccount(
        totals=tally.totals(is_all_known, _measured_by(route)) if _has_lengths(route) else Coverage(),
        stretches=[reader.stretch(each.name, each.mark, length_m, each.picture) for each, length_m in listed],
        marks={each.name: each.mark for each, _ in listed},
        route=route,
        passages=passages,
        inspected=tally.inspected_spans(),
    )


def _claims(
    reader: RecordReader,
    route: Route,
    rails: "_Rails",
    judged: Sequence[Mark],
    assumed: Sequence[Passage],
    doubts: Sequence[_Doubt],
    fallbacks: int,
) -> List[_Claim]:
    """The first `fallbacks` of the doubts hold only where nothing else does."""
    measured_tile_m = reader.tile_m if reader.has_scale_from_motion else None
    placer = MarkPlacer(route, reader.meta.get("tiles_in_view", 0.0), reader.tile_m, measured_tile_m)

    def placed(spans_of: Callable[[Mark], List[Span]]) -> Tuple[List[_Claim], List[_Claim]]:
        earned = [_Claim(spans_of(mark), rails.of(mark), _INSPECTED) for mark in judged]
        doubted = [
            _Claim(spans_of(mark), rails.of(mark), _NOT_INSPECTED if mark.kind == GAP else _UNCERTAIN, number)
            for number, (_, mark, _, _) in enumerate(doubts)
        ]
        return earned, doubted

    earned, doubted = placed(placer.spans)
    earned += [_Claim([route.span(route.frames[a], route.frames[b])], rails.all, _INSPECTED) for a, b, _ in assumed]
    # Doubts come after what was earned: positions cannot prove that another pass saw the very spot.
    overhanging = itertools.chain(*placed(placer.overhanging_spans))
    return [*doubted[:fallbacks], *earned, *doubted[fallbacks:], *overhanging]


def _sort_marks(reader: RecordReader, stored: Sequence[StoredMark]) -> Tuple[List[Mark], List[_Doubt]]:
    judged, doubts = [], []
    for each in stored:
        if each.merged_into:
            continue
        if each.mark.kind == JUDGED or reader.is_fringe(each.mark):
            judged.append(each.mark)
        elif each.mark.kind in (GAP, UNCERTAIN):
            doubts.append(_Doubt(each.name, each.mark, each.picture, is_recorded=True))
    return judged, doubts


def _is_lost_video(reader: RecordReader, gap: Mark) -> bool:
    return gap.reason == UNREADABLE and suffix(reader.source_path(gap.first.source)) in VIDEO_SUFFIXES


def _assumed_passages(reader: RecordReader, route: Route, until: FramePosition) -> Iterator[Passage]:
    """Formats 1 and 2 recorded only gaps, so the rest of each video has to be taken as judged.

    They did measure the pictures' motion against the positions. If even a long video gave no scale, it stood still.
    """
    is_located = any(frame.point for frame in route.frames)
    videos = itertools.groupby(zip(route.frames, route.metres), lambda pair: pair[0].source)
    longest_m = max((np.ptp([metres for _, metres in pairs]) for _, pairs in videos), default=0.0)
    has_stood = is_located and longest_m > 2 * ENOUGH_FOR_SCALE_M and not reader.has_scale_from_motion
    for step, (first, last) in enumerate(zip(route.frames, route.frames[1:])):
        if not has_stood and first.source == last.source and last.order[:2] <= until.order[:2]:
            yield Passage(step, step + 1, None)


def _rest_of_the_survey(reader: RecordReader) -> Mark:
    reached = reader.position_in_meta("reached") or FramePosition(source=0, frame=0)
    beyond = FramePosition(reached.source, reached.frame)
    return Mark(kind=GAP, reason=SURVEY_CUT_SHORT, first=reached, last=beyond, best=reached)


def _has_lengths(route: Route) -> bool:
    return route.is_in_metres and any(route.is_measured)


def _measured_by(route: Route) -> str:
    ways = {by_positions for by_positions, is_known in zip(route.is_by_positions, route.is_measured) if is_known}
    return " and ".join(name for name, way in (("positions", True), ("pictures", False)) if way in ways)


def _listed(
    reader: RecordReader, route: Route, doubts: Sequence[_Doubt], lengths: Sequence[float]
) -> Iterator[Tuple[_Doubt, Optional[float]]]:
    """Yields the doubts that are worth a row, each with its length."""
    for doubt, length in zip(doubts, lengths):
        mark = doubt.mark
        first, last = route.index_of(mark.first), route.index_of(mark.last)
        if mark.first.time_s is None:  # a photo is no part of the route
            known = reader.length_m(mark) if not _has_lengths(route) else None
        elif mark.extent:
            known = length if _has_lengths(route) else None
        else:
            known = length if _has_lengths(route) and all(route.is_measured[first:last]) else None
        is_unmeasured = not mark.extent and not all(route.is_measured[first:last])
        if doubt.is_recorded or is_unmeasured or length >= _LEAST_M:
            yield doubt, known


class _Rails:
    """These rails have to be seen all along the survey. They are those of the video that showed the most."""

    def __init__(self, reader: RecordReader, route: Route) -> None:
        self._reader = reader
        sources = sorted({frame.source for frame in route.frames}, reverse=True)
        names = max(map(reader.rail_names, sources), key=len, default={})
        self._names = {number: name for number, name in names.items() if number != ALL_RAILS} or {0: ""}
        self.numbers, self.names = sorted(self._names), sorted(self._names.values())
        self.all: List[Optional[str]] = [*self.names, _OTHER_RAILS]

    def of(self, mark: Mark) -> Sequence[Optional[str]]:
        """A rail goes by its name, since its number changes sides when the camera turns round."""
        if mark.rail == ALL_RAILS:
            return self.all
        if mark.rail not in self._names:
            return [_OTHER_RAILS]
        name = self._reader.rail_name(mark)
        return [name if name in self.names else self._names[mark.rail]]


class _Tally:
    """Cuts the route at the ends of all claims, and notes for each piece and rail which claim holds."""

    def __init__(self, route: Route, names: Sequence[str], claims: Sequence[_Claim]) -> None:
        self._names = names
        ends = np.array([end for claim in claims for span in claim.spans for end in span], float)
        bounds = (route.metres.min(), route.metres.max()) if route.frames else (0, 0)
        self._edges = np.unique(np.concatenate([route.metres, ends.clip(*bounds)]))
        self._lengths = np.diff(self._edges)
        rows = {name: row for row, name in enumerate([*names, _OTHER_RAILS])}
        self._states = np.full((len(rows), len(self._lengths)), _NOT_INSPECTED)
        self._states[rows[_OTHER_RAILS]] = _INSPECTED
        self._doubts = np.full(self._states.shape, -1)
        for claim in claims:
            # The other rails take only doubts of their own.
            chosen = [rows[name] for name in claim.rails if name is not _OTHER_RAILS or len(claim.rails) == 1]
            for start, end in np.searchsorted(self._edges, claim.spans).tolist() if claim.spans else ():
                self._states[chosen, start:end], self._doubts[chosen, start:end] = claim.state, claim.doubt

    def lengths(self, count: int) -> List[float]:
        """Returns the metres that each doubt holds. A piece counts once, on however many rails it holds it."""
        doubts = np.sort(self._doubts, axis=0)
        doubts[1:][doubts[1:] == doubts[:-1]] = -1
        weights = np.broadcast_to(self._lengths, doubts.shape)
        return np.bincount(doubts.ravel() + 1, weights.ravel(), minlength=count + 1)[1:].tolist()

    def totals(self, is_all_known: bool, measured_by: str) -> Coverage:
        def three_lengths(states: np.ndarray) -> Tuple[float, float, Optional[float]]:
            inspected, uncertain, not_inspected = np.bincount(states, self._lengths, minlength=3).round(2).tolist()
            return float(inspected), float(uncertain), float(not_inspected) if is_all_known else None

        return Coverage(
            *three_lengths(self._states.max(axis=0)),
            track_m=round(float(self._lengths.sum()), 2),
            measured_by=measured_by,
            rails=tuple(RailCoverage(name, *three_lengths(row)) for name, row in zip(self._names, self._states)),
        )

    def inspected_spans(self) -> Dict[str, List[Span]]:
        pieces = np.column_stack([self._edges[:-1], self._edges[1:]])
        rows = zip(self._names, self._states)
        return {name: union(map(tuple, pieces[states == _INSPECTED].tolist())) for name, states in rows}
