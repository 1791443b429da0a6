"""This module narrows a pretrained ResNet, so that a thin trunk does not start from nothing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

_DEAD_VARIANCE = 1e-6


@torch.no_grad()
def keep_strongest_channels(stem: Any, blocks: Sequence[Any], widths: Sequence[int]) -> None:
    """Cut the stem and one basic block a stage down to `widths`, in place."""
    alive = stem.bn1.running_var > _DEAD_VARIANCE
    inputs = _strongest(stem.bn1.weight.abs() * _input_importance(blocks[0].conv1, blocks[0].bn1) * alive, widths[0])
    _cut(stem.conv1, stem.bn1, torch.arange(stem.conv1.in_channels), inputs)
    for block, width in zip(blocks, widths):
        middle = _strongest(block.bn1.weight.abs() * _input_importance(block.conv2, block.bn2), width)
        outputs = inputs  # a plain shortcut ties a block's outputs to its inputs
        if block.downsample:
            shortcut, shortcut_norm = block.downsample
            outputs = _strongest(block.bn2.weight.abs() + shortcut_norm.weight.abs(), width)
            _cut(shortcut, shortcut_norm, inputs, outputs)
        _cut(block.conv1, block.bn1, inputs, middle)
        _cut(block.conv2, block.bn2, middle, outputs)
        inputs = outputs


def _input_importance(conv: nn.Conv2d, norm: Any) -> torch.Tensor:
    """Return how strongly a layer depends on each of its input channels."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return (conv.weight * gain[:, None, None, None]).square().sum((0, 2, 3)).sqrt()


def _strongest(strength: torch.Tensor, count: int) -> torch.Tensor:
    return strength.topk(count).indices.sort().values


def _cut(conv: nn.Conv2d, norm: Any, inputs: torch.Tensor, outputs: torch.Tensor) -> None:
    conv.weight = nn.Parameter(conv.weight[outputs][:, inputs])
    conv.out_channels, conv.in_channels, norm.num_features = len(outputs), len(inputs), len(outputs)
    norm.weight, norm.bias = nn.Parameter(norm.weight[outputs]), nn.Parameter(norm.bias[outputs])
    norm.running_mean, norm.running_var = norm.running_mean[outputs], norm.running_var[outputs]
