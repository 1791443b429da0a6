"""Train a YOLO11n detector or a PatchCore on the starter's real strips, and print its scores as JSON.

The arguments are `yolo` or `patchcore`, and the shared folder. Both judge the tiles that railedge's finder lays.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# No usage reports, no installs, and no settings left in the home folder.
os.environ.update(CI="true", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd())
sys.path.insert(0, str(Path(__file__).parent.parent))

import cv2
import numpy as np
import torch

from benchmarks.starter import compared_scores
from edge.core.verdict import FINDING, HEALTHY, Defect, TileVerdict, Verdict
from edge.inspector import Inspector
from engines.patch import Patch
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles, resize
from training.architectures import IMAGENET
from training.starter.classes import DIRT, KIND_OF, NAMES, SIDE, LabelledStrip
from training.starter.real_strips import BREADTH_PX, TILE_PX, RealStrips
from training.trunks import build_trunk

Mark = tuple[str, float, tuple[float, float, float, float]]  # a class, a confidence, and corners in shares of a tile
Detector = Callable[[np.ndarray], list[list[Mark]]]
_TILES = InputSpec(SIDE, SIDE, "grey", (0.0,), (1.0,))
_EPOCHS, _SOUND_KEPT, _LEAST_AREA = 25, 6, 30  # the second is one in so many; the last is in pixels
_MEMORISED, _CORESET, _ALARMS_PERCENT = 400, 0.02, 3


class Peer:
    """A peer answers as an inspector does, so that the same code scores both."""

    def __init__(self, inspector: Inspector, detector: Detector) -> None:
        self._inspector, self._detector = inspector, detector

    def inspect(self, frame: np.ndarray) -> Verdict:
        view = self._inspector.tiler().view(Picture(frame))
        if view.problem:
            return Verdict.unusable(view.problem)
        found = self._detector(cut_tiles(Picture(frame), view.patches, _TILES)[:, :, :, 0])
        defects = [[_defect(patch, mark) for mark in marks] for patch, marks in zip(view.patches, found)]
        tiles = [_tile(patch, own) for patch, own in zip(view.patches, defects)]
        worst = max(tiles, key=lambda each: (each.outcome == FINDING, each.confidence))
        return Verdict(worst.outcome, worst.label, worst.confidence, None, tuple(tiles), tuple(sum(defects, [])))  # noqa: RUF017


def _defect(patch: Patch, mark: Mark) -> Defect:
    label, confidence, (left, top, right, bottom) = mark
    outline = tuple(patch.part((left, right), (top, bottom)).corners)
    outcome = HEALTHY if label == NAMES[DIRT] else FINDING
    return Defect(label, confidence, outcome, {}, 0, (top, bottom), (left, right), outline, 0, 0, 0)


def _tile(patch: Patch, defects: list[Defect]) -> TileVerdict:
    surest = max(defects, key=lambda each: each.confidence, default=None)
    if surest is None:
        return TileVerdict(patch, HEALTHY, HEALTHY, 0.0, {})
    return TileVerdict(patch, surest.outcome, surest.label, surest.confidence, {})


def _training_tiles(data: Path) -> Iterator[LabelledStrip]:
    strips, left = RealStrips.cut(data), (BREADTH_PX - TILE_PX) // 2
    for pixels, classes in strips.line_scan + strips.trolley:
        for top in range(0, len(pixels) - TILE_PX + 1, TILE_PX):
            box = slice(top, top + TILE_PX), slice(left, left + TILE_PX)
            yield LabelledStrip(resize(pixels[box], SIDE, SIDE), classes[box])


def yolo(data: Path) -> Detector:
    """It starts from random weights, since Ultralytics' are not on the model hub. It runs through OpenVINO."""
    from ultralytics import YOLO

    for folder in ("images/train", "labels/train", "images/val"):
        Path("boxes", folder).mkdir(parents=True)
    for number, (pixels, classes) in enumerate(_training_tiles(data)):
        lines = []
        for index in (each for each in np.unique(classes) if KIND_OF[each] >= 0):
            for x, y, width, height, area in cv2.connectedComponentsWithStats((classes == index).view(np.uint8))[2][1:]:
                shares = np.array([x + width / 2, y + height / 2, width, height]) / TILE_PX
                lines += [f"{index} {' '.join(map(str, shares))}\n"] * int(area >= _LEAST_AREA)
        if lines or number % _SOUND_KEPT == 0:
            cv2.imwrite(f"boxes/images/train/{number}.png", pixels)
            Path(f"boxes/labels/train/{number}.txt").write_text("".join(lines))
    cv2.imwrite("boxes/images/val/unused.png", pixels)
    description = {"path": str(Path("boxes").resolve()), "train": "images/train", "val": "images/val", "names": NAMES}
    Path("boxes.yaml").write_text(json.dumps(description))
    model = YOLO("yolo11n.yaml")
    settings = {"epochs": _EPOCHS, "batch": 32, "flipud": 0.5, "val": False, "plots": False, "workers": 0, "amp": False}
    model.train(data="boxes.yaml", imgsz=SIDE, project=os.getcwd(), verbose=False, **settings)
    exported = YOLO(model.export(format="openvino", imgsz=SIDE, dynamic=True), task="detect")

    def detect(tiles: np.ndarray) -> list[list[Mark]]:
        results = exported.predict([cv2.merge([tile] * 3) for tile in tiles], imgsz=SIDE, verbose=False)
        boxes = [zip(each.boxes.cls.tolist(), each.boxes.conf.tolist(), each.boxes.xyxyn.tolist()) for each in results]
        return [[(NAMES[int(index)], confidence, box) for index, confidence, box in own] for own in boxes]

    return detect


def patchcore(data: Path) -> Detector:
    """It remembers sound training tiles. Its threshold passes 3% of the other sound ones, and it names no class."""
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    def batch(tiles: np.ndarray) -> torch.Tensor:
        mean, spread = (torch.tensor(each)[:, None, None] for each in IMAGENET)
        return (torch.from_numpy(tiles)[:, None] / 255 - mean) / spread

    sound = np.array([pixels for pixels, classes in _training_tiles(data) if not classes.any()])
    np.random.default_rng(0).shuffle(sound)
    build_trunk("resnet18", _TILES, pretrained=True)  # fetches the weights
    model = PatchcoreModel(layers=["layer2", "layer3"], backbone="resnet18").train()
    with torch.no_grad():
        model(batch(sound[:_MEMORISED]))
        model.subsample_embedding(_CORESET)
        least = np.percentile(model.eval()(batch(sound[_MEMORISED : 2 * _MEMORISED])).pred_score, 100 - _ALARMS_PERCENT)

    @torch.no_grad()
    def detect(tiles: np.ndarray) -> list[list[Mark]]:
        found, marks = model(batch(tiles)), []
        for score, heat in zip(found.pred_score.tolist(), found.anomaly_map[:, 0].numpy()):
            x, y, width, height = np.array(cv2.boundingRect((heat > 0.85 * heat.max()).view(np.uint8))) / SIDE
            marks.append([("anomaly", score, (x, y, x + width, y + height))] * int(score > least))
        return marks

    return detect


def main() -> None:
    shared = Path(sys.argv[2])
    detector = {"yolo": yolo, "patchcore": patchcore}[sys.argv[1]](shared / "data")
    with Inspector(backend="cpu") as inspector:
        start = time.process_time()
        scores = compared_scores(Peer(inspector, detector), shared)
    print(json.dumps({**scores, "CPU seconds for all of that": time.process_time() - start}))


if __name__ == "__main__":
    main()
