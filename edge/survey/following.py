"""This module follows outlined marks from frame to frame, so that one physical defect is one finding with one class."""

import collections
from typing import Any, Deque, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from edge.core.result import Result
from edge.core.verdict import LOW_CONFIDENCE, Defect
from edge.survey.class_names import is_gap
from edge.survey.mark import FINDING, UNCERTAIN, FramePosition, Mark
from edge.survey.odometer import OdometerReading
from edge.survey.places import Place, shared
from edge.survey.severity import SEVERITIES, USUAL_THRESHOLD, Rule
from edge.survey.sightings import Look, Sightings
from edge.survey.weighing import has_waited, is_any_stale, likely_classes

LEAST_STEADINESS = 0.3  # so one sighting in three frames counts, and one in four does not
_SAME_PLACE = 0.3  # the least likeness
_NEAR_TILES = 0.5  # outlines of one class this near are parts of one mark
_BEYOND_THE_VIEW = 0.25  # tiles
_LONGEST_VIEWS = 3  # a longer mark is weighed in pieces, so that its class may change along the rail
_MOST_LOOKS, _MOST_NAMED = 512, 32
_STILL_LIKELY = 0.5  # of the leading class's probability


class NamedPlace(NamedTuple):
    """This is a finding that was handed on. More of it may come: at a stop, on reversing, or because it is long."""

    leg: int
    place: Place
    label: str
    sequence: int  # of its last frame

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "NamedPlace":
        return cls(**{**data, "place": Place(**data["place"])})


class DefectFollower:
    """Makes findings of the defects in one stream's frames. Give it those that show track, in order."""

    def __init__(self, rules: Mapping[str, Rule], named: Iterable[NamedPlace] = ()) -> None:
        self._rules = rules
        self._leg = self._measured_run = 0
        self._open: List[Sightings] = []
        self._looks: Deque[Look] = collections.deque(maxlen=_MOST_LOOKS)
        self._is_replay = False
        self.named: Deque[NamedPlace] = collections.deque(named, maxlen=_MOST_NAMED)

    def add(
        self, result: Result, reading: OdometerReading, position: FramePosition, origin: Any, is_replay: bool = False
    ) -> Iterator[Mark]:
        """Yields the marks that are now settled. What settles in a replay was saved before, and is not yielded."""
        self._is_replay = is_replay
        if reading.leg != self._leg:
            yield from self.settle_all()
            self._leg = reading.leg
            self._looks.clear()
        if result.verdict.defects is None:
            return
        self._measured_run += not reading.matches
        view, tiles = result.view, result.verdict.tiles
        look = Look(position, reading.position, self._measured_run, view.rails, tiles, result.shadows)
        self._looks.append(look)
        self._sight(result.verdict.defects, look, result, origin)
        in_view = reading.position - _BEYOND_THE_VIEW, reading.position + view.tiles_long + _BEYOND_THE_VIEW

        def is_due(mark: Sightings) -> bool:
            start, end = mark.place.along
            is_full = end - start > _LONGEST_VIEWS * view.tiles_long or 2 * len(mark.by_frame) >= _MOST_LOOKS
            has_left = mark.last is not position and shared(mark.place.along, in_view) < 0
            return has_left or (not is_replay and (is_full or has_waited(mark.first, position)))

        yield from self._settle(list(filter(is_due, self._open)))

    def _sight(self, defects: Sequence[Defect], look: Look, result: Result, origin: Any) -> None:
        parts: Dict[Sightings, List[Tuple[Defect, Place]]] = collections.OrderedDict()
        earlier = [(mark, mark.leading_label) for mark in self._open] if defects else []
        places = [look.place_of(defect) for defect in defects]
        fits = [_best_fit(earlier, place, defect.label) for defect, place in zip(defects, places)]
        # A gap and a mark over it are two things. As one, the longer would outvote what may be a break.
        kinds, leading = {(mark, is_gap(defect.label)) for mark, defect in zip(fits, defects)}, dict(earlier)
        for defect, place, mark in zip(defects, places, fits):
            if mark and is_gap(defect.label) != is_gap(leading[mark]) and (mark, is_gap(leading[mark])) in kinds:
                mark = None
            if mark is None:
                mark = Sightings(self._rules, place, look.position, origin)
                self._open.append(mark)
            parts.setdefault(mark, []).append((defect, place))
        for mark, own in parts.items():
            mark.add(own, look, result)

    def origins(self) -> List[Any]:
        """Returns the origin of each mark that is still open."""
        return [mark.origin for mark in self._open]

    def is_stale(self, now: FramePosition) -> bool:
        return is_any_stale((mark.first for mark in self._open), now)

    def settle_all(self) -> Iterator[Mark]:
        return self._settle(list(self._open))

    def certain_findings(self) -> Iterator[Mark]:
        """Yields the critical and the sure marks, which no later frame can take back. They stay open."""
        for mark in self._open:
            yield from self._weigh(mark) if mark.critical or mark.is_sure else ()

    def _settle(self, marks: Sequence[Sightings]) -> Iterator[Mark]:
        for mark in marks:
            self._open.remove(mark)
            for settled in () if self._is_replay else self._weigh(mark):
                if settled.kind == FINDING:
                    self.named.append(NamedPlace(self._leg, mark.place, settled.label, mark.last.sequence))
                yield settled

    def _weigh(self, mark: Sightings) -> Iterator[Mark]:
        means = mark.means
        if mark.critical:
            yield mark.mark(FINDING, max(sorted(mark.critical), key=means.__getitem__), self._leg)
            return
        alike = (each for each in reversed(self.named) if each.leg == self._leg and not _is_beside(each, mark))
        earlier = next((each for each in alike if each.place.likeness(mark.place) >= _SAME_PLACE), None)
        since = earlier.sequence if earlier else -1  # the frames up to then showed it as part of that finding
        looks = (look for look in self._looks if look.position.sequence > since)
        if not mark.is_sure and mark.steadiness(looks) < LEAST_STEADINESS:
            return
        found = likely_classes(self._rules, means, mark.best, set(), mark.is_alarmed)
        label = max(found, key=lambda name: (self._rules[name].can_alarm, means[name]), default=None)
        if label and not mark.may_be_a_border and (self._rules[label].can_alarm or not mark.is_alarmed):
            label = self._most_serious(mark, label)
            label = earlier.label if earlier and self._keeps_its_class(earlier, mark, label) else label
            yield mark.mark(FINDING, label, self._leg)
        elif mark.is_suspect:
            doubt = sum(mean for name, mean in means.items() if self._rules[name].can_alarm)
            unsure = mark.mark(UNCERTAIN, mark.leading_label, self._leg)
            yield unsure._replace(label="", reason=LOW_CONFIDENCE, confidence=min(doubt, 1.0))

    def _most_serious(self, mark: Sightings, label: str) -> str:
        """Where frames disagree on which defect it is, a graver class that is still likely must not be lost."""
        rules, means = self._rules, mark.means
        if not rules[label].can_alarm:
            return label
        least = _STILL_LIKELY * means[label]
        rivals = [n for n in sorted(mark.best) if rules[n].threshold <= USUAL_THRESHOLD and means[n] >= least]
        return max([label, *rivals], key=lambda name: SEVERITIES.index(rules[name].severity))

    def _keeps_its_class(self, earlier: NamedPlace, mark: Sightings, label: str) -> bool:
        """A finding keeps the class that it was announced with, unless more of it clearly shows another defect."""
        then, now, means = self._rules[earlier.label], self._rules[label], mark.means
        if now.can_alarm and not then.can_alarm:
            return False
        (start, end), is_no_worse = mark.place.along, SEVERITIES.index(now.severity) <= SEVERITIES.index(then.severity)
        is_seen_again = shared(earlier.place.in_view, mark.place.along) > (end - start) / 2
        return (is_seen_again and is_no_worse) or means[earlier.label] >= _STILL_LIKELY * means[label]


def _is_beside(named: NamedPlace, mark: Sightings) -> bool:
    """Tells whether one is a gap and the other a mark that was followed beside it."""
    return mark.first.sequence <= named.sequence and is_gap(named.label) != is_gap(mark.leading_label)


def _best_fit(marks: Sequence[Tuple[Sightings, str]], place: Place, label: str) -> Optional[Sightings]:
    """An outline belongs to the mark in whose place it lies, whatever its class; or else to a near one of its class."""
    best, best_fit = None, (False, 0.0)
    for mark, leading in marks:
        if mark.place.rail == place.rail and mark.place.apart(place) <= _NEAR_TILES:
            likeness = mark.place.likeness(place)
            fit = likeness >= _SAME_PLACE, likeness + (leading == label) * _SAME_PLACE
            if (fit[0] or leading == label) and fit > best_fit:
                best, best_fit = mark, fit
    return best
