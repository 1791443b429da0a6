"""This module trains the starter's trunk on the labelled maps."""

import logging

import torch
from torch.nn import functional

from edge.model.strip_map.layout import BLUR_CHANNEL, CELL, MARK_CHANNELS, NOT_RAIL_CHANNEL, SPOT, SUBCELLS
from training.starter.batches import Batch, Batches
from training.starter.classes import HEALTHY, SIDE, UNSURE
from training.starter.network import CLASS_CHANNELS, StripTrunk

log = logging.getLogger(__name__)

_PEAK_RATE, _WEIGHT_DECAY = 4e-3, 0.05
_MARK_WEIGHT, _HEALTHY_WEIGHT, _WORST_CELL_WEIGHT = 2.0, 0.02, 0.015
_UNSURE_WEIGHT = 0.2  # as unmarked; with none, an outline spreads over all that is unsure
_SMOOTHING = 1e-3  # it bounds the logits, so that INT8 keeps their detail


def fit(trunk: StripTrunk, batches: Batches, steps: int, device: str, workers: int) -> None:
    trunk.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    decayed = [each for each in trunk.parameters() if each.ndim > 1 and each is not trunk.map.weight]
    others = [each for each in trunk.parameters() if each.ndim == 1 or each is trunk.map.weight]
    groups = [{"params": decayed, "weight_decay": _WEIGHT_DECAY}, {"params": others, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, _PEAK_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps, pct_start=0.05, cycle_momentum=False)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers, pin_memory=device != "cpu")
    total = torch.zeros((), device=device)
    for step, batch in zip(range(1, steps + 1), loader):
        batch = Batch(*(each.to(device, non_blocking=True) for each in batch))
        with torch.autocast("cuda", torch.bfloat16, enabled=device != "cpu"):
            maps = trunk(batch.pixels / 255)
        loss = _loss(maps.float(), batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.detach()
        if step % 500 == 0:
            log.info("Step %d of %d has a loss of %.4f.", step, steps, total.item() / 500)
            total.zero_()
    trunk.cpu().eval()


def _loss(maps: torch.Tensor, batch: Batch) -> torch.Tensor:
    logits, is_mark, is_clear = (
        functional.pixel_shuffle(maps[:, MARK_CHANNELS], SUBCELLS),
        batch.marks > 0,
        batch.marks == 0,
    )
    weights = _MARK_WEIGHT * batch.marks.clamp(min=0) + is_clear
    weights[:, SPOT] += _UNSURE_WEIGHT * (batch.marks[:, SPOT] < 0)
    outlines = 3 * (_cross_entropy(logits, is_mark.float()) * weights).mean()
    # One wrong cell is a false alarm, however many are right.
    worst = functional.max_pool2d(logits.masked_fill(~is_clear, -20), SIDE // CELL * SUBCELLS)
    alarms = _WORST_CELL_WEIGHT * 3 * functional.softplus(worst).mean()

    named = functional.interpolate(maps[:, CLASS_CHANNELS], scale_factor=SUBCELLS)
    errors = functional.cross_entropy(
        named, batch.classes.long(), reduction="none", ignore_index=UNSURE, label_smoothing=0.02
    )
    names = (errors * torch.where(batch.classes == HEALTHY, _HEALTHY_WEIGHT, batch.marks.amax(1).clamp(min=0))).mean()

    flaws = functional.avg_pool2d(maps[:, NOT_RAIL_CHANNEL : BLUR_CHANNEL + 1], SIDE // CELL)
    targets = batch.flaws[:, :, None, None].expand_as(flaws)
    return outlines + alarms + 2 * names + 0.2 * (_cross_entropy(flaws, targets) * (targets >= 0)).mean()


def _cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    smoothed = targets.clamp(_SMOOTHING / 10, 1 - _SMOOTHING)
    return functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
