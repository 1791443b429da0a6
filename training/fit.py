"""This module takes photos to a fine-tuned trunk, and the trunk's features to a head."""

from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from training.augment import Augmenter
from training.checkpoint import Checkpoint
from training.finetune import FineTuning, History, features_of
from training.heads import trained_head_class
from training.heads.base import FeatureRows, TrainedHead
from training.out_of_distribution import ood_tile
from training.photos import Photos, batched
from training.plan import TrainingPlan
from training.process_group import ProcessGroup
from training.trunks import Trunk, build_trunk

_OOD_TILES = 1000


@dataclass(frozen=True)
class TunedTrunk:
    """This is what fine-tuning leaves."""

    trunk: Trunk
    head_network: torch.nn.Sequential  # the layers that it was trained under
    history: History
    train: Photos  # with the weights that their windows had at the end


def tune(
    train: Photos, held_out: Photos, plan: TrainingPlan, group: ProcessGroup, checkpoint: Checkpoint | None = None
) -> TunedTrunk:
    torch.manual_seed(plan.seed)
    torch.backends.cudnn.deterministic = True
    trunk = build_trunk(plan.arch, plan.input, plan.pretrained, plan.lengthwise)
    classes = int(train.labels.max()) + 1
    head = trained_head_class(plan.head).network(trunk.features, classes + bool(plan.ood_share))
    tuning = FineTuning(trunk, head, train, plan, group)
    history = tuning.run(held_out, checkpoint)
    last = head[-1]
    assert isinstance(last, torch.nn.Linear)
    # The out-of-distribution class has done its work, and is no class of the model.
    last.weight, last.bias = torch.nn.Parameter(last.weight[:classes]), torch.nn.Parameter(last.bias[:classes])
    return TunedTrunk(trunk, head, history, train.weighted(tuning.window_weights))


def feature_rows(trunk: Trunk, train: Photos, plan: TrainingPlan, copies: int, device: torch.device) -> FeatureRows:
    """Return the features of `copies` augmented views of each photo, or with 0 those of the plain tiles.

    A tuned trunk has memorised the plain photos, so their features would teach the forest too clean a picture.
    """
    if not copies:
        return FeatureRows(features_of(trunk, train.batches(), plan.input, device), train.labels, train.digests)
    random, augmenter = np.random.default_rng(plan.seed), Augmenter(train, plan.input, plan.recipe.augmentation)
    windows = [(window, photo.digest) for photo in train.items for window in photo.windows]
    shares = copies * np.cumsum([window.weight for window, _ in windows])
    drawn = [windows[index] for index in np.searchsorted(shares, np.arange(0.5, shares[-1]))]
    progress = tqdm(batched(drawn), "features", unit="batch", mininterval=1)
    batches = (np.stack([augmenter.view(window, random) for window, _ in batch]) for batch in progress)
    labels, digests = np.array([(window.label, digest) for window, digest in drawn], np.int64).T
    return FeatureRows(features_of(trunk, batches, plan.input, device), labels, digests)


def ood_features(trunk: Trunk, train: Photos, plan: TrainingPlan, device: torch.device) -> np.ndarray:
    random = np.random.default_rng(plan.seed)
    chosen = train.balanced_indexes(_OOD_TILES if plan.ood_share else 0)
    tiles = [ood_tile(train.tiles([index])[0], plan.input, random) for index in chosen]
    return features_of(trunk, map(np.stack, batched(tiles)), plan.input, device)


def fit_head(name: str, tuned: TunedTrunk, rows: FeatureRows, plan: TrainingPlan) -> TrainedHead:
    return trained_head_class(name).fit(tuned.head_network, rows, plan.recipe, plan.seed)
