"""This module turns a tile's features into its verdict, and the tiles' verdicts into their frame's."""

import math
from typing import List, Optional, Sequence, Tuple

import numpy as np

from calibration.confidence import temperature_scaled
from edge.core.classes import DEFECT, HARMLESS
from edge.core.verdict import (
    FINDING,
    HEALTHY,
    LOW_CONFIDENCE,
    OUTCOMES,
    UNCERTAIN,
    UNFAMILIAR,
    UNUSABLE,
    TileVerdict,
    Verdict,
)
from edge.model.bundle import Bundle
from edge.model.heads.base import Head
from engines.base import Extraction
from engines.picture import Rect


class Judge:
    """A judge applies a bundle's head and thresholds. It keeps nothing between calls, so threads may share it."""

    def __init__(self, bundle: Bundle, head: Head) -> None:
        self._head, self._temperature = head, bundle.manifest.temperature
        self._novelty = bundle.novelty
        self._thresholds = bundle.manifest.thresholds
        self._names = bundle.manifest.class_names
        self._defects = [each.name for each in bundle.manifest.classes if each.role == DEFECT]
        self._harmless = {each.name for each in bundle.manifest.classes if each.role == HARMLESS}

    def tiles(self, rects: Sequence[Rect], extraction: Extraction) -> List[TileVerdict]:
        with np.errstate(invalid="ignore", over="ignore"):
            probabilities = temperature_scaled(self._head.predict(extraction.features), self._temperature).tolist()
            beyond = self._novelty.is_out_of_distribution(extraction.features) * (self._thresholds.novelty + 1)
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
