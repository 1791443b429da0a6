"""This module works out what one camera inspected for one task.

Track is inspected where a passage of the route carries a mark that a rail was judged. Every other metre of the route
belongs to exactly one stretch of each rail, which gives the reason.
"""

import itertools
from typing import Callable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.frame import UNREADABLE
from edge.input.files import VIDEO_SUFFIXES, suffix
from edge.survey import tally
from edge.survey.cameras import LEAST_M, CameraAccount
from edge.survey.chainage import ENOUGH_FOR_SCALE_M
from edge.survey.mark import ALL_RAILS, GAP, JUDGED, MAIN_TASK, PARTLY_JUDGED, UNCERTAIN, FramePosition, Mark
from edge.survey.placing import MarkPlacer
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.route import Passage, Route, Span
from edge.survey.tally import INSPECTED, NOT_INSPECTED, OTHER_RAILS, Claim, count_claims
from edge.survey.unrecorded import gaps_between_passages, missing_rails

SURVEY_CUT_SHORT = "survey cut short"
_STATES = {PARTLY_JUDGED: tally.PARTLY_INSPECTED, UNCERTAIN: tally.UNCERTAIN, GAP: NOT_INSPECTED}


class _Doubt(NamedTuple):
    """A doubt is a mark that may become a stretch."""

    name: str
    mark: Mark
    picture: Optional[str] = None
    is_recorded: bool = False


def account_of_camera(
    reader: RecordReader, stored: Sequence[StoredMark], task: str, is_cut_short: bool
) -> CameraAccount:
    """`reader` is that camera's, and `stored` holds all its marks. Its rows are only those that are the task's own."""
    judged, doubts = _sort_marks(reader, stored, task)
    gaps = [each.mark for each in doubts if not each.mark.extent]
    trail = reader.trail()
    frames = [*(frame for gap in gaps for frame in (gap.first, gap.last)), *trail]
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

    between = gaps_between_passages(route, passages, (gap for gap in gaps if gap.rail == ALL_RAILS))
    missing = missing_rails(route, judged + [each.mark for each in doubts], rails.numbers, _open_ends(reader, route))
    unseen = [_Doubt(f"gap-{mark.first.source}-{mark.first.frame}", mark) for mark in between]
    holes = [
        _Doubt(f"gap-{m.first.source}-{m.first.frame}-{m.last.frame}-{task}-{m.rail}", m._replace(task=task))
        for m in missing
    ]
    # A gap goes before a doubt, and a gap on all rails before one on a single rail.
    doubts = unseen + sorted(
        holes + doubts, key=lambda each: (_STATES[each.mark.kind], not each.mark.extent, each.mark.rail == ALL_RAILS)
    )

    claims = _claims(reader, route, rails, judged, assumed, doubts, len(unseen))
    counted, lengths = count_claims(route.metres, reader.camera, rails.names, claims, len(doubts))
    listed = sorted(_listed(reader, route, doubts, lengths), key=lambda each: each[0].mark.first.order)
    if is_cut_short and (trail or reader.camera == reader.camera_names[0]):
        listed.append((_Doubt("gap-end" + reader.camera_suffix, _rest_of_the_survey(reader)), None))
    rows = [
        (reader.stretch(each.name, each.mark, length_m, each.picture), each.mark)
        for each, length_m in listed
        if each.mark.task == task
    ]
    tiles_in_view = reader.meta.get("tiles_in_view", 0.0)
    return CameraAccount(reader.camera, trail, route, passages, counted, rows, reader.tile_m, tiles_in_view)


def _claims(
    reader: RecordReader,
    route: Route,
    rails: "_Rails",
    judged: Sequence[Mark],
    assumed: Sequence[Passage],
    doubts: Sequence[_Doubt],
    fallbacks: int,
) -> List[Claim]:
    """The first `fallbacks` of the doubts hold only where nothing else does."""
    measured_tile_m = reader.tile_m if reader.has_scale_from_motion else None
    placer = MarkPlacer(route, reader.meta.get("tiles_in_view", 0.0), reader.tile_m, measured_tile_m)

    def placed(spans_of: Callable[[Mark], List[Span]]) -> Tuple[List[Claim], List[Claim]]:
        earned = [Claim(spans_of(mark), rails.of(mark), INSPECTED) for mark in judged]
        doubted = [
            Claim(spans_of(mark), rails.of(mark), _STATES[mark.kind], number)
            for number, (_, mark, _, _) in enumerate(doubts)
        ]
        return earned, doubted

    earned, doubted = placed(placer.spans)
    earned += [Claim([route.span(route.frames[a], route.frames[b])], rails.all, INSPECTED) for a, b, _ in assumed]
    # Doubts come after what was earned: positions cannot prove that another pass saw the very spot.
    overhanging = itertools.chain(*placed(placer.overhanging_spans))
    return [*doubted[:fallbacks], *earned, *doubted[fallbacks:], *overhanging]


def _sort_marks(reader: RecordReader, stored: Sequence[StoredMark], task: str) -> Tuple[List[Mark], List[_Doubt]]:
    """Frames that the first task lost are lost to every task."""
    judged, doubts = [], []
    for each in stored:
        is_for_all = each.mark.task == MAIN_TASK and each.mark.kind == GAP and not each.mark.extent
        if each.merged_into or not (each.mark.task == task or is_for_all):
            continue
        if each.mark.kind == JUDGED or reader.is_fringe(each.mark):
            judged.append(each.mark)
        elif each.mark.kind in _STATES:
            doubts.append(_Doubt(each.name, each.mark, each.picture, is_recorded=True))
    return judged, doubts


def _is_lost_video(reader: RecordReader, gap: Mark) -> bool:
    return gap.reason == UNREADABLE and suffix(reader.source_path(gap.first.source)) in VIDEO_SUFFIXES


def _open_ends(reader: RecordReader, route: Route) -> List[FramePosition]:
    """A recording is read again when its survey resumes. What a camera showed last before each new start is gone."""
    is_live = reader.meta["inputs"] is None
    ends = [last for last, after in zip(route.frames, route.frames[1:]) if is_live and last.source != after.source]
    reached = None if reader.meta["complete"] else reader.position_in_meta("reached")
    return [*ends, reached] if reached else ends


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


def _listed(
    reader: RecordReader, route: Route, doubts: Sequence[_Doubt], lengths: Sequence[float]
) -> Iterator[Tuple[_Doubt, Optional[float]]]:
    """Yields the doubts that are worth a row, each with its length."""
    for doubt, length in zip(doubts, lengths):
        mark = doubt.mark
        first, last = route.index_of(mark.first), route.index_of(mark.last)
        if mark.first.time_s is None:  # a photo is no part of the route
            known = reader.length_m(mark) if not route.has_lengths else None
        elif mark.extent:
            known = length if route.has_lengths else None
        else:
            known = length if route.has_lengths and all(route.is_measured[first:last]) else None
        is_unmeasured = not mark.extent and not all(route.is_measured[first:last])
        if doubt.is_recorded or is_unmeasured or length >= LEAST_M:
            yield doubt, known


class _Rails:
    """These rails have to be seen all along the survey. They are those of the video that showed the most."""

    def __init__(self, reader: RecordReader, route: Route) -> None:
        self._reader = reader
        sources = sorted({frame.source for frame in route.frames}, reverse=True)
        names = max(map(reader.rail_names, sources), key=len, default={})
        self._names = {number: name for number, name in names.items() if number != ALL_RAILS} or {0: reader.given_rail}
        self.numbers, self.names = sorted(self._names), sorted(self._names.values())
        self.all: List[Optional[str]] = [*self.names, OTHER_RAILS]

    def of(self, mark: Mark) -> Sequence[Optional[str]]:
        """A rail goes by its name, since its number changes sides when the camera turns round."""
        if mark.rail == ALL_RAILS:
            return self.all
        if mark.rail not in self._names:
            return [OTHER_RAILS]
        name = self._reader.rail_name(mark)
        return [name if name in self.names else self._names[mark.rail]]
