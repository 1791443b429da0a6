"""This module decides from the forest's votes what a mark on a strip is, if it is anything."""

import math
from typing import Dict, NamedTuple, Optional, Sequence

from edge.core.classes import ANOMALY, DEFECT, FRACTURE, HEALTHY, is_joint, sound_class
from edge.core.verdict import FINDING, UNCERTAIN
from edge.model.manifest import Manifest
from edge.model.strip_map.layout import BAND, GAP, SUBCELLS, UNMARKED
from edge.model.strip_map.pooling import Blob

_DOUBTFUL = 0.9  # of the confidence that a finding needs
_ENOUGH_FOR_A_GAP = 0.5  # a missed break costs more than any false alarm
_NAMED = 0.35  # of a mark's votes, for one class; with fewer, no class fits
_SMALLEST_OBSTACLE = 5 * SUBCELLS**2  # subcells, which is about 14 mm by 14
_NARROWEST_JOINT = 4 * SUBCELLS  # subcells, which is a third of the strip
# A frame takes the label of its weightiest mark. Flaking often lies all around a squat, and then matters less.
_MOST_AREA, _WEIGHTS = 60, {GAP: 2.0, BAND: 0.55}


class Name(NamedTuple):
    label: str
    confidence: float
    outcome: str
    probabilities: Dict[str, float]
    weight: float = 0.0


class Namer:
    """A namer applies a bundle's classes and thresholds to votes."""

    def __init__(self, manifest: Manifest) -> None:
        self._names, self._sound = manifest.class_names, sound_class(manifest.classes)
        self._marks = [each.name for each in manifest.classes if each.role != HEALTHY]
        self._defects = {each.name for each in manifest.classes if each.role == DEFECT}
        self._least_pixels, self._thresholds = manifest.least_pixels, manifest.thresholds

    def not_looked_for(self, head_px: float) -> Sequence[str]:
        return [name for name in self._marks if head_px < self._least_pixels.get(name, 0) and name in self._defects]

    def of_tile(self, votes: Sequence[float], head_px: float) -> Name:
        """Name a tile on which no mark was outlined."""
        probabilities = dict(zip(self._names, votes))
        name = probabilities[self._sound] < 1 - _DOUBTFUL * self._thresholds.confidence and self._name(
            probabilities, UNMARKED, 1, False, head_px
        )
        return name or Name(self._sound, probabilities[self._sound], HEALTHY, probabilities)

    def of_mark(self, blob: Blob, votes: Sequence[float], distance: float, head_px: float) -> Optional[Name]:
        """`distance` is from the mark's features to those of the nearest class."""
        is_novel = distance > self._thresholds.novelty
        probabilities = dict(zip(self._names, votes))
        # A joint crosses the head. A narrow mark of that name would be silenced on jointed track.
        is_novel |= blob.inside.shape[1] < _NARROWEST_JOINT and is_joint(
            max(self._marks, key=probabilities.__getitem__)
        )
        return self._name(probabilities, blob.kind, int(blob.inside.sum()), is_novel, head_px)

    def _name(
        self, probabilities: Dict[str, float], kind: int, area: int, is_novel: bool, head_px: float
    ) -> Optional[Name]:
        marked, least = sum(map(probabilities.__getitem__, self._marks)), self._thresholds.confidence
        least = min(least, _ENOUGH_FOR_A_GAP) if kind == GAP else least
        if marked < _DOUBTFUL * least:
            return None
        label = max(self._marks, key=probabilities.__getitem__)
        harmful = sum(map(probabilities.__getitem__, self._defects))
        if label not in self._defects and harmful > marked / 2:  # several defects together outweigh it
            label = max(self._defects, key=probabilities.__getitem__)
        confidence = probabilities[label]
        is_unseen = head_px < self._least_pixels.get(label, 0)
        if is_unseen and (area < _SMALLEST_OBSTACLE or label not in self._defects):
            return None
        if kind != GAP and (is_unseen or is_novel or confidence < _NAMED * marked) and ANOMALY in self._defects:
            label, confidence = ANOMALY, marked
        outcome = HEALTHY if label not in self._defects else FINDING if marked >= least else UNCERTAIN
        weight = (
            math.inf if label == FRACTURE else confidence * math.sqrt(min(area, _MOST_AREA)) * _WEIGHTS.get(kind, 1)
        )
        return Name(label, confidence, outcome, probabilities, weight)
