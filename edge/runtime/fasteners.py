"""The fastener task counts the fastenings beside each rail, and reports those that are unlike the others."""

import contextlib
from typing import Callable, Dict, List, Mapping, Optional

from edge.core.fastenings import (
    HIDDEN,
    MISSING,
    NO_GROUND,
    SOUND,
    TOO_FEW,
    UNUSUAL,
    Bookmark,
    FastenerReport,
    Fastening,
    FrameKey,
    class_of,
)
from edge.core.result import Result
from edge.core.verdict import FINDING, HEALTHY
from edge.core.view import View
from edge.inspector import Inspector
from edge.runtime.merging import Batches
from edge.vision.fastenings.follower import RailFollower, Sighting
from edge.vision.fastenings.ground import GroundAxes
from engines.patch import Patch

_SURELY_SOUND = 0.8


class FastenerTask:
    """Follows one stream. Unlike a `Task`, it remembers the track, so one thread gives it the results in order."""

    def __init__(self, namer: Optional[Inspector] = None, counted_to: Optional[Mapping[int, Bookmark]] = None) -> None:
        """It borrows `namer`, a bundle for fastenings. A resumed survey has each rail's up to `counted_to` already."""
        self._namer, self._sequence = namer, -1
        self._followers = {rail: RailFollower(rail, self._named, mark) for rail, mark in (counted_to or {}).items()}

    def following(self, batches: Batches, has_ended: Optional[Callable[[], bool]]) -> Batches:
        """Yields the results with their reports.

        Where a recording `has_ended`, its last result has the fastenings that were left, so it waits for the next
        batch. A camera's results may not wait: give None, and call `finish`.
        """
        last: List[Result] = []
        with contextlib.closing(batches):
            for batch in batches:
                results = last + [result._replace(fasteners=self.add(result)) for result in batch]
                may_wait = (
                    has_ended and results[-1].fasteners.oldest_sequence is not None and not results[-1].frame.error
                )
                last = [results.pop()] if may_wait else []
                if results:
                    yield results
        for result in last:
            left = self.finish().fastenings if has_ended and has_ended() else ()
            report = result.fasteners._replace(fastenings=result.fasteners.fastenings + left)
            yield [result._replace(fasteners=report._replace(not_inspected=None) if left else report)]

    def add(self, result: Result) -> FastenerReport:
        self._sequence += 1
        frame, found = result.frame, []
        key = FrameKey(self._sequence, frame.source, frame.number)
        sightings = _sightings(result, key)
        if frame.time_s is None:  # photos are not joined, and one alone shows too few
            return self.finish()._replace(not_inspected=TOO_FEW if sightings else NO_GROUND)
        for rail in sightings.keys() - self._followers.keys():
            self._followers[rail] = RailFollower(rail, self._named)
        for rail, follower in self._followers.items():
            found += follower.add(key, sightings.get(rail), frame.dropped)
        has_learned = any(self._followers[rail].has_learned for rail in sightings)
        followers = self._followers.values()
        oldest = min(filter(None, (each.oldest_frame for each in followers)), default=None)
        return FastenerReport(
            fastenings=tuple(found),
            not_inspected=None if has_learned else TOO_FEW if sightings else NO_GROUND,
            sequence=self._sequence,
            oldest_sequence=oldest.sequence if oldest else None,
            may_be_named=any(each.latest_frame is key for each in followers),
        )

    def finish(self) -> FastenerReport:
        """Judges the fastenings that were waiting for those after them."""
        return FastenerReport(
            tuple(f for each in self._followers.values() for f in each.finish()), sequence=self._sequence
        )

    def _named(self, fastenings: List[Fastening]) -> List[Fastening]:
        """The bundle names what it knows. It clears an unusual fastening if it is sure, but never a bare sleeper."""
        shown = [each for each in fastenings if each.state != HIDDEN]
        if self._namer is None or not shown:
            return fastenings
        pictures = [each.picture() for each in shown]
        judgements = iter(self._namer.judge_all([(p, View.of_one_tile(Patch.of(p.whole))) for p in pictures]))
        named = []
        for each in fastenings:
            verdict = None if each.state == HIDDEN else next(judgements).verdict
            if verdict and verdict.outcome == FINDING and verdict.label:
                state = MISSING if each.state == MISSING else UNUSUAL
                each = each._replace(state=state, named=class_of(verdict.label), confidence=verdict.confidence)
            elif verdict and verdict.outcome == HEALTHY and verdict.confidence >= _SURELY_SOUND:
                each = each._replace(state=SOUND, confidence=verdict.confidence) if each.state == UNUSUAL else each
            named.append(each)
        return named


def _sightings(result: Result, key: FrameKey) -> Dict[int, Sighting]:
    """Returns the rails that have ground beside them, by their numbers."""
    picture, view, sightings = result.frame.picture, result.view, {}
    if picture is None or result.frame.reason:
        return {}
    for rail in view.found:
        axes = GroundAxes.of(rail, view.turned, picture.size)
        if axes:
            sightings[rail.number] = Sighting(key, picture, axes, rail.width)
    return sightings
