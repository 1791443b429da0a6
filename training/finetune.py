"""This module fine-tunes a trunk under a neural head."""

import logging
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from calibration.quantise import WEIGHT_STEPS
from engines.errors import RailedgeError
from engines.preprocess import InputSpec, normalise
from training.architectures import ARCHITECTURES
from training.augment import Augmenter
from training.checkpoint import Checkpoint
from training.out_of_distribution import ood_tile
from training.photos import Photos, batched
from training.plan import TrainingPlan
from training.process_group import ProcessGroup
from training.trunks import Trunk
from training.weak_labels import window_weights

log = logging.getLogger(__name__)

_WEIGHT_DECAY, _WARM_UP_SHARE = 0.05, 0.15
_HALVE_AFTER, _STOP_AFTER, _LEAST_RATE = 5, 10, 1e-7
_HIDDEN_LAYER_L2 = 0.01
_REWEIGHINGS = 12
_LEAST_SETTLING, _MOST_SETTLING = 8, 30  # batches from which the final statistics are taken
History = list[dict[str, float]]


def as_input(tiles: np.ndarray, spec: InputSpec, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(normalise(tiles, spec)).to(device, memory_format=torch.channels_last)


@torch.inference_mode()
def features_of(trunk: Trunk, batches: Iterable[np.ndarray], spec: InputSpec, device: torch.device) -> np.ndarray:
    trunk.eval().to(device)
    rows = [trunk(as_input(batch, spec, device))[0].cpu().numpy() for batch in batches]
    return np.concatenate(rows or [np.empty((0, trunk.features), np.float32)])


class _Classifier(nn.Module):
    def __init__(self, trunk: Trunk, head: nn.Sequential) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        return self.head(self.trunk(tiles)[0])


class FineTuning:
    """A fine-tuning changes `trunk` and `head` in place.

    Each epoch has its own seed, so a resumed run ends as an unbroken one does.
    """

    def __init__(
        self, trunk: Trunk, head: nn.Sequential, train: Photos, plan: TrainingPlan, group: ProcessGroup
    ) -> None:
        self._plan, self._group, self._train, recipe = plan, group, train, plan.recipe
        trunk.requires_grad_(not recipe.frozen)
        if recipe.keeps_early_layers:
            trunk.keep_early_layers()
        self._network = _Classifier(trunk, head).to(group.device).to(memory_format=torch.channels_last)
        self._distributed = group.wrap(self._network)
        learning = [each for each in self._network.parameters() if each.requires_grad]
        decay = 0.0 if recipe.on_plateau else _WEIGHT_DECAY
        self._optimiser = torch.optim.AdamW(learning, plan.rate, weight_decay=decay, fused=True)
        self._augmenter = Augmenter(train, plan.input, recipe.augmentation)
        self._in_bfloat16 = group.has_bfloat16 and not ARCHITECTURES[plan.arch].is_mostly_depthwise
        self._steps = math.ceil(train.epoch_size / recipe.batch)

        labels, self.window_weights = np.array([(window.label, window.weight) for window in train.windows]).T
        sizes = np.bincount(labels.astype(int), self.window_weights)
        self._classes = len(sizes)
        # Rare classes are drawn more often, though not as often as common ones.
        self._rarities = sizes[labels.astype(int)] ** (-0.5 if recipe.draws_rare_classes else 0)
        balanced = torch.tensor(sizes.mean() / sizes, dtype=torch.float32, device=group.device)
        self._class_weights = balanced if recipe.weighs_rare_classes else None

    def run(self, held_out: Photos, checkpoint: Checkpoint | None) -> History:
        history = self._resume(checkpoint)
        plan, quiet = self._plan, self._group.rank > 0
        with tqdm(desc="training", initial=len(history), total=plan.epochs, unit="epoch", disable=quiet) as progress:
            while len(history) < plan.epochs and not (
                plan.recipe.on_plateau and _epochs_since_best(history) >= _STOP_AFTER
            ):
                history.append({"loss": self._epoch(history), **self._validate(held_out, len(history))})
                if len(history) >= plan.epochs / 4 and len(history) % math.ceil(plan.epochs / _REWEIGHINGS) == 0:
                    self.window_weights = window_weights(self._train, self._probabilities)
                progress.set_postfix({key: f"{value:.3f}" for key, value in history[-1].items()}, refresh=False)
                progress.update()
                if checkpoint and not quiet:
                    states = {"network": self._network.state_dict(), "optimiser": self._optimiser.state_dict()}
                    checkpoint.save_now_and_then(
                        {**states, "history": history, "weights": self.window_weights.tolist()}
                    )
        if plan.recipe.rounds_to_int8 and not plan.recipe.frozen:
            round_to_int8(self._network.trunk)
            # That moved every layer's statistics a little.
            steps = min(max(self._steps, _LEAST_SETTLING), _MOST_SETTLING)
            batches = (tiles for tiles, _ in self._batches(plan.epochs, steps, plan.recipe.batch))
            torch.optim.swa_utils.update_bn(batches, self._network.trunk)
        self._network.eval()
        return history

    def _resume(self, checkpoint: Checkpoint | None) -> History:
        state = checkpoint and checkpoint.load()
        if not state:
            return []
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.window_weights = np.array(state["weights"])
        log.info("Resuming after epoch %d.", len(state["history"]))
        return state["history"]

    def _batches(self, epoch: int, steps: int, size: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        random = np.random.default_rng([self._plan.seed, epoch, self._group.rank])
        torch.manual_seed(int(random.integers(2**32)))
        chances = self.window_weights * self._rarities
        for indexes in random.choice(len(chances), (steps, size), p=chances / chances.sum()):
            windows = [self._train.windows[index] for index in indexes]
            tiles = np.stack([self._augmenter.view(window, random) for window in windows])
            labels = torch.tensor([window.label for window in windows])
            for index in np.flatnonzero(random.random(size) < self._plan.ood_share):
                tiles[index], labels[index] = ood_tile(tiles[index], self._plan.input, random), self._classes
            yield as_input(tiles, self._plan.input, self._group.device), labels.to(self._group.device)

    def _epoch(self, history: History) -> float:
        plan, total = self._plan, 0.0
        self._network.train().trunk.train(not plan.recipe.frozen)
        for step, (tiles, labels) in enumerate(
            self._batches(len(history), self._steps, max(2, plan.recipe.batch // self._group.size))
        ):
            done = (len(history) + (step + 0.5) / self._steps) / plan.epochs
            rate = _halved(plan.rate, history) if plan.recipe.on_plateau else plan.rate * _one_cycle(done)
            self._optimiser.param_groups[0]["lr"] = rate
            with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
                logits = self._distributed(tiles)
            loss = self._loss(logits.float(), labels)
            self._optimiser.zero_grad()
            (loss + _hidden_layer_penalty(self._network.head)).backward()
            self._optimiser.step()
            total += loss.item()
        mean = self._group.mean(total / self._steps)
        if not math.isfinite(mean):
            raise RailedgeError("Training diverged: the loss is no longer finite. Try a lower --rate.")
        return mean

    @torch.no_grad()
    def _probabilities(self, batches: Iterator[np.ndarray]) -> np.ndarray:
        self._network.eval()
        logits = [self._network(as_input(tiles, self._plan.input, self._group.device)) for tiles in batches]
        return torch.cat(logits).softmax(1).cpu().numpy()

    def _loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        smoothing = self._plan.recipe.label_smoothing
        return nn.functional.cross_entropy(logits, labels, self._class_weights, label_smoothing=smoothing)

    @torch.no_grad()
    def _validate(self, held_out: Photos, epoch: int) -> dict[str, float]:
        self._network.eval()
        stride = math.ceil(len(held_out) / self._plan.recipe.watched_tiles)
        chosen, device = np.arange(0, len(held_out), stride), self._group.device
        logits = torch.cat(
            [self._network(as_input(held_out.tiles(each), self._plan.input, device)) for each in batched(chosen)]
        )
        labels, predicted = torch.from_numpy(held_out.labels[chosen]).to(device), logits.argmax(1)
        if epoch == self._plan.epochs // 2 and len(predicted.unique()) == 1 < len(labels.unique()):
            with tqdm.external_write_mode(sys.stderr):
                log.warning("Half-way, every held-out photo gets the same class. Training may have collapsed.")
        scores = {
            "held_out_loss": self._loss(logits, labels),
            "held_out_accuracy": (predicted == labels).float().mean(),
        }
        return {name: self._group.mean(value.item()) for name, value in scores.items()}


def _hidden_layer_penalty(head: nn.Sequential) -> torch.Tensor | float:
    hidden = [layer for layer in head if isinstance(layer, nn.Linear)][:-1]
    return _HIDDEN_LAYER_L2 * sum(layer.weight.square().sum() for layer in hidden)


@torch.no_grad()
def round_to_int8(trunk: Any) -> None:
    """Round the weights now as INT8 will, so that the forest is fitted to the trunk that is deployed."""
    for layer in trunk.modules():
        if isinstance(layer, nn.Conv2d):
            step = layer.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / WEIGHT_STEPS
            layer.weight.copy_((layer.weight / step).round() * step)


def _one_cycle(done: float) -> float:
    if done < _WARM_UP_SHARE:
        return done / _WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2


def _epochs_since_best(history: History) -> int:
    """Return the number of epochs since the lowest held-out loss."""
    losses = [epoch["held_out_loss"] for epoch in history]
    return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def _halved(rate: float, history: History) -> float:
    flats = (_epochs_since_best(history[:end]) for end in range(1, len(history) + 1))
    return max(rate / 2 ** sum(flat > 0 and flat % _HALVE_AFTER == 0 for flat in flats), _LEAST_RATE)
