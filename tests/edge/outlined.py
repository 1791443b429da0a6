"""Verdicts as a bundle that outlines marks gives them, made from the known marks of a rendered run, with its errors."""

import random
from typing import NamedTuple

import railedge
from edge.core.classes import DEFECT, HARMLESS, TrackClass
from edge.core.verdict import FINDING, HEALTHY, UNUSABLE, Defect, TileVerdict, Verdict
from edge.survey import sink
from edge.survey.severity import rules_for

MM_PER_PIXEL = 0.2
NAMES = ("damage", "scratch", "squat", "spalling", "flaking", "crack", "fracture", "joint", "anomaly", "dirt")
CLASSES = [TrackClass(name, HARMLESS if name == "dirt" else DEFECT) for name in NAMES]
_CONFUSED = ("damage", "scratch", "spalling", "flaking", "dirt")


class Truth(NamedTuple):
    """A mark on the rail, in millimetres from the start of the run and from the centre line."""

    label: str
    start: float
    length: float
    width: float = 20.0
    offset: float = 0.0


class Errors(NamedTuple):
    """The chance of each error, for each mark in each frame."""

    missed: float = 0.0
    misnamed: float = 0.0
    split: float = 0.0
    merged: float = 0.0
    jitter_mm: float = 0.0


USUAL_ERRORS = Errors(missed=0.15, misnamed=0.15, split=0.15, merged=0.15, jitter_mm=1.5)


def with_errors(marks, errors, chance):
    shown = []
    for mark in (each for each in marks if chance.random() >= errors.missed):
        start, end = (at + chance.gauss(0, errors.jitter_mm) for at in (mark.start, mark.start + mark.length))
        parts = [mark._replace(start=start, length=max(end - start, 1))]
        if chance.random() < errors.split:
            length = 0.45 * parts[0].length
            parts = [mark._replace(start=at, length=length) for at in (start, end - length)]
        elif shown and chance.random() < errors.merged and 0 < start - shown[-1].start - shown[-1].length < 30:
            before = shown.pop()
            larger = max(before, mark, key=lambda each: each.length)
            parts = [larger._replace(start=before.start, length=end - before.start)]
        for part in parts:
            shown.append(part._replace(label=chance.choice(_CONFUSED)) if chance.random() < errors.misnamed else part)
    return shown


def with_defects(result, top, marks, dark=False):
    """The result with the `marks` that lie in its view, whose first row is row `top` of the rail."""
    if not result.view.rails:
        return result
    rail, defects = result.view.rails[0], []
    first, origin = rail.tiles[0], rail.starts[0]
    for mark in marks:
        rows = (at / MM_PER_PIXEL - top for at in (mark.start, mark.start + mark.length))
        along = [min(max(origin + (row - first.y) / first.length, origin), rail.starts[-1] + 1) for row in rows]
        if along[1] > along[0]:
            across = [0.5 + (mark.offset + sign * mark.width / 2) / MM_PER_PIXEL / first.breadth for sign in (-1, 1)]
            defects.append(
                Defect(
                    label=mark.label,
                    confidence=0.75,
                    outcome=HEALTHY if mark.label == "dirt" else FINDING,
                    probabilities=_probabilities(mark.label),
                    rail=rail.number,
                    along=tuple(along),
                    across=tuple(across),
                    outline=tuple(first.part(across, [each - origin for each in along]).corners),
                    length_mm=(along[1] - along[0]) * first.length * MM_PER_PIXEL,
                    width_mm=mark.width,
                    offset_mm=mark.offset,
                )
            )
    tiles = tuple(_tile(patch, start, defects, dark) for patch, start in zip(rail.tiles, rail.starts))
    worst = max(tiles, key=lambda tile: tile.outcome == FINDING)
    return result._replace(verdict=Verdict(worst.outcome, worst.label, 0.75, worst.reason, tiles, tuple(defects)))


def _probabilities(label):
    return {name: 0.75 if name == label else 0.025 for name in (*NAMES, HEALTHY)}


def _tile(patch, start, defects, dark):
    if dark:
        return TileVerdict(patch, UNUSABLE, None, 0.0, {}, "dark")
    inside = [each for each in defects if each.along[0] < start + 1 and start < each.along[1]]
    worst = max(inside, key=lambda each: each.outcome == FINDING, default=None)
    label = worst.label if worst else HEALTHY
    return TileVerdict(patch, worst.outcome if worst else HEALTHY, label, 0.75, _probabilities(label))


def erring(marks, rows, errors, seed=0):
    """Returns a function that gives a frame's result its defects. A frame that is read again gets the same errors."""

    def change(result):
        number = result.frame.number
        return with_defects(result, rows[number], with_errors(marks, errors, random.Random(1000 * seed + number)))

    return change


def survey_with(monkeypatch, change, *arguments, **options):
    """A real survey, in which `change` is applied to each result on its way to the sink."""
    add_all = sink.SurveySink.add_all
    with monkeypatch.context() as patched:
        patched.setattr(sink.SurveySink, "add_all", lambda self, results: add_all(self, list(map(change, results))))
        patched.setattr(sink, "rules_for", lambda _, *rest: rules_for(CLASSES, *rest))
        patched.setattr(railedge.Inspector, "heat_map", lambda *_: None)  # the bundle may lack some of these classes
        return railedge.survey(*arguments, **options)
