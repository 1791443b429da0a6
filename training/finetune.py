"""Fine-tuning a trunk under a softmax head, which the forest then replaces."""

import math

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from calibration.quantise import WEIGHT_STEPS
from engines.errors import RailedgeError
from engines.preprocess import InputSpec, normalise
from training.augment import augmented
from training.photos import Photos
from training.trunks import Trunk

BATCH = 32
_PEAK_RATE = 5e-3
_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.15
_LABEL_SMOOTHING = 0.05


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise RailedgeError("PyTorch finds no CUDA GPU here. Check the driver, or use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def as_input(tiles: np.ndarray, spec: InputSpec, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(normalise(tiles, spec)).to(device, memory_format=torch.channels_last)


def finetune(
    trunk: Trunk, photos: Photos, spec: InputSpec, epochs: int, random: np.random.Generator, device: torch.device
) -> list[float]:
    """Changes `trunk` in place. Returns each epoch's mean loss."""
    counts = np.bincount(photos.labels)
    # Rare classes are drawn more often, though not as often as common ones.
    chances = counts[photos.labels] ** -0.5
    chances /= chances.sum()
    head = nn.Linear(trunk.features, len(counts))
    network = nn.ModuleList([trunk, head]).to(device).to(memory_format=torch.channels_last).train()
    steps = math.ceil(len(photos) / BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), _PEAK_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _one_cycle((step + 0.5) / (epochs * steps or 1))
    )

    def one_epoch() -> np.ndarray:
        return random.choice(len(photos), (steps, BATCH), p=chances)

    def views(batch: np.ndarray) -> torch.Tensor:
        return as_input(np.stack([augmented(photos.large[index], spec, random) for index in batch]), spec, device)

    losses = []
    with tqdm(desc="fine-tuning", total=epochs * steps, unit="step", mininterval=1) as progress:
        for epoch in range(epochs):
            total = 0.0
            for batch in one_epoch():
                logits = head(trunk(views(batch))[0])
                labels = torch.from_numpy(photos.labels[batch]).long().to(device)
                loss = nn.functional.cross_entropy(logits, labels, label_smoothing=_LABEL_SMOOTHING)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                total += loss.item()
                progress.update()
            if not math.isfinite(total):
                raise RailedgeError("Training diverged: the loss is no longer finite. Try another --seed.")
            losses.append(total / steps)
            progress.set_postfix_str(f"epoch {epoch + 1}/{epochs}, loss {losses[-1]:.3f}", refresh=False)
    _snap_to_int8(trunk)
    # The snap moved every layer's statistics a little.
    torch.optim.swa_utils.update_bn((views(batch) for batch in one_epoch()), trunk)
    trunk.eval()
    return losses


@torch.no_grad()
def _snap_to_int8(trunk: Trunk) -> None:
    """Round the weights now as INT8 will, so that the forest is fitted to the trunk that is deployed."""
    for layer in trunk.modules():
        if isinstance(layer, nn.Conv2d):
            step = layer.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / WEIGHT_STEPS
            layer.weight.copy_((layer.weight / step).round() * step)


def _one_cycle(done: float) -> float:
    if done < _WARM_UP_SHARE:
        return done / _WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2


@torch.inference_mode()
def features_of(trunk: Trunk, tiles: np.ndarray, spec: InputSpec, device: torch.device) -> np.ndarray:
    batches = (tiles[start : start + BATCH] for start in range(0, len(tiles), BATCH))
    return np.concatenate([trunk(as_input(batch, spec, device))[0].cpu().numpy() for batch in batches])
