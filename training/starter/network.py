"""This module defines the starter's trunk, which takes a strip of any length to its map."""

from typing import Any

import torch
from torch import nn

from edge.model.strip_map.layout import FIRST_FEATURE, MARK_CHANNELS
from training.starter.classes import NAMES
from training.starter.examples import INPUT
from training.trunks import build_trunk

CHANNELS = 48
# The first features are trained to name the classes. The others stay a fixed mixture of the last layer, from which a
# forest can learn classes that the trunk was never taught.
CLASS_CHANNELS = slice(FIRST_FEATURE, FIRST_FEATURE + len(NAMES))
_RARELY_MARKED = -4.0


class StripTrunk(nn.Module):
    """This is one of the small ResNets, with its coarsest stage added back onto the one before it."""

    def __init__(self, pretrained: bool = False, arch: str = "rail-s") -> None:
        super().__init__()
        layers: Any = build_trunk(arch, INPUT, pretrained, lengthwise=True).layers
        self.fine, self.coarse = layers[:-1], layers[-1]
        last = self.coarse[0].conv2
        last.dilation, last.padding = (2, 1), (2, 1)  # a mark is told from the rail before and after it
        width = self.coarse[0].conv1.in_channels
        self.narrow = nn.Sequential(nn.Conv2d(last.out_channels, width, 1, bias=False), nn.BatchNorm2d(width))
        self.mix = nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
        self.map: Any = nn.Conv2d(width, CHANNELS, 1)
        assert self.map.bias is not None
        with torch.no_grad():
            self.map.bias.zero_()[MARK_CHANNELS] = _RARELY_MARKED
            self.map.weight[CLASS_CHANNELS.stop :] *= 6  # to about the logits' range, which INT8 makes them share

    def forward(self, strips: torch.Tensor) -> torch.Tensor:
        fine = self.fine(strips)
        coarse = nn.functional.interpolate(self.narrow(self.coarse(fine)), scale_factor=2)
        return self.map(self.mix(fine + coarse))
