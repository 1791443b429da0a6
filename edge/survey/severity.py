"""This module says how urgent each class is, what its defect code is, and what evidence it takes to report it."""

import functools
import logging
import re
from pathlib import Path
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from edge.core.classes import DEFECT, HEALTHY, TrackClass, class_key, is_joint, usual_role
from edge.core.text import Row, read_table, read_text
from edge.survey.class_names import usual_name, usual_names_within
from edge.survey.mark import Mark

log = logging.getLogger(__name__)

PRESETS = Path(__file__).with_name("severity.csv")
NO_ALARM, CRITICAL = "none", "critical"
SEVERITIES = (NO_ALARM, "low", "medium", "high", CRITICAL)
SERIOUS = ("high", CRITICAL)
USUAL_THRESHOLD = 0.5
_UNKNOWN_DEFECT = "medium"
_COLUMNS = {
    "class": ("class", "classname", "name", "label"),
    "severity": ("severity",),
    "code": ("code", "defectcode"),
    "threshold": ("threshold", "alertthreshold"),
    "min_length_mm": ("minlengthmm", "minlength", "minimumlength", "minimumlengthmm"),
    "min_width_mm": ("minwidthmm", "minwidth", "minimumwidth", "minimumwidthmm"),
    "note": ("note", "notes"),
}
_SIZES = ("min_length_mm", "min_width_mm")


class SizeRule(NamedTuple):
    """This severity holds for a mark that is at least so long and so wide."""

    min_length_mm: float
    min_width_mm: float
    severity: str
    code: str = ""


class Rule(NamedTuple):
    """A rule says how one class is reported. `threshold` is the evidence, from 0 to 1, that makes a finding."""

    severity: str
    code: str = ""
    threshold: float = USUAL_THRESHOLD
    by_size: Tuple[SizeRule, ...] = ()

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "Rule":
        """Reads a rule as a survey stores it. Formats 1 and 2 have no `by_size`."""
        return cls(**{**data, "by_size": tuple(SizeRule(**each) for each in data.get("by_size", ()))})

    @property
    def can_alarm(self) -> bool:
        return self.severity != NO_ALARM or any(each.severity != NO_ALARM for each in self.by_size)

    def at_size(self, mark: Mark) -> "Rule":
        """Returns the rule for this mark: the most severe of those whose sizes it reaches, or else the class's own."""
        length, width = mark.length_mm, mark.width_mm
        if length is None or width is None:
            return self
        reached = [each for each in self.by_size if length >= each.min_length_mm and width >= each.min_width_mm]
        worst = max(reached, key=lambda each: (SEVERITIES.index(each.severity), each), default=None)
        return Rule(worst.severity, worst.code or self.code, self.threshold) if worst else self


def rules_for(
    classes: Sequence[TrackClass],
    path: Optional[str],
    alarm: Optional[float] = None,
    jointed: bool = False,
    is_further: bool = False,
) -> Dict[str, Rule]:
    """Returns a rule for every class that is not healthy: the row of the table at `path`, or else its default.

    `alarm` is the threshold from a bundle's alarm budget, which replaces the presets' thresholds for defects.
    On `jointed` track a joint raises no alarm, whatever the table says.
    For a task that `is_further`, the table's other classes are no mistake.
    """
    defaults = {name: _default_rule(name, role, alarm) for name, role in classes if role != HEALTHY}
    chosen = _read(path, {**_presets(), **{class_key(n): rule for n, rule in defaults.items()}}) if path else {}
    known = {usual_name(name) for name in (*_presets(), *(each.name for each in classes))}
    unused = [key for key in chosen if usual_name(key) not in known and "fastener" not in key]
    if unused and not is_further:
        log.warning("%s lists classes that the model does not have: %s.", path, ", ".join(sorted(unused)))
    unknown = [n for n, role in classes if role == DEFECT and not (_look_up(chosen, n) or _preset_for_defect(n))]
    if unknown:
        log.warning("No severity is known for %s, so it is medium. Set it with --severity.", ", ".join(unknown))
    rules = {name: _look_up(chosen, name) or rule for name, rule in defaults.items()}
    for name in filter(is_joint, defaults):
        if jointed:
            rules[name] = Rule(NO_ALARM, rules[name].code, rules[name].threshold)
        elif defaults[name].can_alarm and not rules[name].can_alarm:
            remedy = "Delete that row, or give --jointed if the track has joints"
            log.warning("%s gives %s no alarm, so a clean break may raise none. %s.", path, name, remedy)
    return rules


def rule_for_review(label: str, rules: Mapping[str, Rule], models_rule: Rule) -> Rule:
    """Returns the rule for the class that a reviewer gave. An unknown class keeps at least the model's severity."""
    if is_joint(label):  # it is known now
        return Rule(NO_ALARM)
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
    serious = [rule._replace(code="", by_size=()) for rule in parts if rule and rule.severity in SERIOUS]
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
    by_size: Dict[str, List[SizeRule]] = {}
    for row in read_table(path, read_text(path), _COLUMNS, ("class", "severity")):
        name, severity = row.cells["class"], row.cells["severity"].lower()
        if severity not in SEVERITIES:
            raise row.error(f"the severity `{severity}` is not one of {', '.join(SEVERITIES)}")
        code = re.sub(r"^(\d+)\.0$", r"\1", row.cells.get("code", ""))  # as a spreadsheet may write 227
        if any(map(row.cells.get, _SIZES)):
            if row.cells.get("threshold"):
                raise row.error("it has both a size and a threshold. Give the threshold in a row with no size")
            length, width = (_least_size(row, column) for column in _SIZES)
            by_size.setdefault(usual_name(name), []).append(SizeRule(length, width, severity, code))
            continue
        rule = Rule(severity, code, _threshold(row) or (_look_up(presets, name) or Rule(severity)).threshold)
        if rules.setdefault(class_key(name), rule) != rule:
            raise row.error(f"the class `{name}` is listed again, differently. Keep one row")
    for name in by_size.keys() - set(map(usual_name, rules)):
        rules[name] = _look_up(presets, name) or Rule(_UNKNOWN_DEFECT)
    return {key: rule._replace(by_size=tuple(by_size.get(usual_name(key), ()))) for key, rule in rules.items()}


def _least_size(row: Row, column: str) -> float:
    text = re.sub(r"\s*mm$", "", row.cells.get(column, ""))
    size = row._replace(cells={column: text or "0"}).number(column)
    if size < 0 or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise row.error(f"the {column} `{text}` is negative or unclear. Write it like 1000 or 12.5")
    return size


def _threshold(row: Row) -> Optional[float]:
    text = row.cells.get("threshold", "")
    if not text:
        return None
    value = row._replace(cells={"threshold": text.rstrip("% ")}).number("threshold") / (100 if "%" in text else 1)
    if not 0 < value <= 1:
        raise row.error(f"the threshold `{text}` is not above 0 and at most 1. Write it like 0.6 or 60%")
    return value
