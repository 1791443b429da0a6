"""edge-train's two jobs: a whole training, and refitting a run's forest."""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from calibration.scores import Scores
from edge.commands.data_options import new_names
from edge.core.classes import TrackClass, with_roles
from edge.core.terminal import table
from edge.model.manifest import RAIL
from edge.tools.evaluation.text import score_table
from engines.errors import RailedgeError
from training.architectures import FOR_RAIL_TILES, FOR_WHOLE_PICTURES
from training.checkpoint import Checkpoint
from training.dataset import Dataset, check_enough
from training.evidence import Evidence
from training.finetune import features_of
from training.fit import feature_rows, final_head, outsider_features, tune
from training.framing import choose_tiling, describe_tiling
from training.heads import fit_forest, predict
from training.photos import Photos, batched
from training.plan import Plan
from training.recipes import FOREST
from training.run import Run
from training.team import Team
from training.trunks import gflop, input_spec

_ENOUGH_TO_TELL = 10
_REFIT_ROWS, _MOST_COPIES = 2000, 32  # a few corrections must still outweigh their neighbours


class Job:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._team = arguments, Team(arguments.device)
        self.dataset = Dataset(arguments.data, new_names(arguments), arguments.every)
        self._sources = [Path(data).resolve().name for data in arguments.data]
        self.checkpoint: Checkpoint | None = None

    def train(self) -> Run | None:
        """None for all but the leader of a team."""
        arguments, dataset, team = self._arguments, self.dataset, self._team
        tiling, roles = choose_tiling(dataset.preview(), arguments.framing), dict(arguments.role)
        classes = with_roles(dataset.class_names(tiling, roles=roles), roles)
        arch = arguments.arch or (FOR_RAIL_TILES if tiling.mode == RAIL else FOR_WHOLE_PICTURES)
        spec = input_spec(arch, arguments.size, dataset.is_grey())
        chosen = {key: getattr(arguments, key) for key in ("epochs", "rate", "head", "vote", "frozen")}
        plan = Plan.of(arch, spec, arguments.preset, arguments.seed, not arguments.from_scratch, **chosen)
        plan = replace(plan, lengthwise=tiling.mode == RAIL)
        train, held_out = dataset.load(spec, tiling, classes, plan.seed)
        if team.rank == 0:
            _show(classes, train, held_out)
            print(f"{arch} at {spec.width}x{spec.height} {spec.channels}, with a {plan.head} head, on {team.device}")
            print(f"Framing: {describe_tiling(tiling)}. --framing changes it.")
        check_enough(classes, train.labels, held_out.labels)

        job = repr((plan, tiling, team.size)).encode() + train.digests.tobytes() + train.labels.tobytes()
        self.checkpoint = Checkpoint(arguments.out, hashlib.sha256(job).hexdigest())
        tuned = tune(train, held_out, plan, team, self.checkpoint)
        team.part()
        if team.rank:
            return None
        rows = feature_rows(tuned.trunk, train, plan, plan.recipe.forest_copies, team.device)
        about = {
            **{"data": ", ".join(self._sources), "training_photos": len(train), **plan.about()},
            **{"pretrained": tuned.trunk.pretrained, "gflop": gflop(tuned.trunk.cpu(), spec), "history": tuned.history},
        }
        head, evidence = final_head(tuned, rows, plan), Evidence.gather(train, held_out, rows)
        evidence = replace(evidence, outsider_features=outsider_features(tuned.trunk, train, plan, team.device))
        return self._scored(Run(arch, spec, tiling, classes, tuned.trunk, head, plan.vote, evidence, about))

    def refit(self, old: Run) -> Run:
        arguments, roles = self._arguments, {**dict(old.classes), **dict(self._arguments.role)}
        classes = with_roles(self.dataset.class_names(old.tiling, [name for name, _ in old.classes], roles), roles)
        plan = Plan.of(old.arch, old.input, seed=arguments.seed, head=FOREST, vote=arguments.vote or old.vote)
        train, held_out = self.dataset.load(old.input, old.tiling, classes, plan.seed)
        # A photo that the trunk has learned cannot be held out now.
        learned, held_out = held_out.split(old.evidence.digests)
        train = Photos(train.each + learned.each, train.shelf)
        _show(classes, train, held_out)
        if not len(train):
            raise RailedgeError("There is no readable photo to add. Check the data.")
        copies = int(np.clip(_REFIT_ROWS // len(train), plan.recipe.forest_copies, _MOST_COPIES))
        rows = feature_rows(old.trunk, train, plan, copies, self._team.device)
        evidence = old.evidence.with_later(Evidence.gather(train, held_out, rows))
        check_enough(classes, evidence.labels, evidence.held_out_labels)
        added = len(train.split(old.evidence.digests)[1])
        about = {
            **old.about,
            **{"data": ", ".join(dict.fromkeys([old.about["data"], *self._sources])), "head": FOREST},
            "training_photos": old.about["training_photos"] + added,
        }
        forest = fit_forest(evidence.features, evidence.labels, plan.recipe, plan.seed)
        return self._scored(
            replace(old, classes=classes, head=forest, vote=plan.vote, evidence=evidence, about=about), old
        )

    def _scored(self, run: Run, old: Run | None = None) -> Run:
        tiles, truth, names = run.evidence.held_out_tiles, run.evidence.held_out_labels, [c.name for c in run.classes]
        features = features_of(run.trunk, batched(tiles), run.input, self._team.device)
        called = predict(run.head, run.vote, features).argmax(axis=1)
        if len(set(called)) == 1 < len(set(truth)) and len(truth) >= _ENOUGH_TO_TELL:
            if self.checkpoint:
                self.checkpoint.remove()
            raise RailedgeError(
                f"Training collapsed: every held-out photo is called {names[called[0]]}. "
                "Check the labels, or try more --epochs or another --rate."
            )
        scores: dict[str, Any] = Scores.of(truth, called, len(names)).report(names)
        print(f"\nOn the held-out photos, at {run.about['gflop']:.2f} GFLOP a tile:\n{score_table(scores)}")
        if old:
            before = Scores.of(truth, predict(old.head, old.vote, features).argmax(axis=1), len(names))
            print(f"The old model on the same photos: accuracy {before.accuracy:.3f}, macro-F1 {before.macro_f1:.3f}")
        run.trunk.to(torch.device("cpu"))
        return replace(run, about={**run.about, "scores": scores})


def _show(classes: Sequence[TrackClass], train: Photos, held_out: Photos) -> None:
    counts = [[*each, (train.labels == i).sum(), (held_out.labels == i).sum()] for i, each in enumerate(classes)]
    print(table([["class", "role", "train", "held out"], *counts]))
