"""This module reads from a survey's `meta` which tasks it had, each with its model and its rules."""

from typing import Any, Dict, NamedTuple, Tuple

from edge.core.classes import TrackClass
from edge.core.fastenings import FASTENERS
from edge.core.tiling import RAIL, WHOLE
from edge.survey.fastener_rules import fastener_task
from edge.survey.mark import MAIN_TASK
from edge.survey.severity import NO_ALARM, Rule


class StoredTask(NamedTuple):
    """This is a task as a survey describes it."""

    name: str
    region: str
    model: str  # its name and its version
    classes: Tuple[TrackClass, ...]
    rules: Dict[str, Rule]  # for every class


def stored_tasks(meta: Dict[str, Any]) -> Dict[str, StoredTask]:
    """Returns the tasks under the keys that their marks have. The first task's is MAIN_TASK, whatever it judges."""
    region = WHOLE if meta["tile_from_rail_m"] is None else RAIL
    first = _task({**meta, "name": region, "region": region})
    return {MAIN_TASK: first, **{each["name"]: _task(each) for each in meta.get("tasks") or ()}}


def stored_fastener_task(meta: Dict[str, Any]) -> StoredTask:
    """It is apart from the others, since it counts fastenings and covers no length of track."""
    return _task(meta.get(FASTENERS) or fastener_task())


def _task(stored: Dict[str, Any]) -> StoredTask:
    model = stored["model"]
    classes = tuple(TrackClass(*each) for each in model["classes"])
    rules = {name: Rule(NO_ALARM) for name, _ in classes}
    rules.update({name: Rule.from_json(rule) for name, rule in stored["severity"].items()})
    return StoredTask(stored["name"], stored["region"], f"{model['name']} {model['version']}", classes, rules)
