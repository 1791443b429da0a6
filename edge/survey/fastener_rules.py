"""This module says how a survey reports the fastener task's findings: their classes and their severities."""

from typing import Any, Dict, Optional

from edge.core.classes import DEFECT, HEALTHY, TrackClass
from edge.core.fastenings import BAD, FASTENERS, FASTENING, IN_A_ROW, class_of
from edge.model.manifest import Manifest
from edge.survey.checkpoint import to_named
from edge.survey.mark import Mark
from edge.survey.severity import NO_ALARM, SEVERITIES, Rule, rules_for


def fastener_task(namer: Optional[Manifest] = None, severity: Optional[str] = None) -> Dict[str, Any]:
    """Returns the task as a survey stores it. `severity` is the path of the user's table."""
    names = [*BAD, *(name for name, role in (namer.classes if namer else ()) if role == DEFECT)]
    classes = [
        TrackClass(HEALTHY, HEALTHY),
        *(TrackClass(name, DEFECT) for name in dict.fromkeys(map(class_of, names))),
    ]
    name, version = (namer.name, namer.version) if namer else ("comparison", "1")
    return {
        "name": FASTENERS,
        "region": FASTENING,
        "model": {"name": name, "version": version, "classes": classes},
        "severity": {name: to_named(rule) for name, rule in rules_for(classes, severity, is_further=True).items()},
    }


def raised_in_a_row(rule: Rule, mark: Mark) -> Rule:
    """A rail that has lost its hold on neighbouring sleepers can move, so each of them is one step more severe."""
    if mark.task != FASTENERS or mark.reason != IN_A_ROW or rule.severity == NO_ALARM:
        return rule
    return rule._replace(severity=SEVERITIES[min(SEVERITIES.index(rule.severity) + 1, len(SEVERITIES) - 1)])
