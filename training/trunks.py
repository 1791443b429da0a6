"""This module builds a trunk from ImageNet weights."""

import logging
import os
from collections.abc import Sequence
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
import torch
from huggingface_hub import constants
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from engines.errors import RailedgeError, brief
from engines.preprocess import InputSpec
from training.architectures import ARCHITECTURES, SHUFFLENET, SmallResNet, Vgg
from training.pruning import keep_strongest_channels
from training.vgg import vgg_layers

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = 1_000_000


class Trunk(nn.Module):
    """A trunk takes normalised tiles of the shape (tile, channel, row, column) to pooled features and a feature map."""

    def __init__(self, layers: Sequence[nn.Module], features: int, pretrained: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.features, self.pretrained = features, pretrained
        self.lengthwise = isinstance(layers[0], StripeRemoval)

    def forward(self, tiles: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        feature_map = self.layers(tiles)
        return nn.functional.adaptive_avg_pool2d(feature_map, 1).flatten(1), feature_map

    def keep_early_layers(self) -> None:
        """Stop a published ResNet from learning before its third stage. Its statistics still follow the photos."""
        for name in ("conv1", "bn1", "layer1", "layer2"):
            self.layers[0].get_submodule(f"network.{name}").requires_grad_(False)


class ExposureNormalisation(nn.Module):
    """This layer divides a tile by its mean brightness, so that exposure does not sway the verdict."""

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        brightness = nn.functional.adaptive_avg_pool2d(tiles, 1).mean(1, keepdim=True)
        # The cap keeps one glint from using up INT8's range.
        return ((tiles / (brightness + 4 / 255)).clamp(0.0, 4.0) - 1) * 1.5


class StripeRemoval(nn.Module):
    """This layer gives the logarithm of a rail tile, and what is left of that without the stripes along the rail.

    The stripes differ from run to run, and hide faint marks. Exposure is only an offset here, and drops out.
    """

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        levels = (tiles + 6 / 255).log()
        stripes = levels.mean(2, keepdim=True)
        marks = levels - stripes
        if tiles.shape[1] > 1:  # even a mean of one channel takes a twentieth of the trunk's time
            marks = marks.mean(1, keepdim=True)
        both = torch.cat([1.5 * (levels - stripes.mean((1, 3), keepdim=True)), 4 * marks], 1).clamp(-4, 4)
        return both.contiguous(memory_format=torch.channels_last) if self.training else both  # it trains faster so


@torch.no_grad()
def _adapt_stem_to_stripe_removal(stem: Any) -> None:
    """Give the first convolution an input for the marks, and drop its outer ring, which takes a sixth of the time."""
    weight = stem.weight[:, :, 1:-1, 1:-1]
    stem.weight = nn.Parameter(torch.cat([weight, weight.sum(1, keepdim=True)], 1) / 2)
    stem.in_channels, stem.kernel_size, stem.padding = stem.in_channels + 1, (5, 5), (2, 2)


class _Published(nn.Module):
    """This module runs one of timm's networks up to its pooling."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        return self.network.forward_features(tiles)


def input_spec(arch: str, size: tuple[int, int] | None, grey: bool) -> InputSpec:
    architecture = ARCHITECTURES[arch]
    size = size or (architecture.size, architecture.size)
    if min(size) < architecture.least_size:
        raise RailedgeError(f"{arch} needs at least {architecture.least_size} pixels a side. Give a larger --size.")
    if not isinstance(architecture.shape, SmallResNet):
        return InputSpec(*size, "rgb", *architecture.normalisation)
    depth = 1 if grey else 3
    return InputSpec(*size, "grey" if grey else "rgb", (0.0,) * depth, (1.0,) * depth)  # it evens them out itself


def build_trunk(arch: str, spec: InputSpec, pretrained: bool, lengthwise: bool = False) -> Trunk:
    """Build one of the ARCHITECTURES. `lengthwise` is for tiles in which a rail runs from top to bottom."""
    architecture = ARCHITECTURES[arch]
    if architecture.weights == SHUFFLENET:
        return _shufflenet(pretrained)
    network, shape = _from_timm(architecture.weights, spec.depth, pretrained), architecture.shape
    if isinstance(shape, SmallResNet):
        stages = [getattr(network, f"layer{n + 1}")[: shape.blocks_per_stage] for n in range(len(shape.widths))]
        if shape.blocks_per_stage == 1:
            keep_strongest_channels(network, [stage[0] for stage in stages], shape.widths)
        stem = [getattr(network, name) for name in ("conv1", "bn1", "act1", "maxpool")]
        if lengthwise:
            _adapt_stem_to_stripe_removal(network.conv1)
        return Trunk(
            [StripeRemoval() if lengthwise else ExposureNormalisation(), *stem, *stages], shape.widths[-1], pretrained
        )
    if isinstance(shape, Vgg):
        return Trunk(*vgg_layers(network, shape, spec.width, spec.height), pretrained)
    return Trunk([_Published(network)], network.num_features, pretrained)


def _from_timm(name: str, depth: int, pretrained: bool) -> Any:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Some sites give a huge number to mean no timeout, and the hub's client overflows on it.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    try:
        return timm.create_model(name, pretrained=pretrained, in_chans=depth, num_classes=0)
    except Exception as error:  # the hub's client raises many kinds
        raise RailedgeError(
            f"Cannot get the weights timm/{name} ({brief(error)}). "
            "Connect to huggingface.co once, copy its cache folder from a machine that has, or give --from-scratch."
        ) from error


def _shufflenet(pretrained: bool) -> Trunk:
    from torchvision.models import shufflenet_v2_x1_0

    try:
        network = shufflenet_v2_x1_0(weights="DEFAULT" if pretrained else None, progress=False)
    except OSError as error:
        log.warning("No pretrained ShuffleNetV2 can be had from pytorch.org (%s). It starts at random.", brief(error))
        network, pretrained = shufflenet_v2_x1_0(), False
    return Trunk(list(network.children())[:-1], network.fc.in_features, pretrained)


def gflop(trunk: nn.Module, spec: InputSpec) -> float:
    """Return the trunk's GFLOP for one tile, counting two operations for each multiply-add."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        trunk.eval()(torch.zeros(1, spec.depth, spec.height, spec.width))
    return counter.get_total_flops() / 1e9
