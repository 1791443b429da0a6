"""Sightings are added up in short cells along each rail. When a cell has left the view, its evidence is weighed."""

import math
from typing import AbstractSet, Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Set, Tuple

from edge.core import verdict
from edge.core.result import Result
from edge.core.verdict import LOW_CONFIDENCE, UNFAMILIAR
from edge.core.view import TILE_PARTS
from edge.survey.mark import FINDING, GAP, JUDGED, UNCERTAIN, Extent, FramePosition, Mark
from edge.survey.odometer import OdometerReading
from edge.survey.severity import NO_ALARM, SERIOUS, USUAL_THRESHOLD, Rule
from edge.survey.whole_frame import Cutout
from engines.patch import Patch
from engines.picture import Picture

CELLS_PER_TILE = TILE_PARTS
_DARK = "dark"
_NO_SHADOW = [False] * CELLS_PER_TILE
SURE_ALONE = 0.8  # a serious class at this confidence stands in the middle of its tile, whatever other tiles say
_PATIENCE_S = 2.0  # at a standstill, no cell ever leaves the view
CellKey = Tuple[int, int]  # rail, cell


class _Sighting(NamedTuple):
    score: float
    position: FramePosition
    picture: Picture


class _Conclusion(NamedTuple):
    kind: str
    label: str = ""
    reason: str = ""
    confidence: float = 0.0


class _Crop:
    """A crop straightens and copies a tile's pixels only if some cell keeps them."""

    def __init__(self, picture: Picture, patch: Patch) -> None:
        self._picture, self._patch = picture, patch
        self._copy: Optional[Picture] = None

    def __call__(self) -> Picture:
        self._copy = self._copy or Cutout.of(self._picture, self._patch)
        return self._copy


class _Cell:
    def __init__(self, position: FramePosition, origin: Any) -> None:
        self.first = self.last = position
        self.origin = origin
        self.frames = 1
        self.weight = self.unfamiliar = self.flawed = self.alarmed = 0.0
        self.sums: Dict[str, float] = {}
        self.best: Dict[str, _Sighting] = {}
        self.sure: Set[str] = set()
        self.flaw = ""

    def offer(self, name: str, score: float, position: FramePosition, crop: _Crop) -> None:
        if name not in self.best or score > self.best[name].score:
            self.best[name] = _Sighting(score, position, crop())


class EvidenceGrid:
    """Adds up what the tiles say of each cell. Give it the frames of one stream that show track, in order."""

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = rules
        self._alarming = [name for name, rule in rules.items() if rule.severity != NO_ALARM]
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
        if reading.leg != self._leg:
            yield from self.settle_all()
            self._leg, self._has_moved = reading.leg, False
        self._has_moved |= reading.moved is not None
        view, tiles, picture = result.view, iter(result.verdict.tiles), result.frame.picture
        assert picture is not None
        # On a rail that is familiar elsewhere in the frame, the strangest tile may well be the worst damage.
        is_rail = any(tile.label and tile.reason != UNFAMILIAR for tile in result.verdict.tiles)
        shadows = iter(result.shadows)
        for rail in view.rails:
            for start, tile in zip(rail.starts, tiles):
                shadow = next(shadows, _NO_SHADOW)
                centre = (reading.position + start + 0.5) * CELLS_PER_TILE
                crop = _Crop(picture, tile.patch)
                doubt = sum(tile.probabilities.get(name, 0.0) for name in self._alarming)
                first = math.floor(centre + 0.5) - CELLS_PER_TILE // 2
                for index in range(first, first + CELLS_PER_TILE):
                    if only is None or (rail.number, index) in only:
                        # A tile says most about its middle.
                        weight = 1.05 - abs(index + 0.5 - centre) / (CELLS_PER_TILE / 2)
                        cell = self._cell((rail.number, index), position, origin)
                        if shadow[index - first] and tile.outcome != verdict.FINDING:
                            cell.flaw, cell.flawed = _DARK, cell.flawed + weight
                        else:
                            self._sight(cell, tile, weight, doubt, is_rail, crop)
        low = reading.position * CELLS_PER_TILE - 1
        high = (reading.position + result.view.tiles_long) * CELLS_PER_TILE
        now_s = position.time_s or 0.0
        yield from self._settle(
            key
            for key, cell in self._cells.items()
            if (cell.last is not position and not low <= key[1] <= high)
            or now_s - (cell.first.time_s or 0.0) >= _PATIENCE_S
        )

    def _cell(self, key: CellKey, position: FramePosition, origin: Any) -> _Cell:
        cell = self._cells.get(key)
        if cell is None:
            cell = self._cells[key] = _Cell(position, origin)
        cell.frames += cell.last is not position
        cell.last = position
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
        if tile.outcome == verdict.FINDING and tile.label in self._alarming:
            cell.alarmed += weight
            cell.offer(tile.label or "", tile.confidence, cell.last, crop)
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

    def unsettled(self) -> Dict[CellKey, Any]:
        """Returns each cell that is still open, with its origin."""
        return {key: cell.origin for key, cell in self._cells.items()}

    def is_stale(self, now: FramePosition) -> bool:
        """Tells whether some cell has waited too long for a frame that shows track."""
        firsts = (cell.first for cell in self._cells.values())
        return any(now.source != each.source or (now.time_s or 0) - (each.time_s or 0) > _PATIENCE_S for each in firsts)

    def settle_all(self) -> Iterator[Mark]:
        return self._settle(self._cells)

    def certain_findings(self) -> Iterator[Mark]:
        """Yields the findings in the open cells that no later frame can take back. The cells stay open."""
        for key, cell in sorted(self._cells.items()):
            yield from (self._mark(key, cell, each) for each in self._weigh(cell) if each.label in cell.sure)

    def _settle(self, keys: Iterable[CellKey]) -> Iterator[Mark]:
        judged: List[Tuple[CellKey, _Cell]] = []  # a run of neighbours, which makes one mark
        for key in sorted(keys):
            cell = self._cells.pop(key)
            conclusions = list(self._weigh(cell))
            yield from (self._mark(key, cell, conclusion) for conclusion in conclusions)
            if self._has_moved and all(each.kind == FINDING for each in conclusions):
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
        means = {name: total / cell.weight for name, total in cell.sums.items()}
        found = [
            name
            for name, rule in self._rules.items()
            if name in cell.sure or (name in cell.best and means[name] >= rule.threshold)
        ]
        is_alarm, most_alarmed = any(name in self._alarming for name in found), cell.alarmed > cell.weight / 2
        if most_alarmed and not is_alarm:
            # Its frames were findings, though no one class is likely enough. Only a raised threshold holds that back.
            likeliest = max((name for name in self._alarming if name in cell.best), key=means.__getitem__)
            is_alarm = self._rules[likeliest].threshold <= USUAL_THRESHOLD
            found += [likeliest] if is_alarm else []
        for name in found:
            yield _Conclusion(FINDING, label=name, confidence=means[name])
        if is_alarm:
            return
        if cell.unfamiliar > cell.weight / 2:
            yield _Conclusion(UNCERTAIN, reason=UNFAMILIAR)
        elif cell.flawed > cell.weight:  # the few tiles that passed may have passed narrowly
            yield _Conclusion(UNCERTAIN, reason=cell.flaw)
        elif most_alarmed or means.get(LOW_CONFIDENCE, 0.0) > 0.5:
            yield _Conclusion(UNCERTAIN, reason=LOW_CONFIDENCE, confidence=sum(means[name] for name in self._alarming))
