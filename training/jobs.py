"""This module carries out edge-train's two jobs: a whole training, and refitting a run's forest."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from calibration.scores import Scores
from edge.core.classes import HEALTHY, TrackClass, with_roles
from edge.core.terminal import table
from edge.core.tiling import RAIL
from edge.model.heads import FOREST
from edge.tools.evaluation.text import score_table
from engines.errors import RailedgeError
from engines.preprocess import InputSpec
from training.architectures import FOR_RAIL_TILES, FOR_WHOLE_PICTURES
from training.budget import fitted_size, within_budget
from training.checkpoint import Checkpoint
from training.contact_sheet import CONTACT_SHEET, contact_sheet
from training.dataset import Dataset, check_enough
from training.finetune import features_of
from training.fit import feature_rows, fit_head, ood_features, tune
from training.framing import describe_tiling
from training.heads.base import TrainedHead
from training.heads.forest import fit_forest
from training.output import whole_folder
from training.photos import Photos, batched
from training.plan import TrainingPlan
from training.process_group import ProcessGroup
from training.retained import RetainedData
from training.run import RUN_FILE, Run
from training.settings import TrainingSettings
from training.trunks import Trunk, gflop, input_spec
from training.weak_labels import Classify, window_weights, with_deciding_tiles

log = logging.getLogger(__name__)

_ENOUGH_TO_TELL = 10
_REFIT_ROWS, _MOST_COPIES = 2000, 32  # a few corrections must still outweigh their neighbours


def write_run(settings: TrainingSettings) -> int:
    """Train or refit a run and write its folder. Return the number of photos that could not be read."""
    if int(os.environ.get("RANK", 0)):  # under torchrun, the first process speaks and writes for all
        logging.disable(logging.WARNING)
        TrainingJob(settings).train()
        return 0
    with whole_folder(settings.out, RUN_FILE, settings.overwrite) as folder:
        job = TrainingJob(settings, folder)
        try:
            run = job.refit(Run.load(settings.refit)) if settings.refit else job.train()
        except KeyboardInterrupt:
            log.info("The same command goes on from the last checkpoint.")
            raise
        assert run
        run.save(folder)
    if job.checkpoint:
        job.checkpoint.remove()
    print(f"Wrote {settings.out}. Next: edge-export {settings.out} --out BUNDLE")
    return job.dataset.unreadable


class TrainingJob:
    """A job reads the data once, and makes one run of it. It prints its progress and scores."""

    def __init__(self, settings: TrainingSettings, folder: Path | None = None) -> None:
        """The contact sheet is written to `folder`, where the run will be saved."""
        self._folder = folder
        self._settings, self._group = settings, ProcessGroup(settings.device)
        self.dataset = Dataset(settings.data)
        self._sources = [Path(path).resolve().name for path in settings.data.paths]
        self.checkpoint: Checkpoint | None = None

    def train(self) -> Run | None:
        """Train a new run. Under torchrun, every process but the first returns None."""
        settings, dataset, group = self._settings, self.dataset, self._group
        tiling, roles = dataset.choose_tiling(), settings.roles
        classes = with_roles(dataset.class_names(tiling, roles=roles), roles)
        arch = settings.arch or (FOR_RAIL_TILES if tiling.mode == RAIL else FOR_WHOLE_PICTURES)
        sizes = [(tiling.tile_pixels, tiling.tile_pixels)] if tiling.mode == RAIL else dataset.picture_sizes()
        spec = input_spec(arch, settings.size or fitted_size(arch, settings.preset, sizes), dataset.is_grey())
        chosen = {key: getattr(settings, key) for key in ("epochs", "rate", "head", "vote", "frozen")}
        plan = TrainingPlan.of(arch, spec, settings.preset, settings.seed, settings.pretrained, **chosen)
        plan = replace(plan, lengthwise=tiling.mode == RAIL)
        train, held_out = dataset.load(spec, tiling, classes, plan.seed)
        if group.rank == 0:
            _print_class_counts(classes, train, held_out)
            print(f"{arch} at {spec.width}x{spec.height} {spec.channels}, with a {plan.head} head, on {group.device}")
            print(f"Framing: {describe_tiling(tiling)}. --framing changes it.")
        check_enough(classes, train.labels, held_out.labels)
        self._write_contact_sheet(train, classes, spec)
        plan = within_budget(plan, len(train.items), train.epoch_size)

        job = repr((plan, tiling, group.size)).encode() + train.digests.tobytes() + train.labels.tobytes()
        self.checkpoint = Checkpoint(settings.out, hashlib.sha256(job).hexdigest())
        tuned = tune(train, held_out, plan, group, self.checkpoint)
        group.close()
        if group.rank:
            return None
        rows = feature_rows(tuned.trunk, tuned.train, plan, plan.recipe.forest_copies, group.device)
        head = fit_head(plan.head, tuned, rows, plan)
        held_out = with_deciding_tiles(held_out, self._classifier(tuned.trunk, head, plan), _healthy(classes))
        about = {
            "data": ", ".join(self._sources),
            "training_photos": len(train.example_labels),
            **plan.about(),
            "pretrained": tuned.trunk.pretrained,
            "gflop": gflop(tuned.trunk.cpu(), spec),
            "history": tuned.history,
        }
        retained = RetainedData.gather(train, held_out, rows)
        run = Run(
            arch=arch,
            input=spec,
            tiling=tiling,
            classes=classes,
            trunk=tuned.trunk,
            head=head,
            vote=plan.vote,
            retained=replace(retained, ood_features=ood_features(tuned.trunk, train, plan, group.device)),
            about=about,
        )
        return self._scored(run)

    def refit(self, old: Run) -> Run:
        """Keep the old run's trunk, and fit a forest on its retained features and those of the new photos."""
        settings, roles = self._settings, {**dict(old.classes), **self._settings.roles}
        classes = with_roles(self.dataset.class_names(old.tiling, [name for name, _ in old.classes], roles), roles)
        plan = TrainingPlan.of(old.arch, old.input, seed=settings.seed, head=FOREST, vote=settings.vote or old.vote)
        train, held_out = self.dataset.load(old.input, old.tiling, classes, plan.seed)
        # A photo that the trunk has learned cannot be held out now.
        learned, held_out = held_out.split(old.retained.digests)
        train = Photos(train.items + learned.items, train.cache)
        _print_class_counts(classes, train, held_out)
        if not len(train):
            raise RailedgeError("There is no readable photo to add. Check the data.")
        self._write_contact_sheet(train, classes, old.input)
        classify = self._classifier(old.trunk, old.head, plan)
        train = train.weighted(window_weights(train, classify))
        held_out = with_deciding_tiles(held_out, classify, _healthy(old.classes))
        copies = int(np.clip(_REFIT_ROWS // len(train.example_labels), plan.recipe.forest_copies, _MOST_COPIES))
        rows = feature_rows(old.trunk, train, plan, copies, self._group.device)
        retained = old.retained.merged_with(RetainedData.gather(train, held_out, rows))
        check_enough(classes, retained.labels, retained.held_out_labels)
        added = len(train.split(old.retained.digests)[1].example_labels)
        about = {
            **old.about,
            "data": ", ".join(dict.fromkeys([old.about["data"], *self._sources])),
            "head": FOREST,
            "training_photos": old.about["training_photos"] + added,
        }
        forest = fit_forest(retained.features, retained.labels, plan.recipe, plan.seed)
        return self._scored(
            replace(old, classes=classes, head=forest, vote=plan.vote, retained=retained, about=about), old
        )

    def _write_contact_sheet(self, train: Photos, classes: Sequence[TrackClass], spec: InputSpec) -> None:
        if self._folder:
            (self._folder / CONTACT_SHEET).write_bytes(contact_sheet(train, classes, spec))
            print(f"See what it will learn from in {self._folder / CONTACT_SHEET}, which then moves to the run.")

    def _classifier(self, trunk: Trunk, head: TrainedHead, plan: TrainingPlan) -> Classify:
        return lambda batches: head.predict(features_of(trunk, batches, plan.input, self._group.device), plan.vote)

    def _scored(self, run: Run, old: Run | None = None) -> Run:
        tiles, truth, names = run.retained.held_out_tiles, run.retained.held_out_labels, [c.name for c in run.classes]
        features = features_of(run.trunk, batched(tiles), run.input, self._group.device)
        predicted = run.head.predict(features, run.vote).argmax(axis=1)
        if len(set(predicted)) == 1 < len(set(truth)) and len(truth) >= _ENOUGH_TO_TELL:
            if self.checkpoint:
                self.checkpoint.remove()
            raise RailedgeError(
                f"Training collapsed: every held-out photo is called {names[predicted[0]]}. "
                "Check the labels, or try more --epochs or another --rate."
            )
        scores: dict[str, Any] = Scores.of(truth, predicted, len(names)).report(names)
        print(f"\nOn the held-out photos, at {run.about['gflop']:.2f} GFLOP a tile:\n{score_table(scores)}")
        if old:
            before = Scores.of(truth, old.head.predict(features, old.vote).argmax(axis=1), len(names))
            print(f"The old model on the same photos: accuracy {before.accuracy:.3f}, macro-F1 {before.macro_f1:.3f}")
        run.trunk.to(torch.device("cpu"))
        return replace(run, about={**run.about, "scores": scores})


def _healthy(classes: Sequence[TrackClass]) -> list[int]:
    return [index for index, each in enumerate(classes) if each.role == HEALTHY]


def _print_class_counts(classes: Sequence[TrackClass], train: Photos, held_out: Photos) -> None:
    sides = train.example_labels, held_out.example_labels
    counts = [[*each, *((labels == index).sum() for labels in sides)] for index, each in enumerate(classes)]
    print(table([["class", "role", "train", "held out"], *counts]))
