"""Track that passed while there was nothing to judge. Each gap runs from the last good frame to the next."""

from typing import Iterable, Iterator, Optional, Set, Tuple

from edge.survey.mark import ALL_RAILS, GAP, Mark, Place
from edge.vision.tiler import NO_RAIL

_FRAMES_TO_CHANGE_REASON = 5


class Gaps:
    def __init__(self) -> None:
        self._previous: Optional[Place] = None
        self._open: Set[Tuple[str, int]] = set()
        self._differing = 0

    def unseen(self, place: Place, reason: str, is_error: bool) -> Iterator[Mark]:
        current = self._reason_for_all() if self._previous and self._previous.source == place.source else None
        self._differing = self._differing + 1 if current not in (None, reason) else 0
        # A bad stretch flickers between reasons, and should stay one row.
        if current and not is_error and place.time_s is not None and self._differing < _FRAMES_TO_CHANGE_REASON:
            reason = current
        return self._step(place, {(reason, ALL_RAILS)}, None)

    def seen(self, place: Place, missing_rails: Iterable[int], passed_unseen: Optional[str]) -> Iterator[Mark]:
        """`passed_unseen` is why the frame may not adjoin the last one that was seen."""
        between = None if self._reason_for_all() else passed_unseen
        return self._step(place, {(NO_RAIL, rail) for rail in missing_rails}, between)

    def _reason_for_all(self) -> Optional[str]:
        return next((reason for reason, rail in self._open if rail == ALL_RAILS), None)

    def _step(self, place: Place, faults: Set[Tuple[str, int]], between: Optional[str]) -> Iterator[Mark]:
        previous = self._previous
        if previous is None or previous.source != place.source:
            previous, self._open = place, set()
        goes_on = any(rail == ALL_RAILS for _, rail in faults)
        ending = {fault for fault in self._open if not (goes_on and fault[1] == ALL_RAILS)}
        spanned = faults | ending | ({(between, ALL_RAILS)} if between else set())
        self._previous, self._open = place, faults
        frames = place.frame - previous.frame + 1
        return (
            Mark(GAP, reason, rail, -place.source, previous.frame, place.frame, previous, place, previous, 0.0, frames)
            for reason, rail in sorted(spanned)
        )
