"""This module compares two surveys of one track: what is new, what is still there, and what was not seen again."""

import collections
from pathlib import Path
from typing import Any, Container, Dict, Iterator, List, NamedTuple, Optional, Set, Union

from edge.core.classes import class_key, is_joint
from edge.core.fix import offset_m
from edge.core.records import Finding
from edge.output.report.ground import Ground, NeighbourGrid, Projection, place_of, same_rail
from edge.output.report.pairing import CLOSE_M, Pair, Pairing, Spot
from edge.survey.reader import Survey
from edge.survey.severity import NO_ALARM
from engines.errors import RailedgeError

NEW, STILL_PRESENT, NOT_FOUND, NOT_REINSPECTED = CHANGES = (
    "new",
    "still present",
    "not found again",
    "not re-inspected",
)
NOT_SEEN_BEFORE = "the old survey may not have seen this spot"
KNOWN_JOINT = "a reviewer marked this joint as known"
_NO_POSITION = "it has no position"
_MOST_SAMPLED = 1500
_OTHER_SIDE = {"left": "right", "right": "left"}


class Change(NamedTuple):
    """A change says what became of one finding. `id` is its number in the new survey, and `old_id` in the old one."""

    change: str
    label: str
    severity: str
    rail: str
    chainage: Optional[str]
    latitude: Optional[float]
    longitude: Optional[float]
    id: Union[int, str, None] = None
    old_id: Union[int, str, None] = None
    apart_m: Optional[float] = None
    remark: Optional[str] = None

    @property
    def explanation(self) -> str:
        distance = None if self.apart_m is None else f"{self.apart_m:.1f} m from old no. {self.old_id}"
        return "; ".join(filter(None, (distance, self.remark)))

    def to_json(self) -> Dict[str, Any]:
        return dict(zip(COLUMNS, self))


COLUMNS = tuple("class" if name == "label" else name for name in Change._fields)


class Comparison:
    """A comparison sets a new survey against an old one.

    `rows` has a change for each finding of the new survey, and then one for each old finding with no match. A
    joint that a reviewer has marked as known in the old survey gets the severity `none`, there and in `new` itself.
    """

    def __init__(self, new: Survey, old: Survey, tolerance_m: float) -> None:
        _check_names(new, old)
        self.old, self.old_name, self._tolerance_m = old, old.name, tolerance_m
        self.model_changed = _versions(new) != _versions(old)
        self._coverages = {"coverage": new.coverage, "old_coverage": old.coverage}
        project = _projection(new, old)
        self._new, self._old = Ground(new, project, tolerance_m), Ground(old, project, tolerance_m)
        self._other_side = _OTHER_SIDE if self._run_opposite_ways(new, old) else {}
        later = _spots(new, project, {})
        # A rail that the operator named keeps its name.
        earlier = _spots(old, project, {} if any(each["rail"] for each in old.cameras) else self._other_side)
        self._pairing = pairing = Pairing(later, earlier, tolerance_m)
        matched = {pair.earlier for pair in pairing.pairs.values()}
        self._joint_spots = [each for each in later if is_joint(each.finding.final_label)]
        self._joints = NeighbourGrid([each.point for each in self._joint_spots], tolerance_m)
        self.rows = [self._later(spot, pairing.pairs.get(n), earlier) for n, spot in enumerate(later)]
        self.rows += [self._earlier(spot) for n, spot in enumerate(earlier) if n not in matched]
        _silence(new, {row.id for row in self.rows if row.remark == KNOWN_JOINT})

    def _run_opposite_ways(self, new: Survey, old: Survey) -> bool:
        """Tells whether they take chainage to rise in opposite directions, and so swap left and right."""
        step = 1 + len(self._new.points) // _MOST_SAMPLED
        nearest = ((n, self._old.nearest(self._new.points[n])) for n in range(0, len(self._new.points), step))
        shared = [(self._new.rising[n] * self._old.rising[m].conjugate()).real for n, m in nearest if m is not None]
        if not shared and not any(self._new.nearest(point) is not None for point in self._old.points):
            raise RailedgeError(
                f"{new.name} and {old.name} are of different tracks: they never come within "
                f"{self._tolerance_m:g} m of each other. Choose a survey of the same track."
            )
        return sum(shared) < 0

    def _saw(self, ground: Ground, spot: Spot, rail: str, sign: int) -> bool:
        offset, point = self._pairing.offset, spot.point
        margin_m = self._tolerance_m / 2 if offset is None else CLOSE_M
        return point is not None and ground.saw(point + sign * (offset or 0), rail, margin_m, spot.finding.final_label)

    def _later(self, spot: Spot, pair: Optional[Pair], earlier: List[Spot]) -> Change:
        row = _change(NEW, spot)._replace(id=spot.finding.id)
        if pair:
            old_id, apart_m = earlier[pair.earlier].finding.id, round(abs(pair.offset), 1)
            row = row._replace(change=STILL_PRESENT, old_id=old_id, apart_m=apart_m, remark=self._pairing.doubt(pair))
            is_known = self._is_known_joint(earlier[pair.earlier], pair)
            return row._replace(severity=NO_ALARM, remark=KNOWN_JOINT) if is_known else row
        if spot.point is None:
            return row._replace(remark=_NO_POSITION)
        was_seen = self._saw(self._old, spot, self._other_side.get(spot.rail, spot.rail), -1)
        return row if was_seen else row._replace(remark=NOT_SEEN_BEFORE)

    def _is_known_joint(self, old: Spot, pair: Pair) -> bool:
        """A joint does not vanish. So the only one near is that joint, if it looks alike or if all around was seen."""
        if not is_joint(old.finding.reviewed_class) or old.point is None:
            return False
        is_alone = sum(same_rail(old.rail, self._joint_spots[n].rail) for _, n in self._joints.around(old.point)) == 1
        is_likely = self._pairing.looks_alike(pair) or self._saw(self._new, old, old.rail, 1)
        return not self._pairing.doubt(pair) or (is_alone and is_likely)

    def _earlier(self, spot: Spot) -> Change:
        row = _change(NOT_REINSPECTED, spot)._replace(old_id=spot.finding.id)
        if not self._new.looks_for(spot.finding.final_label):
            return row._replace(remark="the model does not look for this class")
        if self._saw(self._new, spot, spot.rail, 1):
            return row._replace(change=NOT_FOUND)
        return row._replace(remark=_NO_POSITION if spot.point is None else "in or near a stretch that was not seen")

    def _with_remark(self, change: str) -> int:
        return sum(row.change == change and row.remark not in (None, KNOWN_JOINT) for row in self.rows)

    def _notes(self) -> Iterator[str]:
        if self.model_changed:
            yield "The model has changed, so some differences may be the model's."
        if self._with_remark(NEW):
            yield (
                f"For {self._with_remark(NEW)} of the new findings, {NOT_SEEN_BEFORE}, so they may have been there "
                "before."
            )
        if self._with_remark(STILL_PRESENT):
            yield f"Of the findings that are still present, {self._with_remark(STILL_PRESENT)} may be paired wrongly."
        known = sum(row.remark == KNOWN_JOINT for row in self.rows)
        if known:
            yield f"Of the joints, {known} raise no alarm here, since a reviewer marked them as known."
        if self._pairing.offset is not None:
            yield (
                f"The pairs agree that the surveys' positions differ by {abs(self._pairing.offset):.1f} m. "
                f"Beyond that, findings were paired within {self._pairing.tolerance_m:.1f} m."
            )

    def summary(self) -> Dict[str, Any]:
        return {
            "old": self.old_name,
            "model_changed": self.model_changed,
            "counts": {**dict.fromkeys(CHANGES, 0), **collections.Counter(row.change for row in self.rows)},
            "new_where_not_seen_before": self._with_remark(NEW),
            "doubtful_pairs": self._with_remark(STILL_PRESENT),
            "tolerance_m": round(self._pairing.tolerance_m, 1),
            **{key: coverage.to_json() for key, coverage in self._coverages.items()},
            "notes": list(self._notes()),
            "findings": [row.to_json() for row in self.rows],
        }


def _silence(survey: Survey, ids: Container[Union[int, str, None]]) -> None:
    """Changes only what has been read of the survey, and not its files."""
    for findings in (survey.findings, survey.unrejected):
        findings[:] = [each._replace(severity=NO_ALARM) if each.id in ids else each for each in findings]


def _versions(survey: Survey) -> Set[str]:
    return {task.model.rpartition(" ")[2] for task in survey.tasks}


def _spots(survey: Survey, project: Projection, renamed_rails: Dict[str, str]) -> List[Spot]:
    def picture(finding: Finding) -> Optional[Path]:
        return survey.folder / finding.picture if finding.picture else None

    return [
        Spot(
            each,
            place_of(survey, survey.marks[each.uid], project),
            renamed_rails.get(each.rail, each.rail),
            picture(each),
        )
        for each in survey.unrejected
    ]


def _change(change: str, spot: Spot) -> Change:
    finding = spot.finding
    place = {key: getattr(finding, key) for key in ("chainage", "latitude", "longitude")}
    return Change(change=change, label=finding.final_label, severity=finding.severity, rail=spot.rail, **place)


def _check_names(new: Survey, old: Survey) -> None:
    for key in ("line", "track"):
        names = new.meta["names"][key], old.meta["names"][key]
        if all(names) and class_key(names[0]) != class_key(names[1]):
            raise RailedgeError(
                f"{new.name} and {old.name} are of different tracks: {key} {names[0]} and {key} {names[1]}. "
                "Choose a survey of the same track."
            )


def _projection(new: Survey, old: Survey) -> Projection:
    origin, other = (next((frame.point for frame in each.trail if frame.point), None) for each in (new, old))
    if origin and other:
        return lambda frame: complex(*offset_m(origin, frame.point)) if frame.point else None
    if all(any(frame.chainage is not None for frame in each.trail) for each in (new, old)):
        return lambda frame: None if frame.chainage is None else complex(frame.chainage)
    raise RailedgeError(f"To be compared, {new.name} and {old.name} both need positions, or both need chainage.")
