"""A register holds all that many surveys say of one line and track."""

import collections
import math
from typing import Any, Dict, Iterator, List, Sequence, Tuple

from edge.core.classes import class_key
from edge.input.position.locator import iso_time
from edge.output.register.defects import DAY_S, registered, sightings
from edge.output.register.histories import histories
from edge.output.register.last_seen import seen_stretches
from edge.output.register.visits import Visits
from edge.survey.reader import COMPLETE, Survey
from edge.survey.severity import SEVERITIES

_MOST_NAMED = 5


def columns_of(kind: Any) -> List[str]:
    """Returns the names of a kind of row's fields, as the exports have them."""
    return ["class" if name == "label" else name for name in kind._fields]


def _to_json(row: Any) -> Dict[str, Any]:
    return dict(zip(columns_of(row), row))


def by_track(surveys: Sequence[Survey]) -> List[List[Survey]]:
    """Groups surveys by their line and track, however those are capitalised."""
    groups: Dict[Tuple[str, ...], List[Survey]] = collections.defaultdict(list)
    for survey in surveys:
        groups[tuple(class_key(survey.meta["names"][key]) for key in ("line", "track"))].append(survey)
    return [groups[key] for key in sorted(groups)]


class Register:
    """`defects` are the most severe first, and `histories` has each one's sightings under its name."""

    def __init__(self, surveys: Sequence[Survey], tolerance_m: float, now: float) -> None:
        self._visits, self._now = Visits(surveys, tolerance_m), now
        names = self._visits.all[-1].survey.meta["names"]
        self.line, self.track = names["line"], names["track"]
        rows = [(registered(history), history) for history in histories(self._visits)]
        rows.sort(key=lambda row: (-SEVERITIES.index(row[0].severity), _or_last(row[0].chainage_m)))
        self.defects = [defect for defect, _ in rows]
        self.histories = {defect.defect: list(sightings(history)) for defect, history in rows}
        self.entries = {defect.defect: history.entries for defect, history in rows}
        self.stretches = seen_stretches(self._visits, now)

    @property
    def title(self) -> str:
        line = f"Line {self.line}" if self.line else "Unnamed line"
        return f"{line}, track {self.track}" if self.track else f"{line}, unnamed track"

    def surveys(self) -> List[Dict[str, Any]]:
        return [
            {
                "survey": visit.survey.name,
                "date": iso_time(visit.date.utc),
                "date_is_measured": visit.date.is_measured,
                "days_ago": round((self._now - visit.date.utc) / DAY_S, 1),
                "state": visit.survey.state,
                "model": "{name} {version}".format(**visit.survey.meta["model"]),
                "inspected_m": visit.survey.coverage.inspected_m,
            }
            for visit in self._visits.all
        ]

    def warnings(self) -> Iterator[str]:
        visits = self._visits.all
        if not self.track and len(visits) > 1:
            yield "These surveys name no track, and positions cannot tell adjacent tracks apart. Give --track."
        kinds = {
            "have no place like the others', so their findings stand alone and their track is not listed": [
                each.name for each in self._visits.unplaced()
            ],
            "have no recorded date, so they are dated by their files and may be older": [
                each.survey.name for each in visits if not each.date.is_measured
            ],
            "looked for only some classes on part of their track, which counts as inspected here": [
                each.survey.name for each in visits if each.survey.coverage.partly_inspected_m
            ],
            "are not complete": [each.survey.name for each in visits if each.survey.state != COMPLETE],
        }
        for fault, names in kinds.items():
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            if names:
                yield f"These surveys {fault}: {', '.join(names[:_MOST_NAMED])}{more}."
        if len({visit.survey.meta["model"]["version"] for visit in visits}) > 1:
            yield "Several models made these surveys, so some changes may be the model's."

    def to_json(self) -> Dict[str, Any]:
        return {
            "line": self.line,
            "track": self.track,
            "surveys": self.surveys(),
            "defects": [
                {**_to_json(each), "history": list(map(_to_json, self.histories[each.defect]))} for each in self.defects
            ],
            "stretches": list(map(_to_json, self.stretches)),
            "warnings": list(self.warnings()),
        }


def _or_last(chainage_m: Any) -> float:
    return math.inf if chainage_m is None else chainage_m
