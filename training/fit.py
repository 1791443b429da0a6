"""The recipe: fine-tune, then fit the forest on the features of augmented copies."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from tqdm import tqdm

from engines.preprocess import InputSpec
from training.augment import augmented
from training.finetune import BATCH, features_of, finetune
from training.photos import Photos
from training.trunks import Trunk, build_trunk

_COPIES = 8
_TREES = 100
_SAMPLES_PER_LEAF = 20


@dataclass(frozen=True)
class Fitted:
    trunk: Trunk
    forest: RandomForestClassifier
    features: np.ndarray  # what the forest was fitted on
    labels: np.ndarray
    losses: list[float]


def fit(photos: Photos, arch: str, spec: InputSpec, epochs: int, seed: int, device: torch.device) -> Fitted:
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    random = np.random.default_rng(seed)
    trunk = build_trunk(arch, spec, pretrained=True)
    losses = finetune(trunk, photos, spec, epochs, random, device)

    # The trunk has memorised the plain photos, so their features would teach the forest too clean a picture.
    indexes = np.tile(np.arange(len(photos)), _COPIES)
    rows = []
    for start in tqdm(range(0, len(indexes), BATCH), "features", unit="batch", mininterval=1):
        tiles = np.stack([augmented(photos.large[index], spec, random) for index in indexes[start : start + BATCH]])
        rows.append(features_of(trunk, tiles, spec, device))
    features, labels = np.concatenate(rows), photos.labels[indexes]
    return Fitted(trunk, _fit_forest(features, labels, seed), features, labels, losses)


def _fit_forest(features: np.ndarray, labels: np.ndarray, seed: int) -> RandomForestClassifier:
    # A very rare class must still be able to fill a leaf of its own.
    leaf = int(np.clip(np.bincount(labels).min() // 4, 1, _SAMPLES_PER_LEAF))
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=leaf, class_weight="balanced", random_state=seed, n_jobs=-1
    )
    return forest.fit(features, labels)
