"""Two surveys of one track: what is new, what is still there, and what was not seen again."""

import collections
from typing import Dict, List, NamedTuple, Optional, Tuple

import numpy as np

from edge.core.classes import class_key
from edge.core.fix import offset_m
from edge.output.report.ground import Ground, Nearby, Projection, same_rail
from edge.survey.reader import Survey
from edge.survey.route import point_of
from edge.survey.rows import Row, standing_class
from engines.errors import RailedgeError

NEW, STILL_PRESENT, NOT_FOUND, NOT_REINSPECTED = CHANGES = (
    "new",
    "still present",
    "not found again",
    "not re-inspected",
)
COLUMNS = (
    *("change", "class", "severity", "rail", "chainage", "latitude", "longitude"),
    *("id", "old_id", "apart_m", "remark"),
)
_CLOSE_M = 1.5  # once the two receivers' common error is taken out
_LEAST_AGREEING, _MOST_VOTES = 3, 1500
_OTHER_SIDE = {"left": "right", "right": "left"}


class _Spot(NamedTuple):
    finding: Row
    point: Optional[complex]
    rail: str  # as the new survey would name it


class Comparison:
    def __init__(self, new: Survey, old: Survey, tolerance_m: float) -> None:
        _check_names(new, old)
        self.old_name, self._tolerance_m = old.name, tolerance_m
        self.model_changed = new.meta["model"]["version"] != old.meta["model"]["version"]
        self._looked_for = {class_key(name) for name, _ in new.meta["model"]["classes"]}
        project = _projection(new, old)
        self._new, self._old = Ground(new, project, tolerance_m), Ground(old, project, tolerance_m)
        self._other_side = _OTHER_SIDE if self._run_opposite_ways(new, old) else {}
        # A rail that the operator named keeps its name.
        old_names = {} if old.meta["names"]["rail"] else self._other_side
        later = [_Spot(each, project(new.marks[each["uid"]].best), each["rail"]) for each in new.standing]
        earlier = [
            _Spot(each, project(old.marks[each["uid"]].best), old_names.get(each["rail"]) or each["rail"])
            for each in old.standing
        ]
        self._shift: Optional[complex] = None
        pairs = self._pairs(later, earlier)
        matched = set(pairs.values())
        self.rows = [self._later(each, earlier[pairs[n]] if n in pairs else None) for n, each in enumerate(later)]
        self.rows += [self._earlier(each) for n, each in enumerate(earlier) if n not in matched]

    def _run_opposite_ways(self, new: Survey, old: Survey) -> bool:
        """Whether they take chainage to rise in opposite directions, and so swap left and right."""
        step = 1 + len(self._new.points) // _MOST_VOTES
        nearest = ((n, self._old.nearest(self._new.points[n])) for n in range(0, len(self._new.points), step))
        shared = [(self._new.rising[n] * self._old.rising[m].conjugate()).real for n, m in nearest if m is not None]
        if not shared and not any(self._new.nearest(point) is not None for point in self._old.points):
            raise RailedgeError(
                f"{new.name} and {old.name} are of different tracks: they never come within "
                f"{self._tolerance_m:g} m of each other. Choose a survey of the same track."
            )
        return sum(shared) < 0

    def _pairs(self, later: List[_Spot], earlier: List[_Spot]) -> Dict[int, int]:
        nearby = Nearby([each.point for each in earlier], self._tolerance_m)
        keys = [class_key(standing_class(each.finding)) for each in earlier]
        options: List[Tuple[complex, int, int]] = []
        for n, (finding, point, rail) in enumerate(later):
            key = class_key(standing_class(finding))
            for _, m in nearby.around(point) if point is not None else ():
                if keys[m] == key and same_rail(rail, earlier[m].rail):
                    options.append(((point or 0) - (earlier[m].point or 0), n, m))
        self._shift = _common_shift(options)
        pairs: Dict[int, int] = {}
        taken = set()
        for _, n, m in sorted(options, key=lambda option: abs(option[0] - (self._shift or 0))):
            if n not in pairs and m not in taken:
                pairs[n] = m
                taken.add(m)
        return pairs

    def _saw(self, ground: Ground, point: Optional[complex], rail: str, way: int) -> bool:
        margin_m = self._tolerance_m / 2 if self._shift is None else _CLOSE_M
        return point is not None and ground.saw(point + way * (self._shift or 0), rail, margin_m)

    def _later(self, spot: _Spot, match: Optional[_Spot]) -> Row:
        if match:
            apart_m = round(abs((spot.point or 0) - (match.point or 0)), 1)
            return _row(STILL_PRESENT, spot, id=spot.finding["id"], old_id=match.finding["id"], apart_m=apart_m)
        was_seen = self._saw(self._old, spot.point, self._other_side.get(spot.rail, spot.rail), -1)
        remark = "it has no position" if spot.point is None else "the old survey may not have seen this spot"
        return _row(NEW, spot, id=spot.finding["id"], remark=None if was_seen else remark)

    def _earlier(self, spot: _Spot) -> Row:
        old_id = spot.finding["id"]
        if class_key(standing_class(spot.finding)) not in self._looked_for:
            return _row(NOT_REINSPECTED, spot, old_id=old_id, remark="the model does not look for this class")
        if self._saw(self._new, spot.point, spot.rail, 1):
            return _row(NOT_FOUND, spot, old_id=old_id)
        remark = "it has no position" if spot.point is None else "in or near a stretch that was not seen"
        return _row(NOT_REINSPECTED, spot, old_id=old_id, remark=remark)

    def summary(self) -> Row:
        counts = {**dict.fromkeys(CHANGES, 0), **collections.Counter(row["change"] for row in self.rows)}
        return {"old": self.old_name, "model_changed": self.model_changed, "counts": counts, "findings": self.rows}


def _row(change: str, spot: _Spot, **values: object) -> Row:
    place = {key: spot.finding[key] for key in ("severity", "chainage", "latitude", "longitude")}
    known = {"change": change, "class": standing_class(spot.finding), "rail": spot.rail, **place, **values}
    return {column: known.get(column) for column in COLUMNS}


def _check_names(new: Survey, old: Survey) -> None:
    for key in ("line", "track"):
        names = new.meta["names"][key], old.meta["names"][key]
        if all(names) and class_key(names[0]) != class_key(names[1]):
            raise RailedgeError(
                f"{new.name} and {old.name} are of different tracks: {key} {names[0]} and {key} {names[1]}. "
                "Choose a survey of the same track."
            )


def _projection(new: Survey, old: Survey) -> Projection:
    firsts = [next((place for place in each.trail if place.latitude is not None), None) for each in (new, old)]
    if firsts[0] and firsts[1]:
        origin = point_of(firsts[0])
        return lambda place: None if place.latitude is None else complex(*offset_m(origin, point_of(place)))
    if all(any(place.chainage is not None for place in each.trail) for each in (new, old)):
        return lambda place: None if place.chainage is None else complex(place.chainage)
    raise RailedgeError(f"To be compared, {new.name} and {old.name} both need positions, or both need chainage.")


def _common_shift(options: List[Tuple[complex, int, int]]) -> Optional[complex]:
    """Defects may lie closer together than a receiver's error. But that error moves them all alike."""
    shifts = np.array([shift for shift, _, _ in options])
    candidates = min(len({n for _, n, _ in options}), len({m for _, _, m in options}))
    tried = sorted(shifts[:: 1 + len(shifts) // _MOST_VOTES].tolist(), key=abs)
    votes = [int((np.abs(shifts - shift) <= _CLOSE_M / 3).sum()) for shift in tried]
    if not votes or max(votes) < max(_LEAST_AGREEING, 0.6 * candidates):
        return None
    agreeing = shifts[np.abs(shifts - tried[votes.index(max(votes))]) <= _CLOSE_M / 3]
    return complex(np.median(agreeing.real), np.median(agreeing.imag))
