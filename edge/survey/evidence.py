"""Sightings, added up in short cells along each rail. When a cell has left the view, its evidence is weighed."""

import math
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from edge.core import verdict
from edge.core.result import Result
from edge.core.verdict import LOW_CONFIDENCE, UNFAMILIAR
from edge.survey.mark import FINDING, GAP, UNCERTAIN, Mark, Place
from edge.survey.odometer import Reading
from edge.survey.severity import NO_ALARM, SERIOUS, Rule
from engines.picture import Picture, Rect

CELLS_PER_TILE = 4
SURE_ALONE = 0.8  # a serious class at this confidence stands in the middle of its tile, whatever other tiles say
_PATIENCE_S = 2.0  # at a standstill, no cell ever leaves the view
Key = Tuple[int, int]  # rail, cell


class _Sighting(NamedTuple):
    score: float
    place: Place
    picture: Picture
    turned: bool


class _Crop:
    """A tile's pixels, copied only if some cell keeps them."""

    def __init__(self, picture: Picture, rect: Rect, turned: bool) -> None:
        self._picture, self._rect, self.turned = picture, rect, turned
        self._copy: Optional[Picture] = None

    def __call__(self) -> Picture:
        self._copy = self._copy or self._picture.copy_of(self._rect)
        return self._copy


class _Cell:
    def __init__(self, place: Place, origin: Any) -> None:
        self.first = self.last = place
        self.origin = origin
        self.frames = 1
        self.weight = self.unfamiliar = self.flawed = 0.0
        self.sums: Dict[str, float] = {}
        self.best: Dict[str, _Sighting] = {}
        self.sure: Set[str] = set()
        self.flaw = ""

    def offer(self, name: str, score: float, place: Place, crop: _Crop) -> None:
        if name not in self.best or score > self.best[name].score:
            self.best[name] = _Sighting(score, place, crop(), crop.turned)


class Evidence:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = rules
        self._alarming = [name for name, rule in rules.items() if rule.severity != NO_ALARM]
        self._leg = 0
        self._cells: Dict[Key, _Cell] = {}

    def add(
        self, result: Result, reading: Reading, place: Place, origin: Any, only: Optional[Set[Key]] = None
    ) -> Iterator[Mark]:
        """Gives the marks that are now settled. `origin` is kept with each new cell; `only` limits the cells."""
        if reading.leg != self._leg:
            yield from self.settle_all()
            self._leg = reading.leg
        view, tiles, picture = result.view, iter(result.verdict.tiles), result.frame.picture
        assert picture is not None
        # On a rail that is familiar elsewhere in the frame, the strangest tile may well be the worst damage.
        is_rail = any(tile.label and tile.reason != UNFAMILIAR for tile in result.verdict.tiles)
        for rail in view.rails:
            edge = view.span(rail.tiles[0])[0]
            for _, tile in zip(rail.tiles, tiles):
                start, side = view.span(tile.rect)
                centre = (reading.position + (start - edge) / side + 0.5) * CELLS_PER_TILE
                crop = _Crop(picture, tile.rect, view.turned)
                doubt = sum(tile.probabilities.get(name, 0.0) for name in self._alarming)
                first = math.floor(centre + 0.5) - CELLS_PER_TILE // 2
                for index in range(first, first + CELLS_PER_TILE):
                    if only is None or (rail.number, index) in only:
                        # A tile says most about its middle.
                        weight = 1.05 - abs(index + 0.5 - centre) / (CELLS_PER_TILE / 2)
                        self._sight(self._cell((rail.number, index), place, origin), tile, weight, doubt, is_rail, crop)
        low = reading.position * CELLS_PER_TILE - 1
        high = (reading.position + result.view.tiles_long) * CELLS_PER_TILE
        for key, cell in sorted(self._cells.items()):
            waited = (place.time_s or 0.0) - (cell.first.time_s or 0.0)
            if (cell.last is not place and not low <= key[1] <= high) or waited >= _PATIENCE_S:
                yield from self._settle(key)

    def _cell(self, key: Key, place: Place, origin: Any) -> _Cell:
        cell = self._cells.get(key)
        if cell is None:
            cell = self._cells[key] = _Cell(place, origin)
        cell.frames += cell.last is not place
        cell.last = place
        return cell

    def _sight(
        self, cell: _Cell, tile: verdict.TileVerdict, weight: float, doubt: float, is_rail: bool, crop: _Crop
    ) -> None:
        if tile.outcome == verdict.UNUSABLE:
            cell.flaw, cell.flawed = tile.reason or "", cell.flawed + weight
            return
        if tile.reason == UNFAMILIAR:
            cell.unfamiliar += weight
            cell.offer(UNFAMILIAR, weight, cell.last, crop)
            if not is_rail:
                return
        cell.weight += weight
        for name, rule in self._rules.items():
            probability = tile.probabilities[name]
            cell.sums[name] = cell.sums.get(name, 0.0) + weight * probability
            if probability >= rule.threshold:
                cell.offer(name, probability, cell.last, crop)
                if probability >= SURE_ALONE and weight > 0.5 and rule.severity in SERIOUS:
                    cell.sure.add(name)
        if doubt >= 0.5 or tile.reason == LOW_CONFIDENCE:
            cell.offer(LOW_CONFIDENCE, doubt, cell.last, crop)
            cell.sums[LOW_CONFIDENCE] = cell.sums.get(LOW_CONFIDENCE, 0.0) + weight

    def unsettled(self) -> Dict[Key, Any]:
        """Each cell that is still open, with its origin."""
        return {key: cell.origin for key, cell in self._cells.items()}

    def settle_all(self) -> Iterator[Mark]:
        for key in sorted(self._cells):
            yield from self._settle(key)

    def _settle(self, key: Key) -> Iterator[Mark]:
        cell = self._cells.pop(key)
        for kind, what, confidence in self._weigh(cell):
            _, best, picture, turned = cell.best.get(what, (0, cell.first, None, False))
            start, end = key[1] / CELLS_PER_TILE, (key[1] + 1) / CELLS_PER_TILE
            places = cell.first, cell.last, best
            yield Mark(kind, what, key[0], self._leg, start, end, *places, confidence, cell.frames, picture, turned)

    def _weigh(self, cell: _Cell) -> Iterator[Tuple[str, str, float]]:
        """By the weighted mean, so that the speed, and with it the number of sightings, does not sway the result."""
        if not cell.weight:
            yield (UNCERTAIN, UNFAMILIAR, 0.0) if cell.unfamiliar else (GAP, cell.flaw, 0.0)
            return
        means = {name: total / cell.weight for name, total in cell.sums.items()}
        found = [
            name
            for name, rule in self._rules.items()
            if name in cell.sure or (name in cell.best and means[name] >= rule.threshold)
        ]
        for name in found:
            yield FINDING, name, means[name]
        if not any(name in self._alarming for name in found):
            if cell.unfamiliar > cell.weight / 2:
                yield UNCERTAIN, UNFAMILIAR, 0.0
            elif cell.flawed > cell.weight:  # the few tiles that passed may have passed narrowly
                yield UNCERTAIN, cell.flaw, 0.0
            elif means.get(LOW_CONFIDENCE, 0.0) > 0.5:
                yield UNCERTAIN, LOW_CONFIDENCE, sum(means[name] for name in self._alarming)
