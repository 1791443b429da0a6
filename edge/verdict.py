"""From a tile's features to what is said about it, and about its frame."""

import math
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from calibration.confidence import tempered
from edge.forest.predictors import Head
from edge.model.bundle import Bundle
from edge.model.manifest import DEFECT, HARMLESS
from engines.base import Extraction
from engines.picture import Rect

HEALTHY, UNUSABLE, UNCERTAIN, FINDING = OUTCOMES = ("healthy", "unusable", "uncertain", "finding")  # ever more serious
UNFAMILIAR, LOW_CONFIDENCE = "unfamiliar", "low confidence"  # why a tile is uncertain


class TileVerdict(NamedTuple):
    rect: Rect
    outcome: str
    label: Optional[str]  # None when the tile is unusable
    confidence: float
    probabilities: Dict[str, float]
    reason: Optional[str] = None  # why it is uncertain or unusable

    def to_json(self) -> Dict[str, Any]:
        x, y, width, height = self.rect
        return {
            "x": x,
            "y": y,
            "width": width,
            "height": height,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "outcome": self.outcome,
            "reason": self.reason,
            "probabilities": {name: round(value, 4) for name, value in self.probabilities.items()},
        }


class Verdict(NamedTuple):
    """A frame's verdict is that of its most serious tile."""

    outcome: str
    label: Optional[str]
    confidence: float
    reason: Optional[str]
    tiles: Tuple[TileVerdict, ...] = ()

    @classmethod
    def unusable(cls, reason: str) -> "Verdict":
        return cls(UNUSABLE, None, 0.0, reason)

    def spoiled(self, reason: str) -> "Verdict":
        """Of a picture that may not be what the camera saw. A defect in it is still told."""
        tiles = tuple(
            t if t.outcome == FINDING else TileVerdict(t.rect, UNUSABLE, None, 0.0, {}, reason) for t in self.tiles
        )
        return (self if self.outcome == FINDING else self.unusable(reason))._replace(tiles=tiles)


class Judge:
    def __init__(self, bundle: Bundle, head: Head) -> None:
        self._head, self._temperature = head, bundle.manifest.temperature
        self._novelty = bundle.novelty
        self._thresholds = bundle.manifest.thresholds
        self._names = bundle.manifest.class_names
        self._defects = [each.name for each in bundle.manifest.classes if each.role == DEFECT]
        self._harmless = {each.name for each in bundle.manifest.classes if each.role == HARMLESS}

    def tiles(self, rects: Sequence[Rect], extraction: Extraction) -> List[TileVerdict]:
        with np.errstate(invalid="ignore", over="ignore"):
            probabilities = tempered(self._head.predict(extraction.features), self._temperature).tolist()
            beyond = self._novelty.is_outsider(extraction.features) * (self._thresholds.novelty + 1)
            novelty = (self._novelty.distance(extraction.features) + beyond).tolist()
        return list(map(self._tile, rects, self._thresholds.quality.flaws(extraction.tiles), probabilities, novelty))

    def verdict(self, tiles: Sequence[TileVerdict]) -> Verdict:
        worst = tiles[0] if len(tiles) == 1 else max(tiles, key=self._seriousness)
        return Verdict(worst.outcome, worst.label, worst.confidence, worst.reason, tuple(tiles))

    def _tile(self, rect: Rect, flaw: Optional[str], row: Sequence[float], novelty: float) -> TileVerdict:
        flaw = flaw if math.isfinite(novelty) else "features not finite"
        if flaw:
            return TileVerdict(rect, UNUSABLE, None, 0.0, {}, flaw)
        probabilities = dict(zip(self._names, row))
        confidence = max(row)
        label = self._names[row.index(confidence)]
        alarm = self._thresholds.alarm
        if alarm is not None:
            worst = max(self._defects, key=probabilities.__getitem__, default=label)
            label, confidence = (worst, probabilities[worst]) if probabilities[worst] >= alarm else (label, confidence)
        is_defect = label in self._defects
        least = alarm if is_defect and alarm is not None else self._thresholds.confidence
        # Several defect classes can outweigh `healthy` together while each loses to it alone.
        outweighed = not is_defect and sum(map(probabilities.__getitem__, self._defects)) >= 0.5
        if novelty > self._thresholds.novelty:
            return TileVerdict(rect, UNCERTAIN, label, confidence, probabilities, UNFAMILIAR)
        if outweighed or confidence < least:
            return TileVerdict(rect, UNCERTAIN, label, confidence, probabilities, LOW_CONFIDENCE)
        return TileVerdict(rect, FINDING if is_defect else HEALTHY, label, confidence, probabilities)

    def _seriousness(self, tile: TileVerdict) -> Tuple[int, bool, bool, float]:
        return OUTCOMES.index(tile.outcome), tile.label in self._defects, tile.label in self._harmless, tile.confidence
