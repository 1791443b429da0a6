"""This module turns a tile's features into its verdict, and the tiles' verdicts into their frame's."""

import math
from typing import Iterator, List, Optional, Sequence, Tuple

import numpy as np

from calibration.confidence import temperature_scaled
from edge.core.classes import DEFECT, HARMLESS
from edge.core.tiling import RAIL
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
from edge.core.view import View
from edge.model.bundle import Bundle
from edge.model.heads.base import Head
from edge.model.heat import HeatMaps, overlaid
from edge.model.quality import BLUR, NOT_FINITE, is_sharp_beside
from engines.base import Cut, Engine, Extraction
from engines.patch import Patch, as_patch
from engines.picture import Picture
from engines.preprocess import cut_tiles, tile_picture


class TileJudge:
    """A tile judge applies a bundle's head and thresholds to each tile alone. Threads may share it."""

    def __init__(self, bundle: Bundle, head: Head) -> None:
        self._head, self._temperature = head, bundle.manifest.temperature
        self._manifest, self.narrowest = bundle.manifest, bundle.manifest.input.width
        self._heat_maps: Optional[HeatMaps] = None
        self._is_of_rail = bundle.manifest.tiling.mode == RAIL
        self._novelty = bundle.novelty
        self._thresholds = bundle.manifest.thresholds
        self._names = bundle.manifest.class_names
        self._defects = [each.name for each in bundle.manifest.classes if each.role == DEFECT]
        self._harmless = {each.name for each in bundle.manifest.classes if each.role == HARMLESS}

    def cuts(self, picture: Picture, view: View) -> List[Cut]:
        return [Cut(picture, view.patches)]

    def verdicts(self, views: Sequence[Tuple[Picture, View]], extraction: Extraction) -> List[Verdict]:
        """Return a verdict for each view, given what was extracted from all their cuts."""
        cuts = [Cut(picture, view.patches) for picture, view in views]
        tiles = iter(self._tile_verdicts(cuts, extraction))
        return [self._verdict([next(tiles) for _ in cut.regions]) for cut in cuts]

    def tiles(self, views: Sequence[Tuple[Picture, View]], extraction: Extraction) -> Iterator[np.ndarray]:
        """Yield the pixels of each view's tiles, as the trunk saw them."""
        first = 0
        for _, view in views:
            count = len(view.patches)
            yield extraction.tiles[first : first + count]
            first += count

    def heat_map(self, engine: Engine, tile: Picture, label: str) -> Optional[Picture]:
        """Return the tile, coloured where it speaks for `label`, or None if the trunk has no feature map."""
        manifest = self._manifest
        small = tile_picture(cut_tiles(tile, [tile.whole], manifest.input)[0], manifest.input)
        # A trunk's strides shift its map by up to half a cell. Turned round, the shift is the other way.
        plain, inverted = (engine.feature_map(each) for each in (small, small.turned(2)))
        if plain is None or inverted is None or plain.ndim != 3 or len(plain) != manifest.features:
            return None
        self._heat_maps = self._heat_maps or HeatMaps(manifest, self._novelty)
        return overlaid(tile, self._heat_maps.heat(plain + inverted[:, ::-1, ::-1], label))

    def _tile_verdicts(self, cuts: Sequence[Cut], extraction: Extraction) -> List[TileVerdict]:
        """Return a verdict for each tile that was extracted from the cuts."""
        with np.errstate(invalid="ignore", over="ignore"):
            probabilities = temperature_scaled(self._head.predict(extraction.features), self._temperature).tolist()
            beyond = self._novelty.is_out_of_distribution(extraction.features) * (self._thresholds.novelty + 1)
            novelty = (self._novelty.distance(extraction.features) + beyond).tolist()
        flaws = self._thresholds.quality.flaws(extraction.tiles)
        patches: List[Patch] = []
        for picture, regions in cuts:
            blurred = [index for index in range(len(patches), len(patches) + len(regions)) if flaws[index] == BLUR]
            patches += [as_patch(region) for region in regions]
            if (
                blurred
                and self._is_of_rail
                and is_sharp_beside(picture, patches[blurred[len(blurred) // 2]], patches[-len(regions) :])
            ):
                for index in blurred:  # it is smoother than any rail that the model knows
                    flaws[index], novelty[index] = None, novelty[index] + self._thresholds.novelty + 1
        return list(map(self._tile, patches, flaws, probabilities, novelty))

    def _verdict(self, tiles: Sequence[TileVerdict]) -> Verdict:
        worst = tiles[0] if len(tiles) == 1 else max(tiles, key=self._seriousness)
        return Verdict(worst.outcome, worst.label, worst.confidence, worst.reason, tuple(tiles))

    def _tile(self, patch: Patch, flaw: Optional[str], row: Sequence[float], novelty: float) -> TileVerdict:
        flaw = flaw if math.isfinite(novelty) else NOT_FINITE
        if flaw:
            return TileVerdict(patch, UNUSABLE, None, 0.0, {}, flaw)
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
            return TileVerdict(patch, UNCERTAIN, label, confidence, probabilities, UNFAMILIAR)
        if outweighed or confidence < least:
            return TileVerdict(patch, UNCERTAIN, label, confidence, probabilities, LOW_CONFIDENCE)
        return TileVerdict(patch, FINDING if is_defect else HEALTHY, label, confidence, probabilities)

    def _seriousness(self, tile: TileVerdict) -> Tuple[int, bool, bool, float]:
        return OUTCOMES.index(tile.outcome), tile.label in self._defects, tile.label in self._harmless, tile.confidence
