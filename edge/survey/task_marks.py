"""This module turns a further task's verdicts into marks, along the legs that the rails' motion gives."""

import math
from typing import AbstractSet, Any, Dict, Iterable, Iterator, List, Mapping, Optional, Tuple

from edge.core import verdict
from edge.core.result import Result, TaskVerdict
from edge.core.verdict import TileVerdict
from edge.core.view import Rail
from edge.survey.evidence import CellKey, EvidenceGrid
from edge.survey.mark import ALL_RAILS, FINDING, FramePosition, Mark
from edge.survey.odometer import OdometerReading
from edge.survey.severity import USUAL_THRESHOLD, Rule
from edge.survey.whole_frame import Cutout


class TaskMarks:
    """Weighs one task's evidence as that of the rail heads is weighed. Give it every frame of one stream, in order.

    The task's view spans the same track as the first task's, in `tiles_long` tiles of its own.
    """

    def __init__(self, name: str, rules: Mapping[str, Rule]) -> None:
        self.name, self._rules = name, rules
        self._evidence = EvidenceGrid(rules)
        self._previous: Optional[FramePosition] = None
        self._found_before: AbstractSet[str] = set()

    def add(
        self,
        result: Result,
        reading: Optional[OdometerReading],
        position: FramePosition,
        origin: Any,
        only: Optional[AbstractSet[CellKey]] = None,
    ) -> List[Mark]:
        """Returns the marks that are now settled. `origin` is kept with each new cell, and `only` limits the cells."""
        own = next(each for each in result.other_tasks if each.task == self.name)
        marks: List[Mark] = []
        if reading:
            self._found_before = set()
            marks += self._evidence.add(_in_rail_tiles(result, own), reading, position, origin, only)
        else:
            marks += self._off_the_rail(result, own, position)
        self._previous = position
        if result.frame.error or position.time_s is None or (not reading and self._evidence.is_stale(position)):
            marks += self._evidence.settle_all()
        return self._named(marks)

    def finish(self, will_resume: bool) -> List[Mark]:
        return self._named(self._evidence.certain_findings() if will_resume else self._evidence.settle_all())

    def unsettled(self) -> Dict[CellKey, Any]:
        """Returns each cell that is still open, with its origin."""
        return self._evidence.unsettled()

    def origins(self) -> List[Any]:
        """Returns the origin of each cell and each outlined mark that is still open."""
        return [*self.unsettled().values(), *self._evidence.defects.origins()]

    def _off_the_rail(self, result: Result, own: TaskVerdict, position: FramePosition) -> List[Mark]:
        """With no rail there is no motion to go by, so the same class in neighbouring frames is one finding."""
        picture, previous = result.frame.picture, self._previous
        tiles = sorted(filter(self._is_finding, own.verdict.tiles), key=lambda tile: tile.confidence)
        best = {tile.label or "": tile for tile in tiles}
        before = self._found_before if previous and previous.source == position.source else set()
        self._found_before = set(best)
        return [
            Mark(
                kind=FINDING,
                label=label,
                first=previous if previous and label in before else position,
                last=position,
                best=position,
                confidence=tile.confidence,
                frames=1 + (label in before),
                picture=picture and Cutout(picture, tile.patch),
            )
            for label, tile in best.items()
        ]

    def _is_finding(self, tile: TileVerdict) -> bool:
        rule = self._rules.get(tile.label or "")
        if rule is None or tile.outcome != verdict.FINDING:
            return False
        return rule.threshold <= USUAL_THRESHOLD or tile.confidence >= rule.threshold

    def _named(self, marks: Iterable[Mark]) -> List[Mark]:
        return [mark._replace(task=self.name) for mark in marks]


def _in_rail_tiles(result: Result, own: TaskVerdict) -> Result:
    """Returns the result as if the task's regions were the first task's tiles, in which the odometer counts."""
    if own.view is result.view:
        return result._replace(verdict=own.verdict)
    length = result.view.tiles_long / own.view.tiles_long
    verdicts = iter(own.verdict.tiles)
    rails: List[Rail] = []
    tiles: List[TileVerdict] = []
    for rail in () if own.view.problem else own.view.rails:
        parts = [part for start, tile in zip(rail.starts, verdicts) for part in _parts(start * length, length, tile)]
        tiles += [tile for _, tile in parts]
        rails.append(
            rail._replace(
                number=rail.number if own.view.along_rail else ALL_RAILS,
                starts=tuple(start for start, _ in parts),
                tiles=tuple(tile.patch for _, tile in parts),
            )
        )
    seen = own.verdict._replace(tiles=tuple(tiles), defects=None)
    return result._replace(verdict=seen, view=result.view._replace(rails=tuple(rails)), shadows=())


def _parts(start: float, length: float, tile: TileVerdict) -> Iterator[Tuple[float, TileVerdict]]:
    """Yields the starts of as many of the first task's tiles as cover the region."""
    count = max(1, math.ceil(length - 1e-3))
    for number in range(count):
        yield start + (length - 1) * (number / (count - 1) if count > 1 else 0.5), tile
