"""Sightings are added up in short cells along each rail. When a cell has left the view, its evidence is weighed.

If the bundle outlines marks, those make the findings. The cells then say which rail was judged, and make a finding only
of a tile that alarms with no mark in it.
"""

import collections
import math
from typing import AbstractSet, Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from edge.core import verdict
from edge.core.classes import is_joint
from edge.core.result import Result
from edge.core.verdict import LOW_CONFIDENCE, UNFAMILIAR
from edge.core.view import TILE_PARTS
from edge.survey.following import DefectFollower, NamedPlace
from edge.survey.mark import FINDING, GAP, JUDGED, PARTLY_JUDGED, UNCERTAIN, Extent, FramePosition, Mark
from edge.survey.odometer import OdometerReading
from edge.survey.severity import CRITICAL, Rule
from edge.survey.weighing import has_waited, is_any_stale, is_sure_alone, likely_classes
from edge.survey.whole_frame import Cutout

CELLS_PER_TILE = TILE_PARTS
_DARK = "dark"
_NO_SHADOW = [False] * CELLS_PER_TILE
CellKey = Tuple[int, int]  # rail, cell


class _Sighting(NamedTuple):
    score: float
    position: FramePosition
    picture: Cutout


class _Conclusion(NamedTuple):
    kind: str
    label: str = ""
    reason: str = ""
    confidence: float = 0.0


class _Cell:
    def __init__(self, position: FramePosition, origin: Any) -> None:
        self.first = self.last = position
        self.origin = origin
        self.frames = 1
        self.weight = self.unfamiliar = self.flawed = self.alarmed = self.outlined = 0.0
        self.dark_joint = 0.0  # the part of `weight` in which a hard shadow was called a joint
        self.sums: Dict[str, float] = {}
        self.best: Dict[str, _Sighting] = {}
        self.sure: Set[str] = set()
        self.flaw = ""
        self.not_looked_for: Optional[Tuple[str, ...]] = None  # by any frame that judged it

    def note_skipped(self, classes: Tuple[str, ...]) -> None:
        before = self.not_looked_for
        self.not_looked_for = classes if before is None else tuple(name for name in before if name in classes)

    def offer(self, name: str, score: float, position: FramePosition, crop: Cutout) -> None:
        if name not in self.best or score > self.best[name].score:
            self.best[name] = _Sighting(score, position, crop)


def _alarms_alone(tile: verdict.TileVerdict, rail: int, start: float, defects: Sequence[verdict.Defect]) -> bool:
    """Tells whether a tile is a finding although no mark in it is."""
    return tile.outcome == verdict.FINDING and not any(
        each.outcome == verdict.FINDING and each.rail == rail and each.along[0] <= start + 1 and start <= each.along[1]
        for each in defects
    )


class EvidenceGrid:
    """Adds up what the tiles say of each cell. Give it the frames of one stream that show track, in order."""

    def __init__(self, rules: Mapping[str, Rule], named: Iterable[NamedPlace] = ()) -> None:
        self._rules, self.defects = rules, DefectFollower(rules, named)
        self._alarming = [name for name, rule in rules.items() if rule.can_alarm]
        self._leg, self._has_moved = 0, False
        self._cells: Dict[CellKey, _Cell] = {}

    def add(
        self,
        result: Result,
        reading: OdometerReading,
        position: FramePosition,
        origin: Any,
        only: Optional[AbstractSet[CellKey]] = None,
    ) -> Iterator[Mark]:
        """Yields the marks that are now settled. `origin` is kept with each new cell; `only` limits the cells."""
        yield from self.defects.add(result, reading, position, origin, is_replay=only is not None)
        if reading.leg != self._leg:
            yield from self._settle(self._cells)
            self._leg, self._has_moved = reading.leg, False
        self._has_moved |= reading.moved is not None
        view, tiles, picture = result.view, iter(result.verdict.tiles), result.frame.picture
        assert picture is not None
        # On a rail that is familiar elsewhere in the frame, the strangest tile may well be the worst damage.
        is_rail = any(tile.label and tile.reason != UNFAMILIAR for tile in result.verdict.tiles)
        shadows, defects, skipped = iter(result.shadows), result.verdict.defects, result.verdict.not_looked_for
        for rail in view.rails:
            for start, tile in zip(rail.starts, tiles):
                shadow = next(shadows, _NO_SHADOW)
                centre = (reading.position + start + 0.5) * CELLS_PER_TILE
                crop = Cutout(picture, tile.patch)
                names_itself = defects is None or _alarms_alone(tile, rail.number, start, defects)
                is_plain = not names_itself and tile.outcome == verdict.HEALTHY and not any(shadow)
                doubt = 0.0 if is_plain else sum(tile.probabilities.get(name, 0.0) for name in self._alarming)
                first = math.floor(centre + 0.5) - CELLS_PER_TILE // 2
                for index in range(first, first + CELLS_PER_TILE):
                    if only is None or (rail.number, index) in only:
                        # A tile says most about its middle.
                        weight = 1.05 - abs(index + 0.5 - centre) / (CELLS_PER_TILE / 2)
                        cell = self._cell((rail.number, index), position, origin)
                        if is_plain and cell.not_looked_for == skipped:  # as nearly all are
                            cell.weight += weight
                        # An outlined mark is followed elsewhere, so its alarm stands whatever its cells say.
                        elif shadow[index - first] and not (names_itself and tile.outcome == verdict.FINDING):
                            cell.flaw, cell.flawed = _DARK, cell.flawed + weight
                        elif self._sight(cell, tile, weight, is_rail, crop):
                            if shadow[index - first] and is_joint(tile.label or ""):
                                cell.dark_joint += weight
                            if cell.not_looked_for != skipped:
                                cell.note_skipped(skipped)
                            if names_itself:
                                self._add_classes(cell, tile, weight, crop)
                            elif tile.outcome == verdict.FINDING:
                                cell.outlined += weight
                            if (names_itself and doubt >= 0.5) or tile.reason == LOW_CONFIDENCE:
                                cell.offer(LOW_CONFIDENCE, doubt, cell.last, crop)
                                cell.sums[LOW_CONFIDENCE] = cell.sums.get(LOW_CONFIDENCE, 0.0) + weight
        low = reading.position * CELLS_PER_TILE - 1
        high = (reading.position + result.view.tiles_long) * CELLS_PER_TILE
        yield from self._settle(
            key
            for key, cell in self._cells.items()
            if (cell.last is not position and not low <= key[1] <= high) or has_waited(cell.first, position)
        )

    def _cell(self, key: CellKey, position: FramePosition, origin: Any) -> _Cell:
        cell = self._cells.get(key)
        if cell is None:
            cell = self._cells[key] = _Cell(position, origin)
        cell.frames += cell.last is not position
        cell.last = position
        return cell

    def _sight(self, cell: _Cell, tile: verdict.TileVerdict, weight: float, is_rail: bool, crop: Cutout) -> bool:
        """Returns whether the tile has judged the cell."""
        if tile.outcome == verdict.UNUSABLE:
            cell.flaw, cell.flawed = tile.reason or "", cell.flawed + weight
            return False
        if tile.reason == UNFAMILIAR:
            cell.unfamiliar += weight
            cell.offer(UNFAMILIAR, weight, cell.last, crop)
            if not is_rail:
                return False
        cell.weight += weight
        return True

    def _add_classes(self, cell: _Cell, tile: verdict.TileVerdict, weight: float, crop: Cutout) -> None:
        if tile.outcome == verdict.FINDING and tile.label in self._alarming:
            cell.alarmed += weight
            cell.offer(tile.label or "", tile.confidence, cell.last, crop)
        for name, rule in self._rules.items():
            probability = tile.confidence if name == tile.label else tile.probabilities.get(name, 0.0)
            cell.sums[name] = cell.sums.get(name, 0.0) + weight * probability
            if probability >= rule.threshold:
                cell.offer(name, probability, cell.last, crop)
                if is_sure_alone(rule, probability) and weight > 0.5:
                    cell.sure.add(name)

    def unsettled(self) -> Dict[CellKey, Any]:
        """Returns each cell that is still open, with its origin."""
        return {key: cell.origin for key, cell in self._cells.items()}

    def is_stale(self, now: FramePosition) -> bool:
        return is_any_stale((cell.first for cell in self._cells.values()), now) or self.defects.is_stale(now)

    def settle_all(self) -> Iterator[Mark]:
        yield from self.defects.settle_all()
        yield from self._settle(self._cells)

    def certain_findings(self) -> Iterator[Mark]:
        """Yields the findings in the open cells that no later frame can take back. The cells stay open."""
        yield from self.defects.certain_findings()
        for key, cell in sorted(self._cells.items()):
            yield from (self._mark(key, cell, each) for each in self._weigh(cell) if each.label in cell.sure)

    def _settle(self, keys: Iterable[CellKey]) -> Iterator[Mark]:
        judged: List[Tuple[CellKey, _Cell]] = []  # a run of neighbours, which makes one mark
        for key in sorted(keys):
            cell = self._cells.pop(key)
            conclusions = list(self._weigh(cell))
            yield from (self._mark(key, cell, conclusion) for conclusion in conclusions)
            is_judged = all(each.kind == FINDING for each in conclusions)
            if is_judged and cell.not_looked_for and (self._has_moved or cell.first.time_s is None):
                reason = f"not looked for: {', '.join(cell.not_looked_for)}"
                yield self._mark(
                    key, cell, _Conclusion(PARTLY_JUDGED, "\n".join(cell.not_looked_for), reason)
                )._replace(picture=None)
            if is_judged and self._has_moved:
                if judged and judged[-1][0] != (key[0], key[1] - 1):
                    yield self._judged_mark(judged)
                    judged = []
                judged.append((key, cell))
        if judged:
            yield self._judged_mark(judged)

    def _mark(self, key: CellKey, cell: _Cell, conclusion: _Conclusion) -> Mark:
        best = cell.best.get(conclusion.label or conclusion.reason)
        return Mark(
            rail=key[0],
            extent=self._extent(key, key),
            first=cell.first,
            last=cell.last,
            best=best.position if best else cell.first,
            frames=cell.frames,
            picture=best.picture if best else None,
            **conclusion._asdict(),
        )

    def _judged_mark(self, run: List[Tuple[CellKey, _Cell]]) -> Mark:
        first = min((cell.first for _, cell in run), key=lambda each: each.sequence)
        last = max((cell.last for _, cell in run), key=lambda each: each.sequence)
        extent = self._extent(run[0][0], run[-1][0])
        return Mark(kind=JUDGED, rail=run[0][0][0], extent=extent, first=first, last=last, best=first)

    def _extent(self, first: CellKey, last: CellKey) -> Extent:
        return Extent(self._leg, first[1] / CELLS_PER_TILE, (last[1] + 1) / CELLS_PER_TILE)

    def _weigh(self, cell: _Cell) -> Iterator[_Conclusion]:
        """It goes by the weighted mean, so that the speed, and with it the number of sightings, has no sway."""
        if not cell.weight:
            yield _Conclusion(UNCERTAIN, reason=UNFAMILIAR) if cell.unfamiliar else _Conclusion(GAP, reason=cell.flaw)
            return
        if not (cell.sums or cell.best or cell.flawed or cell.unfamiliar or cell.alarmed or cell.dark_joint):
            return
        means = collections.defaultdict(float, {name: total / cell.weight for name, total in cell.sums.items()})
        sure, most_alarmed = cell.sure, cell.alarmed > cell.weight / 2
        if cell.outlined > cell.alarmed:  # it is the mark that most frames outlined
            sure = {name for name in sure if self._rules[name].severity == CRITICAL}
        found = likely_classes(self._rules, means, cell.best, sure, most_alarmed)
        is_alarm = any(name in self._alarming for name in found)
        for name in found:
            yield _Conclusion(FINDING, label=name, confidence=means[name])
        dark = cell.dark_joint + (cell.flawed if cell.flaw == _DARK else 0.0)
        if dark > cell.weight - cell.dark_joint and (cell.dark_joint or (is_alarm and all(map(is_joint, found)))):
            yield _Conclusion(GAP, reason=_DARK)  # the alarm stands, since it may be a break, but no rail was seen
            return
        if is_alarm:
            return
        if cell.unfamiliar > cell.weight / 2:
            yield _Conclusion(UNCERTAIN, reason=UNFAMILIAR)
        elif cell.flawed > cell.weight:  # the few tiles that passed may have passed narrowly
            yield _Conclusion(UNCERTAIN, reason=cell.flaw)
        elif most_alarmed or means.get(LOW_CONFIDENCE, 0.0) > 0.5:
            yield _Conclusion(UNCERTAIN, reason=LOW_CONFIDENCE, confidence=sum(means[name] for name in self._alarming))
