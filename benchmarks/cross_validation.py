"""Cross-validation of edge-train's recipe, with whole recording runs kept on one side.

python -m benchmarks.cross_validation ../shared/data/rail-tiles [--arch NAME] [--epochs N] [--seed N]
"""

import argparse
import os

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from calibration.scores import Scores
from edge.commands.evaluate import score_table
from edge.model.manifest import Tiling
from training.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, DEFAULT_EPOCHS
from training.finetune import choose_device, features_of
from training.fit import fit
from training.photos import Dataset
from training.trunks import input_spec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--arch", choices=ARCHITECTURES, default=DEFAULT_ARCHITECTURE)
    parser.add_argument("--epochs", type=int, default=DEFAULT_EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--run-letters", type=int, default=8, help="how much of a file's name tells its run")
    arguments = parser.parse_args()

    dataset, device = Dataset(arguments.data), choose_device("auto")
    spec = input_spec(ARCHITECTURES[arguments.arch].size, dataset.is_grey())
    photos, _ = dataset.load(spec, Tiling(), arguments.seed)  # the held-out photos play no part in choosing a recipe
    runs = [os.path.basename(path)[: arguments.run_letters] for path in photos.paths]
    folds = StratifiedGroupKFold(arguments.folds, shuffle=True, random_state=0)
    predicted = np.empty_like(photos.labels)
    for train, test in folds.split(photos.paths, photos.labels, runs):
        fitted = fit(photos[train], arguments.arch, spec, arguments.epochs, arguments.seed, device)
        predicted[test] = fitted.forest.predict(features_of(fitted.trunk, photos.tiles[test], spec, device))
    print(score_table(Scores.of(photos.labels, predicted, len(dataset.names)).report(dataset.names)))


if __name__ == "__main__":
    main()
