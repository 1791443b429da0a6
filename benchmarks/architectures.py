"""Cross-validate every architecture and the ablation on the same folds of whole recording runs.

python -m benchmarks.architectures ../shared/data/rail-tiles --results FOLDER

Each row is kept in FOLDER when it is done, so the command can be stopped and run again. FPS is measured anew.
"""

import argparse
import functools
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from calibration.scores import Scores
from calibration.uncertainty import macro_f1_interval
from edge.core.classes import with_roles
from edge.core.tiling import Tiling
from edge.model.heads import DENSE, FOREST
from export.comparison import fps, megabytes
from training.architectures import ARCHITECTURES, FOR_RAIL_TILES
from training.dataset import Dataset
from training.finetune import features_of
from training.fit import feature_rows, fit_head, tune
from training.heads import SOFTMAX
from training.photos import Photos
from training.plan import TrainingPlan
from training.process_group import ProcessGroup
from training.recipes import PRESETS
from training.settings import DataSettings
from training.trunks import build_trunk, gflop, input_spec

_ABLATION = ("vgg16-fc", "vgg16-dsc", "vgg16-cbam", "vgg16-dsc-cbam", "vgg16-gap-fc", "vgg16-rf")
_STUDY = ("mobilenetv2", "densenet121", "vgg16", "resnet50", "efficientnetb0")
_OTHERS = ("inceptionv3", "resnet34", "shufflenetv2")
_RUN_LETTERS = 8
_COPIES = 5


class Trial(NamedTuple):
    """A trial is one trunk trained by one recipe, and scored with each of its heads."""

    arch: str
    preset: str
    size: int
    epochs: int
    heads: tuple[str, ...]  # the first is the one that it is trained under


def trials(size: int, epochs: int) -> Iterator[Trial]:
    own = ARCHITECTURES[FOR_RAIL_TILES]
    yield Trial(FOR_RAIL_TILES, "railedge", own.size, own.epochs, (SOFTMAX, FOREST))
    yield Trial("mobilenetv2", "railedge", own.size, own.epochs, (SOFTMAX, FOREST))
    yield Trial("mobilenetv2", "study", size, PRESETS["study"].epochs or epochs, (DENSE,))
    yield Trial(FOR_RAIL_TILES, "railedge", size, epochs, (SOFTMAX, FOREST))
    for arch in reversed(_ABLATION):
        yield Trial(arch, "vgg16-rf", size, epochs, (ARCHITECTURES[arch].head,))
    for arch in _STUDY + _OTHERS:
        least = max(size, ARCHITECTURES[arch].least_size)
        yield Trial(arch, "study", least, epochs, (DENSE,))
        yield Trial(arch, "study-forest", least, 0, (FOREST,))


class CrossValidation:
    """A cross-validation scores every trial on the same folds."""

    def __init__(self, data: str, folds: int, seed: int) -> None:
        self._dataset = Dataset(DataSettings(paths=[data]))
        self._folds, self._seed, self._group = folds, seed, ProcessGroup()
        self._classes = with_roles(self._dataset.class_names(Tiling()), {})

    def _photos(self, trial: Trial) -> tuple[Photos, TrainingPlan]:
        spec = input_spec(trial.arch, (trial.size, trial.size), self._dataset.is_grey())
        photos, _ = self._dataset.load(spec, Tiling(), self._classes, self._seed)  # val plays no part
        plan = TrainingPlan.of(trial.arch, spec, trial.preset, self._seed, epochs=trial.epochs, head=trial.heads[0])
        return photos, replace(plan, lengthwise=True)

    def _splits(self, photos: Photos) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        runs = [photo.name[:_RUN_LETTERS] for photo in photos.items]
        return StratifiedGroupKFold(self._folds, shuffle=True, random_state=0).split(runs, photos.labels, runs)

    def _scores(self, truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
        scores = Scores.of(truth, predicted, len(self._classes))
        worst = {"worst_recall": scores.recall.min(), "interval": macro_f1_interval(scores)}
        return {"accuracy": scores.accuracy, "macro_f1": scores.macro_f1, **worst}

    def rows(self, trial: Trial) -> list[dict[str, Any]]:
        (photos, plan), device, start = self._photos(trial), self._group.device, time.process_time()
        predicted = {kind: np.empty_like(photos.labels) for kind in trial.heads}
        heads: dict[str, Any] = {}
        for _, test in self._splits(photos):
            is_test = np.isin(np.arange(len(photos)), test)
            train, held_out = photos.subset(~is_test), photos.subset(is_test)
            # It watches training photos, so that the test fold steers no schedule.
            tuned = tune(train, train.subset(np.arange(len(train)) % 16 == 0), plan, self._group)
            rows = feature_rows(tuned.trunk, train, plan, plan.recipe.forest_copies, device)
            heads = {kind: fit_head(kind, tuned, rows, plan) for kind in trial.heads}
            features = features_of(tuned.trunk, held_out.batches(), plan.input, device)
            for kind, head in heads.items():
                predicted[kind][is_test] = head.predict(features, plan.vote).argmax(axis=1)
        common = {
            **trial._asdict(),
            "minutes": (time.process_time() - start) / 60,
            "pretrained": tuned.trunk.pretrained,
        }
        costs = {
            kind: {"mb": megabytes(tuned.trunk, head), "gflop": gflop(tuned.trunk.cpu(), plan.input)}
            for kind, head in heads.items()
        }
        return [
            {**common, "head": kind, **self._scores(photos.labels, predicted[kind]), **costs[kind]} for kind in heads
        ]

    def speed(self, arch: str, size: int) -> float:
        spec = input_spec(arch, (size, size), self._dataset.is_grey())
        return fps(build_trunk(arch, spec, pretrained=False, lengthwise=True), spec)

    def inflation(self, size: int) -> list[dict[str, Any]]:
        """Score one frozen trunk on one set of augmented copies, split in three ways."""
        photos, plan = self._photos(Trial("mobilenetv2", "vgg16-rf", size, 0, (FOREST,)))
        trunk = build_trunk(plan.arch, plan.input, pretrained=True)
        features, labels, _ = feature_rows(trunk, photos, plan, _COPIES, self._group.device)
        photo_of = np.arange(len(labels)) // _COPIES
        at_random = StratifiedKFold(self._folds, shuffle=True, random_state=0)
        tests = {
            "whole runs, then augmented": [np.isin(photo_of, test) for _, test in self._splits(photos)],
            "photos at random, then augmented": [
                np.isin(photo_of, test) for _, test in at_random.split(photos.labels, photos.labels)
            ],
            "augmented, then copies at random": [
                np.isin(np.arange(len(labels)), test) for _, test in at_random.split(labels, labels)
            ],
        }
        rows = []
        for name, folds in tests.items():
            predicted = np.empty_like(labels)
            for test in folds:
                forest = RandomForestClassifier(50, class_weight="balanced", random_state=self._seed, n_jobs=-1)
                predicted[test] = forest.fit(features[~test], labels[~test]).predict(features[test])
            rows.append({"split": name, **self._scores(labels, predicted)})
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--size", type=int, default=64, help="The published trunks see tiles of this side.")
    parser.add_argument("--epochs", type=int, default=15, help="The published trunks train for this many epochs.")
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES, metavar="ARCH")
    arguments = parser.parse_args()
    table = CrossValidation(arguments.data, arguments.folds, arguments.seed)
    speed = functools.cache(table.speed)
    arguments.results.mkdir(parents=True, exist_ok=True)

    def kept(measure: Any, job: Any, *name: object) -> list[dict[str, Any]]:
        path = arguments.results / ("-".join(map(str, (*name, arguments.folds, arguments.seed))) + ".json")
        if not path.exists():
            path.write_text(json.dumps(measure(job)))
        return json.loads(path.read_text())

    print(
        "| Trunk | Recipe | Head | Input | Epochs | CPU min | Accuracy | Macro-F1 | Worst recall | MB | GFLOP | FPS |"
    )
    print("|---" * 12 + "|")
    for trial in trials(arguments.size, arguments.epochs):
        for row in kept(table.rows, trial, *trial[:4]) if trial.arch in arguments.only else ():
            line = (
                "| {arch}{0} | {preset} | {head} | {size} | {epochs} | {minutes:.1f} | {accuracy:.2f} | {macro_f1:.2f} "
                "({interval[0]:.2f} to {interval[1]:.2f}) | {worst_recall:.2f} | {mb:.1f} | {gflop:.2f} | {fps:.0f} |"
            )
            row["fps"] = speed(trial.arch, trial.size)
            print(line.format("" if row["pretrained"] else ", not pretrained", **row), flush=True)
    if "mobilenetv2" in arguments.only:
        print("\n| Split | Accuracy | Macro-F1 |\n|---|---|---|")
        for row in kept(table.inflation, arguments.size, "inflation", arguments.size):
            print("| {split} | {accuracy:.2f} | {macro_f1:.2f} |".format(**row))


if __name__ == "__main__":
    main()
