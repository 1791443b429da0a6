"""This module defines the finder's networks. They use only operators that TensorRT 8.2 has."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.vision.network_shapes import CLOSE_UP, FOLLOW, SEARCH

Pair = int | tuple[int, int]


def _layer(inputs: int, outputs: int, stride: Pair = 1, dilation: tuple[int, int] = (1, 1), size: int = 3) -> nn.Module:
    padding = (dilation[0] * (size // 2), dilation[1] * (size // 2))
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _contrast(tiles: Tensor) -> Tensor:
    """Return the logarithm less its mean, so that exposure does not matter. The mean leaves out black borders."""
    levels, is_lit = torch.log(tiles + 1.5 / 255), torch.clamp(tiles * 255, 0, 1)
    return levels - (levels * is_lit).mean((2, 3), keepdim=True) / (is_lit.mean((2, 3), keepdim=True) + 1e-3)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


class CloseUpNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _layer(1, 16, 2),
            _layer(16, 32, 2),
            _layer(32, 32, 2),
            _layer(32, 48),
            _layer(48, 48, 2),
            nn.Conv2d(48, 48, 3),
            nn.ReLU(),
            nn.Conv2d(48, CLOSE_UP.outputs, 1),
        )

    def forward(self, tiles: Tensor) -> Tensor:
        return self.layers(_contrast(tiles))


class SearchNetwork(nn.Module):
    """The search network is a U-net, whose deepest cells see the whole tile."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(1, 16, 2, size=5), _layer(16, 32, 2), _layer(32, 32))
        self.middle = nn.Sequential(_layer(32, 48, 2), _layer(48, 48))
        self.coarse = _layer(48, 64, 2)
        self.context = nn.ModuleList(_layer(64, 64, dilation=(step, step)) for step in (1, 2, 3))
        self.from_coarse, self.up_middle = _layer(64, 48, size=1), _layer(48, 48)
        self.from_middle, self.up_fine = _layer(48, 32, size=1), _layer(32, 32)
        self.head = nn.Conv2d(32, SEARCH.outputs, 1)

    def forward(self, tiles: Tensor) -> Tensor:
        fine = self.fine(_contrast(tiles))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        middle = self.up_middle(middle + _doubled(self.from_coarse(coarse)))
        return self.head(self.up_fine(fine + _doubled(self.from_middle(middle))))


class FollowNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(1, 16, 2, size=5), _layer(16, 32, 2), _layer(32, 32), _layer(32, 48, (2, 1)))
        self.context = nn.ModuleList(_layer(48, 48, dilation=steps) for steps in ((1, 2), (2, 4), (1, 1)))
        self.whole_length = _layer(48, 48, size=1)
        self.head = nn.Conv2d(48, FOLLOW.outputs, 1)

    def forward(self, tiles: Tensor) -> Tensor:
        features = self.stem(_contrast(tiles))
        for index, layer in enumerate(self.context):
            if index == 1:  # a rail looks alike along its length, so each row hears from all the others
                features = features + self.whole_length(features.mean(2, keepdim=True))
            features = features + layer(features)
        return self.head(features)
