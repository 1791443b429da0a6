"""How urgent each class is, its defect code, and the evidence that it takes to report it."""

import logging
import re
from pathlib import Path
from typing import Dict, NamedTuple, Optional, Sequence

from edge.core.classes import DEFECT, HEALTHY, TrackClass, class_key
from edge.core.text import Row, read_table, read_text

log = logging.getLogger(__name__)

PRESETS = Path(__file__).with_name("severity.csv")
NO_ALARM, *_ = SEVERITIES = ("none", "low", "medium", "high", "critical")
SERIOUS = ("high", "critical")
_COLUMNS = {
    "class": ("class", "classname", "name", "label"),
    "severity": ("severity",),
    "code": ("code", "defectcode"),
    "threshold": ("threshold", "alertthreshold"),
}


class Rule(NamedTuple):
    severity: str
    code: str = ""
    threshold: float = 0.5


def rules_for(classes: Sequence[TrackClass], path: Optional[str], alarm: Optional[float] = None) -> Dict[str, Rule]:
    """For every class that is not healthy: the user's row, else the preset, else what its role suggests."""
    presets = _read(str(PRESETS), {})
    if alarm is not None:  # the bundle's alarm budget stands in for the presets' thresholds
        for key in (class_key(name) for name, role in classes if role == DEFECT):
            preset = presets.get(key)
            presets[key] = (preset if preset and preset.severity != NO_ALARM else Rule("medium"))._replace(
                threshold=alarm
            )
    chosen = _read(path, presets) if path else {}
    unused = chosen.keys() - presets.keys() - {class_key(each.name) for each in classes}
    if unused:
        log.warning("%s lists classes that the model does not have: %s.", path, ", ".join(sorted(unused)))
    rules = {}
    for name, role in classes:
        preset = presets.get(class_key(name))
        if preset is None or (preset.severity != NO_ALARM) != (role == DEFECT):
            preset = Rule("medium" if role == DEFECT else NO_ALARM)
        if role != HEALTHY:
            rules[name] = chosen.get(class_key(name), preset)
    return rules


def _read(path: str, presets: Dict[str, Rule]) -> Dict[str, Rule]:
    rules: Dict[str, Rule] = {}
    for row in read_table(path, read_text(path), _COLUMNS, ("class", "severity")):
        name, severity = row.cells["class"], row.cells["severity"].lower()
        if severity not in SEVERITIES:
            raise row.error(f"the severity `{severity}` is not one of {', '.join(SEVERITIES)}")
        code = re.sub(r"^(\d+)\.0$", r"\1", row.cells.get("code", ""))  # as a spreadsheet may write 227
        rule = Rule(severity, code, _threshold(row) or presets.get(class_key(name), Rule(severity)).threshold)
        if rules.setdefault(class_key(name), rule) != rule:
            raise row.error(f"the class `{name}` is listed again, differently. Keep one row")
    return rules


def _threshold(row: Row) -> Optional[float]:
    text = row.cells.get("threshold", "")
    if not text:
        return None
    value = row._replace(cells={"threshold": text.rstrip("% ")}).number("threshold") / (100 if "%" in text else 1)
    if not 0 < value <= 1:
        raise row.error(f"the threshold `{text}` is not above 0 and at most 1. Write it like 0.6 or 60%")
    return value
