"""This module says how urgent each class is, what its defect code is, and what evidence it takes to report it."""

import functools
import logging
import re
from pathlib import Path
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

from edge.core.classes import DEFECT, HEALTHY, TrackClass, class_key, usual_role
from edge.core.text import Row, read_table, read_text
from edge.survey.class_names import usual_name, usual_names_within

log = logging.getLogger(__name__)

PRESETS = Path(__file__).with_name("severity.csv")
NO_ALARM, *_ = SEVERITIES = ("none", "low", "medium", "high", "critical")
SERIOUS = ("high", "critical")
USUAL_THRESHOLD = 0.5
_UNKNOWN_DEFECT = "medium"
_COLUMNS = {
    "class": ("class", "classname", "name", "label"),
    "severity": ("severity",),
    "code": ("code", "defectcode"),
    "threshold": ("threshold", "alertthreshold"),
}


class Rule(NamedTuple):
    """A rule says how one class is reported. `threshold` is the evidence, from 0 to 1, that makes a finding."""

    severity: str
    code: str = ""
    threshold: float = USUAL_THRESHOLD


def rules_for(classes: Sequence[TrackClass], path: Optional[str], alarm: Optional[float] = None) -> Dict[str, Rule]:
    """Returns a rule for every class that is not healthy: the row of the table at `path`, or else its default.

    `alarm` is the threshold from a bundle's alarm budget, which replaces the presets' thresholds for defects.
    """
    defaults = {name: _default_rule(name, role, alarm) for name, role in classes if role != HEALTHY}
    chosen = _read(path, {**_presets(), **{class_key(n): rule for n, rule in defaults.items()}}) if path else {}
    known = {usual_name(name) for name in (*_presets(), *(each.name for each in classes))}
    unused = [key for key in chosen if usual_name(key) not in known]
    if unused:
        log.warning("%s lists classes that the model does not have: %s.", path, ", ".join(sorted(unused)))
    unknown = [n for n, role in classes if role == DEFECT and not (_look_up(chosen, n) or _preset_for_defect(n))]
    if unknown:
        log.warning("No severity is known for %s, so it is medium. Set it with --severity.", ", ".join(unknown))
    return {name: _look_up(chosen, name) or rule for name, rule in defaults.items()}


def rule_for_review(label: str, rules: Mapping[str, Rule], models_rule: Rule) -> Rule:
    """Returns the rule for the class that a reviewer gave. An unknown class keeps at least the model's severity."""
    known = _look_up({class_key(name): rule for name, rule in rules.items()}, label) or _look_up(_presets(), label)
    if known or usual_role(label) != DEFECT:
        return known or Rule(NO_ALARM)
    guessed = _preset_for_defect(label) or Rule(_UNKNOWN_DEFECT)
    return Rule(max(guessed.severity, models_rule.severity, key=SEVERITIES.index))


def _default_rule(name: str, role: str, alarm: Optional[float]) -> Rule:
    if role != DEFECT:
        preset = _look_up(_presets(), name)
        return preset if preset and preset.severity == NO_ALARM else Rule(NO_ALARM)
    rule = _preset_for_defect(name) or Rule(_UNKNOWN_DEFECT)
    return rule if alarm is None else rule._replace(threshold=alarm)


def _preset_for_defect(name: str) -> Optional[Rule]:
    """A name such as `transverse fracture` takes the severity of a serious class that it contains."""
    preset = _look_up(_presets(), name)
    if preset:
        return None if preset.severity == NO_ALARM else preset
    parts = (_look_up(_presets(), part) for part in usual_names_within(name))
    serious = [rule._replace(code="") for rule in parts if rule and rule.severity in SERIOUS]
    return max(serious, key=lambda rule: SEVERITIES.index(rule.severity), default=None)


def _look_up(rules: Mapping[str, Rule], name: str) -> Optional[Rule]:
    """`rules` is keyed by `class_key`. A class's own row goes before one under another of its usual names."""
    usual = usual_name(name)
    return rules.get(class_key(name)) or next((rule for key, rule in rules.items() if usual_name(key) == usual), None)


@functools.lru_cache(maxsize=None)
def _presets() -> Dict[str, Rule]:
    return _read(str(PRESETS), {})


def _read(path: str, presets: Mapping[str, Rule]) -> Dict[str, Rule]:
    rules: Dict[str, Rule] = {}
    for row in read_table(path, read_text(path), _COLUMNS, ("class", "severity")):
        name, severity = row.cells["class"], row.cells["severity"].lower()
        if severity not in SEVERITIES:
            raise row.error(f"the severity `{severity}` is not one of {', '.join(SEVERITIES)}")
        code = re.sub(r"^(\d+)\.0$", r"\1", row.cells.get("code", ""))  # as a spreadsheet may write 227
        rule = Rule(severity, code, _threshold(row) or (_look_up(presets, name) or Rule(severity)).threshold)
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
