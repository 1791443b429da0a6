"""From photos to a trunk and its head."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import treelite
from tqdm import tqdm

from training.augment import Augmenter
from training.checkpoint import Checkpoint
from training.finetune import FineTuning, History, features_of
from training.heads import Layers, as_layers, fit_forest, neural_head
from training.outsiders import outsider
from training.photos import Photos, batched
from training.plan import Plan
from training.recipes import FOREST
from training.team import Team
from training.trunks import Trunk, build_trunk

_OUTSIDERS = 1000


class Rows(NamedTuple):
    """What a forest is fitted on."""

    features: np.ndarray
    labels: np.ndarray
    digests: np.ndarray  # of each row's photo


@dataclass(frozen=True)
class Tuned:
    trunk: Trunk
    layers: Layers  # the head that it was trained under
    history: History


def tune(train: Photos, held_out: Photos, plan: Plan, team: Team, checkpoint: Checkpoint | None = None) -> Tuned:
    torch.manual_seed(plan.seed)
    torch.backends.cudnn.deterministic = True
    trunk = build_trunk(plan.arch, plan.input, plan.pretrained, plan.lengthwise)
    classes = int(train.labels.max()) + 1
    head = neural_head(plan.head, trunk.features, classes + bool(plan.outsider_share))
    history = FineTuning(trunk, head, train, plan, team).run(held_out, checkpoint)
    return Tuned(trunk, as_layers(head, classes), history)


def feature_rows(trunk: Trunk, train: Photos, plan: Plan, copies: int, device: torch.device) -> Rows:
    """A tuned trunk has memorised the plain photos, so their features would teach the forest too clean a picture."""
    if not copies:
        return Rows(features_of(trunk, train.batches(), plan.input, device), train.labels, train.digests)
    random, augmenter = np.random.default_rng(plan.seed), Augmenter(train, plan.input, plan.recipe.augmentation)
    windows = [(window, photo.digest) for photo in train.each for window in photo.windows]
    shares = copies * np.cumsum([window.weight for window, _ in windows])
    drawn = [windows[index] for index in np.searchsorted(shares, np.arange(0.5, shares[-1]))]
    progress = tqdm(batched(drawn), "features", unit="batch", mininterval=1)
    batches = (np.stack([augmenter.view(window, random) for window, _ in batch]) for batch in progress)
    labels, digests = np.array([(window.label, digest) for window, digest in drawn], np.int64).T
    return Rows(features_of(trunk, batches, plan.input, device), labels, digests)


def outsider_features(trunk: Trunk, train: Photos, plan: Plan, device: torch.device) -> np.ndarray:
    random = np.random.default_rng(plan.seed)
    chosen = train.spread(_OUTSIDERS if plan.outsider_share else 0)
    tiles = [outsider(train.tiles([index])[0], plan.input, random) for index in chosen]
    return features_of(trunk, map(np.stack, batched(tiles)), plan.input, device)


def final_head(tuned: Tuned, rows: Rows, plan: Plan) -> treelite.Model | Layers:
    return fit_forest(rows.features, rows.labels, plan.recipe, plan.seed) if plan.head == FOREST else tuned.layers
