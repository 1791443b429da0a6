"""VGG16-Rf at 224 px, run the usual way: OpenCV, ONNX Runtime FP32, scikit-learn. Untrained; that costs no time.

Prints tiles per second. Argument: FOLDER.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from torch import nn

from export.from_run import to_onnx
from training.trunks import Trunk, input_spec

_BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
_TILES, _WARM_UP = 45, 5


class Cbam(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // 16
        self.mlp = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x * (self.mlp(x.mean((2, 3), keepdim=True)) + self.mlp(x.amax((2, 3), keepdim=True))).sigmoid()
        return x * self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()


def vgg16_rf() -> Trunk:
    layers: list[nn.Module] = []
    inputs = 3
    for block, (width, convolutions) in enumerate(_BLOCKS):
        for index in range(convolutions):
            if block < 2 and index == 1:
                layers += [nn.Conv2d(width, width, 3, padding=1, groups=width), nn.Conv2d(width, width, 1)]
            else:
                layers.append(nn.Conv2d(inputs, width, 3, padding=1))
            layers.append(nn.ReLU())
            inputs = width
        layers += [nn.MaxPool2d(2), *([Cbam(width)] if block >= 2 else [])]
    return Trunk(layers, inputs)


def main() -> None:
    import onnxruntime  # after `engines`, which turns its telemetry off

    spec, random = input_spec((224, 224), grey=False), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(to_onnx(vgg16_rf(), spec).SerializeToString())
    forest = RandomForestClassifier(100, random_state=0).fit(random.random((300, 512)), np.arange(300) % 5)
    times = []
    for path in sorted(Path(sys.argv[1]).iterdir())[:_TILES]:
        pixels = np.asarray(cv2.imread(str(path)))
        batch = cv2.dnn.blobFromImage(pixels, 1 / 58, (224, 224), (124, 116, 104), swapRB=True)
        forest.predict_proba(session.run(["features"], {"tiles": batch})[0])
        times.append(time.perf_counter())
    print((len(times) - 1 - _WARM_UP) / (times[-1] - times[_WARM_UP]))


if __name__ == "__main__":
    main()
