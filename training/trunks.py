"""Building a trunk from ImageNet weights."""

import logging
import os
from collections.abc import Sequence

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from engines.errors import RailedgeError, brief
from engines.preprocess import InputSpec
from training.architectures import ARCHITECTURES
from training.pruning import keep_strongest_channels

_WEIGHTS = "resnet18.a1_in1k"


class Trunk(nn.Module):
    """Pictures to (pooled features, feature map)."""

    def __init__(self, layers: Sequence[nn.Module], features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.features = features

    def forward(self, tiles: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        feature_map = self.layers(tiles)
        return nn.functional.adaptive_avg_pool2d(feature_map, 1).flatten(1), feature_map


class EvenExposure(nn.Module):
    """Divides a tile by its mean brightness, so that exposure does not sway the verdict."""

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        brightness = nn.functional.adaptive_avg_pool2d(tiles, 1).mean(1, keepdim=True)
        # The cap keeps one glint from using up INT8's range.
        return ((tiles / (brightness + 4 / 255)).clamp(0.0, 4.0) - 1) * 1.5


def input_spec(size: tuple[int, int], grey: bool) -> InputSpec:
    """Pixels from 0 to 1: the trunk evens them out itself."""
    depth = 1 if grey else 3
    return InputSpec(*size, "grey" if grey else "rgb", (0.0,) * depth, (1.0,) * depth)


def build_trunk(arch: str, spec: InputSpec, pretrained: bool) -> Trunk:
    architecture = ARCHITECTURES[arch]
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        resnet = timm.create_model(_WEIGHTS, pretrained=pretrained, in_chans=spec.depth)
    except Exception as error:  # the hub's client raises many kinds
        raise RailedgeError(
            f"Cannot get the weights timm/{_WEIGHTS} ({brief(error)}). "
            "Connect to huggingface.co once, or copy its cache folder from a machine that has."
        ) from error
    stages = [getattr(resnet, f"layer{number}")[: architecture.blocks_per_stage] for number in (1, 2, 3)]
    if architecture.blocks_per_stage == 1:
        keep_strongest_channels(resnet, [stage[0] for stage in stages], architecture.widths)
    stem = [getattr(resnet, name) for name in ("conv1", "bn1", "act1", "maxpool")]
    return Trunk([EvenExposure(), *stem, *stages], architecture.widths[-1])


def gflop(trunk: Trunk, spec: InputSpec) -> float:
    """Per tile, counting two operations for each multiply-add."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        trunk(torch.zeros(1, spec.depth, spec.height, spec.width))
    return counter.get_total_flops() / 1e9
