"""Track that passed while there was nothing to judge. Each gap runs from the last good frame to the next."""

import collections
from typing import Counter, Dict, Iterator, Optional, Set, Tuple

from edge.survey.mark import ALL_RAILS, GAP, Mark, Place
from edge.tiling.tiler import NO_RAIL

_FRAMES_TO_BE_EXPECTED = 10


class Gaps:
    def __init__(self) -> None:
        self._previous: Optional[Place] = None
        self._open: Set[Tuple[str, int]] = set()
        self.sightings: Counter[int] = collections.Counter()  # of each rail

    def unseen(self, place: Place, reason: str) -> Iterator[Mark]:
        return self._step(place, {(reason, ALL_RAILS)}, None)

    def seen(self, place: Place, rails: Dict[int, float], passed_unseen: Optional[str]) -> Iterator[Mark]:
        """`passed_unseen` is why the frame may not adjoin the last one that was seen."""
        if place.time_s is None:
            return self._step(place, set(), None)
        self.sightings.update(rails.keys())
        expected = {rail for rail, count in self.sightings.items() if count >= _FRAMES_TO_BE_EXPECTED}
        explained = any(rail == ALL_RAILS for _, rail in self._open)
        return self._step(
            place, {(NO_RAIL, rail) for rail in expected - rails.keys()}, None if explained else passed_unseen
        )

    def _step(self, place: Place, faults: Set[Tuple[str, int]], between: Optional[str]) -> Iterator[Mark]:
        previous = self._previous
        if previous is None or previous.source != place.source:
            previous, self._open = place, set()
        ending = {fault for fault in self._open if not faults or fault[1] != ALL_RAILS}
        spanned = faults | ending | ({(between, ALL_RAILS)} if between else set())
        self._previous, self._open = place, faults
        frames = place.frame - previous.frame + 1
        return (
            Mark(GAP, reason, rail, -place.source, previous.frame, place.frame, previous, place, previous, 0.0, frames)
            for reason, rail in sorted(spanned)
        )
