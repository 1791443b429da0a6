"""This module follows each defect of a track from one survey to the next."""

import collections
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from edge.core.records import Finding
from edge.output.register.visits import Visit, Visits
from edge.output.report.compare import NEW, NOT_FOUND, STILL_PRESENT
from edge.output.report.ground import place_of
from edge.output.report.pairing import CLOSE_M, Pairing, Spot
from edge.survey.reviews import REJECTED


class Entry(NamedTuple):
    """An entry is what one survey says of a defect. It has no `finding` if it inspected the spot and found none."""

    visit: Visit
    change: str
    finding: Optional[Finding] = None
    doubt: Optional[str] = None  # that it is the defect of the entry before


class History:
    """A history is one defect's entries, oldest first. `spot` is where it was last found."""

    def __init__(self, visit: Visit, spot: Spot) -> None:
        self.entries, self.spot = [Entry(visit, NEW, spot.finding)], spot
        self.reviewed_class = _reviewers_class(spot.finding)

    def found_again(self, visit: Visit, spot: Spot, doubt: Optional[str]) -> None:
        self.entries.append(Entry(visit, STILL_PRESENT, spot.finding, doubt))
        self.spot, self.reviewed_class = spot, _reviewers_class(spot.finding) or self.reviewed_class


def _reviewers_class(finding: Finding) -> str:
    return "" if finding.review == REJECTED else finding.reviewed_class


def histories(visits: Visits) -> List[History]:
    """Returns a history for each defect that any survey has found, in the order in which they first were."""
    found: List[History] = []
    last_found_in: Dict[int, List[History]] = collections.defaultdict(list)
    for index, visit in enumerate(visits.all):
        unpaired = _spots(visit)
        for before in reversed([each for each in visits.near(index) if each < index and last_found_in[each]]):
            step = _Step(visits.all[before], visit, last_found_in[before], unpaired, visits.tolerance_m)
            last_found_in[index] += step.found_again
            last_found_in[before], unpaired = step.not_found, step.unpaired
        new = [History(visit, spot) for spot in unpaired]
        last_found_in[index] += new
        found += new
    return found


def _spots(visit: Visit) -> List[Spot]:
    survey = visit.survey
    return [
        Spot(
            finding=each,
            point=place_of(survey, survey.marks[each.uid], visit.project),
            rail=each.rail,
            picture=survey.folder / each.picture if each.picture else None,
        )
        for each in survey.findings
    ]


def _called(spot: Spot, name: str) -> Spot:
    return spot._replace(finding=spot.finding._replace(label=name, reviewed_class=""))


class _Step:
    """Pairs a visit's spots with the defects that an earlier one found last, since each has a receiver's error."""

    def __init__(
        self, earlier: Visit, later: Visit, defects: Sequence[History], spots: Sequence[Spot], tolerance_m: float
    ) -> None:
        self._earlier, self._later, self._tolerance_m = earlier, later, tolerance_m
        self.not_found, self.unpaired = list(defects), list(spots)
        self.found_again: List[History] = []
        self._offset: Optional[complex] = None
        # The model tends to repeat its own class, whatever a reviewer made of it.
        self._pair(lambda finding, reviewed: finding.label or reviewed)
        if any(each.reviewed_class for each in self.not_found) or any(s.finding.reviewed_class for s in self.unpaired):
            self._pair(lambda finding, reviewed: reviewed or finding.label)
        for defect in self.not_found:
            if later.ground.looks_for(defect.spot.finding.label) and self._was_inspected(defect.spot):
                defect.entries.append(Entry(later, NOT_FOUND))

    def _renamed(self, spot: Spot) -> Spot:
        rail = spot.rail if spot.point is None else self._later.name_for(spot.rail, self._earlier, spot.point)
        return spot._replace(rail=rail)

    def _pair(self, class_of: Callable[[Finding, str], str]) -> None:
        later = [_called(each, class_of(each.finding, _reviewers_class(each.finding))) for each in self.unpaired]
        earlier = [
            _called(self._renamed(each.spot), class_of(each.spot.finding, each.reviewed_class))
            for each in self.not_found
        ]
        pairing = Pairing(later, earlier, self._tolerance_m)
        self._offset = pairing.offset if self._offset is None else self._offset
        for index, pair in sorted(pairing.pairs.items()):
            self.not_found[pair.earlier].found_again(self._later, self.unpaired[index], pairing.doubt(pair))
            self.found_again.append(self.not_found[pair.earlier])
        paired = {pair.earlier for pair in pairing.pairs.values()}
        self.not_found = [each for index, each in enumerate(self.not_found) if index not in paired]
        self.unpaired = [each for index, each in enumerate(self.unpaired) if index not in pairing.pairs]

    def _was_inspected(self, spot: Spot) -> bool:
        margin_m = self._tolerance_m / 2 if self._offset is None else CLOSE_M
        point, rail, ground = spot.point, self._renamed(spot).rail, self._later.ground
        return point is not None and ground.saw(point + (self._offset or 0), rail, margin_m, spot.finding.label)
