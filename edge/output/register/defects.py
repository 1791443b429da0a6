"""This module sums up a defect's history as a row of the register: its state, its growth and its review."""

from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple, Union

from edge.core.classes import is_joint
from edge.core.records import Finding
from edge.input.position.locator import iso_time
from edge.output.register.histories import Entry, History
from edge.output.report.compare import NOT_FOUND
from edge.survey.class_names import usual_name
from edge.survey.reviews import UNREVIEWED
from edge.survey.severity import SEVERITIES

DAY_S = 86400
FOUND_ONCE = "found once"
_MUCH_LONGER = 1.5
_LEAST_DAYS_FOR_A_RATE, _RATE_DAYS = 7, 30


class Sighting(NamedTuple):
    """A sighting is one line of a defect's history. Where the defect was not found again, it has no `id`."""

    defect: str
    survey: str
    date: str
    date_is_measured: bool
    change: str
    id: Union[int, str, None] = None
    label: Optional[str] = None
    severity: Optional[str] = None
    length_mm: Optional[float] = None
    width_mm: Optional[float] = None
    review: Optional[str] = None
    note: Optional[str] = None
    model: Optional[str] = None
    remark: Optional[str] = None


class RegisteredDefect(NamedTuple):
    """This is one defect, however many surveys found it. Its place and its size are the latest that were measured."""

    defect: str  # the `uid` of its first finding
    line: str
    track: str
    rail: str
    chainage: Optional[str]
    chainage_m: Optional[float]
    latitude: Optional[float]
    longitude: Optional[float]
    label: str
    severity: str
    code: str
    state: str
    first_found: str
    last_found: str
    times_found: int
    length_mm: Optional[float]
    width_mm: Optional[float]
    growth_mm: Optional[float]
    width_growth_mm: Optional[float]
    growth_mm_per_30_days: Optional[float]
    review: str
    reviewed_in: Optional[str]
    note: str
    survey: str
    id: Union[int, str]
    remark: Optional[str]


def sightings(history: History) -> Iterator[Sighting]:
    for visit, change, found, doubt in history.entries:
        row = Sighting(_name(history), visit.survey.name, iso_time(visit.date.utc), visit.date.is_measured, change)
        if found:
            kept = ("id", "severity", "length_mm", "width_mm", "review", "note", "model")
            row = row._replace(label=found.final_label, remark=doubt, **{key: getattr(found, key) for key in kept})
        yield row


def registered(history: History) -> RegisteredDefect:
    found = [(entry, entry.finding) for entry in history.entries if entry.finding]
    last_entry, latest = found[-1]
    reviewed, withheld = _review_that_holds(found)
    # What was confirmed is as urgent as its present size makes it, unless the reviewer knew it to be harmless.
    is_overruled = reviewed and (
        usual_name(reviewed.final_label) != usual_name(latest.final_label) or is_joint(reviewed.reviewed_class)
    )
    judged = reviewed if reviewed and is_overruled else latest
    sized = [(entry, finding) for entry, finding in found if finding.length_mm is not None]
    remarks = [
        last_entry.doubt,
        withheld,
        "its sizes are from different models" if len({finding.model for _, finding in sized}) > 1 else None,
        "it has no place, so no other survey's finding can match it" if history.spot.point is None else None,
        "that is no proof of repair" if history.entries[-1].change == NOT_FOUND else None,
    ]
    place = ("line", "track", "rail", "chainage", "chainage_m", "latitude", "longitude", "survey", "id")
    growth_mm, width_growth_mm, rate = _growth(sized)
    return RegisteredDefect(
        defect=_name(history),
        label=judged.final_label,
        severity=judged.severity,
        code=judged.code,
        state=history.entries[-1].change if len(history.entries) > 1 else FOUND_ONCE,
        first_found=iso_time(found[0][0].visit.date.utc),
        last_found=iso_time(last_entry.visit.date.utc),
        times_found=len(found),
        length_mm=sized[-1][1].length_mm if sized else None,
        width_mm=sized[-1][1].width_mm if sized else None,
        growth_mm=growth_mm,
        width_growth_mm=width_growth_mm,
        growth_mm_per_30_days=rate,
        review=reviewed.review if reviewed else UNREVIEWED,
        reviewed_in=reviewed.survey if reviewed else None,
        note=next((finding.note for _, finding in reversed(found) if finding.note), ""),
        remark="; ".join(filter(None, remarks)) or None,
        **{key: getattr(latest, key) for key in place},
    )


def _name(history: History) -> str:
    return next(entry.finding.uid for entry in history.entries if entry.finding)


def _has_grown(earlier: Finding, later: Finding) -> bool:
    return bool(earlier.length_mm and later.length_mm and later.length_mm > _MUCH_LONGER * earlier.length_mm)


def _review_that_holds(found: Sequence[Tuple[Entry, Finding]]) -> Tuple[Optional[Finding], Optional[str]]:
    """Returns the finding with the latest review, or else the reason why that review is not carried forward.

    A review that would silence or lower an alarm is carried only to a finding that is surely the same, and unchanged.
    """
    indexes: List[int] = [index for index, (_, finding) in enumerate(found) if finding.review != UNREVIEWED]
    if not indexes:
        return None, None
    reviewed, latest = found[indexes[-1]][1], found[-1][1]
    is_lower = SEVERITIES.index(reviewed.severity) < SEVERITIES.index(latest.severity)
    is_doubted = any(entry.doubt for entry, _ in found[indexes[-1] + 1 :])
    if is_lower and (is_doubted or _has_grown(reviewed, latest)):
        cause = "that may have been another mark" if is_doubted else "it has grown since"
        return None, f"it was {reviewed.review} in {reviewed.survey}, but {cause}, so review it again"
    return reviewed, None


def _growth(sized: Sequence[Tuple[Entry, Finding]]) -> Tuple[Optional[float], Optional[float], Optional[float]]:
    """Returns the change in length and in width from the first size to the last, and the length's rate."""
    if len(sized) < 2:
        return None, None, None
    (first_entry, first), (last_entry, last) = sized[0], sized[-1]
    longer, wider = ((getattr(last, key) or 0) - (getattr(first, key) or 0) for key in ("length_mm", "width_mm"))
    start, end = first_entry.visit.date, last_entry.visit.date
    days = (end.utc - start.utc) / DAY_S if start.is_measured and end.is_measured else 0
    return (
        round(longer, 1),
        round(wider, 1),
        round(_RATE_DAYS * longer / days, 1) if days >= _LEAST_DAYS_FOR_A_RATE else None,
    )
