"""Training a trunk under a neural head."""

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
from training.heads import penalty
from training.outsiders import outsider
from training.photos import BATCH, Photos, batched
from training.plan import Plan
from training.team import Team
from training.trunks import Trunk

log = logging.getLogger(__name__)

_WEIGHT_DECAY, _WARM_UP_SHARE = 0.05, 0.15
_HALVE_AFTER, _STOP_AFTER, _LEAST_RATE = 5, 10, 1e-7
_WATCHED_TILES = 256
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
    """Changes `trunk` and `head` in place. Each epoch has its own seed, so a resumed run ends as an unbroken one."""

    def __init__(self, trunk: Trunk, head: nn.Sequential, train: Photos, plan: Plan, team: Team) -> None:
        self._plan, self._team, self._train, recipe = plan, team, train, plan.recipe
        trunk.requires_grad_(not recipe.frozen)
        self._network = _Classifier(trunk, head).to(team.device).to(memory_format=torch.channels_last)
        self._together = team.together(self._network)
        learning = [each for each in self._network.parameters() if each.requires_grad]
        decay = 0.0 if recipe.on_plateau else _WEIGHT_DECAY
        self._optimiser = torch.optim.AdamW(learning, plan.rate, weight_decay=decay, fused=True)
        self._augmenter = Augmenter(train, plan.input, recipe.augmentation)
        self._in_bfloat16 = team.has_bfloat16 and not ARCHITECTURES[plan.arch].is_mostly_depthwise
        self._steps = math.ceil(train.epoch / BATCH)

        labels, weights = np.array([(window.label, window.weight) for window in train.windows]).T
        sizes = np.bincount(labels.astype(int), weights)
        self._classes = len(sizes)
        # Rare classes are drawn more often, though not as often as common ones.
        chances = weights * sizes[labels.astype(int)] ** (-0.5 if recipe.draws_rare_classes else 0)
        self._chances = chances / chances.sum()
        balanced = torch.tensor(sizes.mean() / sizes, dtype=torch.float32, device=team.device)
        self._class_weights = balanced if recipe.weighs_rare_classes else None

    def run(self, held_out: Photos, checkpoint: Checkpoint | None) -> History:
        history = self._resume(checkpoint)
        plan, quiet = self._plan, self._team.rank > 0
        with tqdm(desc="training", initial=len(history), total=plan.epochs, unit="epoch", disable=quiet) as progress:
            while len(history) < plan.epochs and not (plan.recipe.on_plateau and _flat_for(history) >= _STOP_AFTER):
                history.append({"loss": self._epoch(history), **self._watch(held_out, len(history))})
                progress.set_postfix({key: f"{value:.3f}" for key, value in history[-1].items()}, refresh=False)
                progress.update()
                if checkpoint and not quiet:
                    states = {"network": self._network.state_dict(), "optimiser": self._optimiser.state_dict()}
                    checkpoint.save_now_and_then({**states, "history": history})
        if plan.recipe.rounds_to_int8 and not plan.recipe.frozen:
            _round_to_int8(self._network.trunk)
            # That moved every layer's statistics a little.
            batches = (tiles for tiles, _ in self._batches(plan.epochs, min(self._steps, 30), BATCH))
            torch.optim.swa_utils.update_bn(batches, self._network.trunk)
        self._network.eval()
        return history

    def _resume(self, checkpoint: Checkpoint | None) -> History:
        state = checkpoint and checkpoint.load()
        if not state:
            return []
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        log.info("Resuming after epoch %d.", len(state["history"]))
        return state["history"]

    def _batches(self, epoch: int, steps: int, size: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        random = np.random.default_rng([self._plan.seed, epoch, self._team.rank])
        torch.manual_seed(int(random.integers(2**32)))
        for indexes in random.choice(len(self._chances), (steps, size), p=self._chances):
            windows = [self._train.windows[index] for index in indexes]
            tiles = np.stack([self._augmenter.view(window, random) for window in windows])
            labels = torch.tensor([window.label for window in windows])
            for index in np.flatnonzero(random.random(size) < self._plan.outsider_share):
                tiles[index], labels[index] = outsider(tiles[index], self._plan.input, random), self._classes
            yield as_input(tiles, self._plan.input, self._team.device), labels.to(self._team.device)

    def _epoch(self, history: History) -> float:
        plan, total = self._plan, 0.0
        self._network.train().trunk.train(not plan.recipe.frozen)
        for step, (tiles, labels) in enumerate(
            self._batches(len(history), self._steps, max(2, BATCH // self._team.size))
        ):
            done = (len(history) + (step + 0.5) / self._steps) / plan.epochs
            rate = _halved(plan.rate, history) if plan.recipe.on_plateau else plan.rate * _one_cycle(done)
            self._optimiser.param_groups[0]["lr"] = rate
            with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
                logits = self._together(tiles)
            loss = self._loss(logits.float(), labels)
            self._optimiser.zero_grad()
            (loss + penalty(self._network.head)).backward()
            self._optimiser.step()
            total += loss.item()
        mean = self._team.mean(total / self._steps)
        if not math.isfinite(mean):
            raise RailedgeError("Training diverged: the loss is no longer finite. Try a lower --rate.")
        return mean

    def _loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        smoothing = self._plan.recipe.label_smoothing
        return nn.functional.cross_entropy(logits, labels, self._class_weights, label_smoothing=smoothing)

    @torch.no_grad()
    def _watch(self, held_out: Photos, epoch: int) -> dict[str, float]:
        self._network.eval()
        chosen, device = np.arange(0, len(held_out), math.ceil(len(held_out) / _WATCHED_TILES)), self._team.device
        logits = torch.cat(
            [self._network(as_input(held_out.tiles(each), self._plan.input, device)) for each in batched(chosen)]
        )
        labels, called = torch.from_numpy(held_out.labels[chosen]).to(device), logits.argmax(1)
        if epoch == self._plan.epochs // 2 and len(called.unique()) == 1 < len(labels.unique()):
            with tqdm.external_write_mode(sys.stderr):
                log.warning("Half-way, every held-out photo gets the same class. Training may have collapsed.")
        scores = {"held_out_loss": self._loss(logits, labels), "held_out_accuracy": (called == labels).float().mean()}
        return {name: self._team.mean(value.item()) for name, value in scores.items()}


@torch.no_grad()
def _round_to_int8(trunk: Any) -> None:
    """Round the weights now as INT8 will, so that the forest is fitted to the trunk that is deployed."""
    for layer in trunk.modules():
        if isinstance(layer, nn.Conv2d):
            step = layer.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / WEIGHT_STEPS
            layer.weight.copy_((layer.weight / step).round() * step)


def _one_cycle(done: float) -> float:
    if done < _WARM_UP_SHARE:
        return done / _WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2


def _flat_for(history: History) -> int:
    """The number of epochs since the lowest held-out loss."""
    losses = [epoch["held_out_loss"] for epoch in history]
    return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def _halved(rate: float, history: History) -> float:
    flats = (_flat_for(history[:end]) for end in range(1, len(history) + 1))
    return max(rate / 2 ** sum(flat > 0 and flat % _HALVE_AFTER == 0 for flat in flats), _LEAST_RATE)
