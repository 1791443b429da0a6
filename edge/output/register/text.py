"""This module sums up a register for the terminal, and gives the words that its page shares."""

import collections
from typing import Dict, List, Optional, Sequence, Tuple

from edge.core.terminal import counted, printable, table
from edge.output.register.defects import FOUND_ONCE, RegisteredDefect
from edge.output.register.last_seen import SeenStretch
from edge.output.register.register import Register
from edge.output.report.compare import NOT_FOUND, STILL_PRESENT
from edge.survey.severity import NO_ALARM

NEVER = "never"
AGES = (("within 7 days", 7), ("8 to 30 days ago", 30), ("31 to 90 days ago", 90), ("over 90 days ago", float("inf")))
_MOST_ROWS = 20


def age_of(stretch: SeenStretch) -> str:
    return NEVER if stretch.days_ago is None else next(name for name, days in AGES if stretch.days_ago <= days)


def metres_by_age(stretches: Sequence[SeenStretch]) -> List[Tuple[str, float]]:
    totals: Dict[str, float] = collections.defaultdict(float)
    for stretch in stretches:
        totals[age_of(stretch)] += stretch.length_m
    return [(name, totals[name]) for name in (*dict(AGES), NEVER)]


def place_text(chainage: Optional[str], latitude: Optional[float], longitude: Optional[float]) -> str:
    return chainage or ("no position" if latitude is None else f"{latitude:.6f}, {longitude:.6f}")


def register_text(register: Register) -> str:
    surveys, alarms = register.surveys(), [each for each in register.defects if each.severity != NO_ALARM]
    counts = collections.Counter(each.state for each in alarms)
    states = ", ".join(f"{counts[state]} {state}" for state in (FOUND_ONCE, STILL_PRESENT, NOT_FOUND))
    first, last = surveys[0]["date"][:10], surveys[-1]["date"][:10]
    lines = [
        f"{register.title}: {counted(len(surveys), 'survey')}, from {first} to {last}.",
        *register.warnings(),
        f"{counted(len(alarms), 'defect')}: {states}. Harmless or rejected: {len(register.defects) - len(alarms)}.",
    ]
    parts = ["\n".join(map(printable, lines))]
    if alarms:
        head = ["place", "rail", "class", "severity", "state", "last found", "times", "mm", "growth", "review"]
        more = f"\n--csv FILE lists the other {len(alarms) - _MOST_ROWS}." if len(alarms) > _MOST_ROWS else ""
        parts.append(table([head, *map(_row, alarms[:_MOST_ROWS])]) + more)
    if register.stretches:
        ages = [[name, f"{metres:.1f}"] for name, metres in metres_by_age(register.stretches) if metres]
        parts.append(table([["last inspected", "metres of rail"], *ages]))
    return "\n\n".join(parts)


def _row(defect: RegisteredDefect) -> List[object]:
    return [
        place_text(defect.chainage, defect.latitude, defect.longitude),
        *(defect.rail or "-", defect.label, defect.severity, defect.state, defect.last_found[:10], defect.times_found),
        "-" if defect.length_mm is None else f"{defect.length_mm:.0f}",
        "-" if defect.growth_mm is None else f"{defect.growth_mm:+.0f}",
        defect.review,
    ]
