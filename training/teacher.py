"""Distillation: a larger model's probabilities, as what a smaller one learns."""

import hashlib
import logging
from collections.abc import Sequence

import numpy as np
import torch

from edge.model.manifest import Tiling, TrackClass
from engines.errors import RailedgeError
from engines.preprocess import InputSpec
from training.finetune import features_of
from training.heads import predictor
from training.photos import Photos
from training.run import Run

log = logging.getLogger(__name__)


class Teacher:
    """It sees each augmented tile exactly as its student does."""

    def __init__(self, run: Run, device: torch.device) -> None:
        self._run, self._device = run, device
        self.arch, self.size = run.arch, (run.input.width, run.input.height)
        self._head = predictor(run.head, run.vote, run.trunk.features)
        run.trunk.to(memory_format=torch.channels_last)

    def check(self, spec: InputSpec, tiling: Tiling, classes: Sequence[TrackClass]) -> None:
        run, names = self._run, [each.name for each in classes]
        own, own_names = run.input, [each.name for each in run.classes]
        if own_names != names:
            raise RailedgeError(
                f"The teacher knows {', '.join(own_names)}, but the data has {', '.join(names)}. "
                "Train it on the same classes."
            )
        if own[:3] != spec[:3] or run.tiling.mode != tiling.mode:
            taken, given = ("{}x{} {}".format(*each[:3]) for each in (own, spec))
            raise RailedgeError(
                f"The teacher takes {taken} with {run.tiling.mode} framing, and this model {given} with {tiling.mode}. "
                "Give both the same --size and --framing, and trunks that take the same colours."
            )

    def unlearned(self, held_out: Photos) -> Photos:
        """What the teacher was trained on would flatter its student."""
        learned, kept = held_out.split(self._run.evidence.digests)
        if learned.each:
            remedy = "Give both the same data and --seed"
            if not kept.each:
                raise RailedgeError(f"The teacher was trained on every held-out photo. {remedy}.")
            log.warning(
                "The teacher was trained on %d held-out photos, which go unscored. %s.", len(learned.each), remedy
            )
        return kept

    def identity(self) -> bytes:
        """So that a checkpoint is not resumed under another teacher."""
        evidence = self._run.evidence
        return hashlib.sha256(
            evidence.features.tobytes() + self._head.predict(evidence.features[:8]).tobytes()
        ).digest()

    def __call__(self, tiles: np.ndarray) -> np.ndarray:
        return self._head.predict(features_of(self._run.trunk, [tiles], self._run.input, self._device))
