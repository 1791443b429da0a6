"""This module makes VGG16-Rf, and the steps of its ablation, from VGG16's weights."""

from typing import Any

import torch
from torch import nn

from training.architectures import Vgg

_SEPARABLE_BLOCKS, _ATTENDED_BLOCKS = (1, 2), (3, 4, 5)
_REDUCTION, _SPATIAL_KERNEL = 16, 7
_OPEN = 3.0  # a gate starts at sigmoid(3), so the pretrained features pass


class Cbam(nn.Module):
    """A convolutional block attention module weighs a feature map's channels, and then its places."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        widen = nn.Conv2d(channels // _REDUCTION, channels, 1)
        self.mlp = nn.Sequential(nn.Conv2d(channels, channels // _REDUCTION, 1), nn.ReLU(), widen)
        self.spatial = nn.Conv2d(2, 1, _SPATIAL_KERNEL, padding=_SPATIAL_KERNEL // 2)
        gates: tuple[tuple[Any, float], ...] = ((widen, _OPEN / 2), (self.spatial, _OPEN))
        for gate, bias in gates:
            nn.init.normal_(gate.weight, std=1e-4)
            nn.init.constant_(gate.bias, bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pooled = torch.cat([x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)], 2)
        x = x * self.mlp(pooled).sum(2, keepdim=True).sigmoid()
        return x * self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()


@torch.no_grad()
def vgg_layers(vgg16: Any, shape: Vgg, width: int, height: int) -> tuple[list[nn.Module], int]:
    """Return the trunk's layers, and the number of their features."""
    layers: list[nn.Module] = []
    block, channels = 1, 0
    for layer in vgg16.features:
        if isinstance(layer, nn.Conv2d):
            channels = layer.out_channels
            if shape.separable and block in _SEPARABLE_BLOCKS and layer.in_channels == channels:
                layer = _separable(layer)
        layers.append(layer)
        if isinstance(layer, nn.MaxPool2d):
            layers += [Cbam(channels)] if shape.attention and block in _ATTENDED_BLOCKS else []
            block += 1
    if not shape.fully_connected:
        return layers, channels
    first, second = _for_map_size(vgg16.pre_logits.fc1, (height // 32, width // 32)), vgg16.pre_logits.fc2
    return [*layers, first, nn.ReLU(), nn.Dropout(0.5), second, nn.ReLU()], second.out_channels


def _separable(conv: Any) -> nn.Module:
    """Return a depthwise and a pointwise convolution that are, for each input channel, the rank-1 fit of `conv`."""
    channels = conv.in_channels
    left, strengths, right = torch.linalg.svd(conv.weight.transpose(0, 1).flatten(2), full_matrices=False)
    depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    pointwise = nn.Conv2d(channels, conv.out_channels, 1)
    depthwise.weight.copy_(right[:, 0].view_as(depthwise.weight))
    pointwise.weight.copy_((left[:, :, 0] * strengths[:, :1]).T[:, :, None, None])
    pointwise.bias = conv.bias
    return nn.Sequential(depthwise, pointwise)


def _for_map_size(dense: Any, size: tuple[int, int]) -> nn.Module:
    """Resize the first hidden layer, which was trained on a 7x7 map, for a map of another size."""
    resized = nn.Conv2d(dense.in_channels, dense.out_channels, size, device="meta")
    resized.weight = nn.Parameter(nn.functional.adaptive_avg_pool2d(dense.weight, size) * 49 / (size[0] * size[1]))
    resized.bias = dense.bias
    return resized
