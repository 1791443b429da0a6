"""This module cuts labelled strips from the training frames of `rail-frames` and `trolley`.

The trolley's marks, in trolley_marks.csv, are model-labelled. Each is a stroke from its top to its bottom, in the
frame's pixels. Rail that no stroke covers is sound, and `unsure` covers what could not be told.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.tiling import RAIL, Tiling
from engines.errors import RailedgeError
from engines.patch import Patch
from engines.picture import Picture
from training.starter.classes import DAMAGE, DIRT, HEALTHY, JOINT, NAMES, SCRATCH, UNSURE, LabelledStrip

TILE_PX, BREADTH_PX = 120, 192  # a stored strip is finer and broader than the trunk's, so that it can be moved about
TILING = Tiling(RAIL, 384, 0.95)
_LINE_SCAN_CLASSES = DAMAGE, DIRT, UNSURE, JOINT, DAMAGE, DAMAGE, SCRATCH, DAMAGE  # by their numbers in its labels
_BOX_FILLED = 0.85  # its boxes are loose
_GROUND_COLUMNS = 400


class RealStrips(NamedTuple):
    line_scan: list[LabelledStrip]
    trolley: list[LabelledStrip]
    ground: list[np.ndarray]  # beside the trolley's rail, at the strips' scale

    @classmethod
    def cut(cls, data: Path) -> "RealStrips":
        frames = sorted((data / "rail-frames" / "images" / "train").glob("*.jpg"))
        if not frames or not (data / "trolley" / "train").is_dir():
            raise RailedgeError(f"{data} must hold rail-frames/images/train and trolley/train.")
        ground = [_grey(path)[:, :_GROUND_COLUMNS] for path in sorted(data.glob("trolley/train/*/*.jpg"))[::8]]
        ground = [cv2.resize(each, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA) for each in ground]
        return cls([_line_scan_strip(path) for path in frames], list(_trolley_strips(data / "trolley")), ground)

    def save(self, path: Path) -> None:
        arrays = {f"ground {number}": [each] for number, each in enumerate(self.ground)}
        for source in ("line_scan", "trolley"):
            arrays |= {f"{source} {number}": list(strip) for number, strip in enumerate(getattr(self, source))}
        np.savez_compressed(path, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "RealStrips":
        strips = cls([], [], [])
        with np.load(path) as arrays:
            for name, planes in arrays.items():
                getattr(strips, name.split()[0]).append(LabelledStrip(*planes) if len(planes) > 1 else planes[0])
        return strips


def _grey(path: Path) -> np.ndarray:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise RailedgeError(f"{path} is not a picture.")
    return pixels


def _line_scan_strip(path: Path) -> LabelledStrip:
    """The frame is black but for the head, so its brightest band is the rail."""
    scale = TILE_PX / TILING.tile_pixels
    pixels = cv2.resize(_grey(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame, size = LabelledStrip(pixels, np.zeros_like(pixels)), np.array(pixels.shape[::-1])
    lines = (path.parents[2] / "labels" / "train" / f"{path.stem}.txt").read_text().splitlines()
    for number, x, y, width, height in sorted((list(map(float, line.split())) for line in lines), key=lambda b: -b[4]):
        (x, y), (width, height) = size * (x, y), size * (width, height)
        _draw(frame, _LINE_SCAN_CLASSES[int(number)], (x, y - height / 2), (x, y + height / 2), width, _BOX_FILLED)
    middle = int(np.convolve(pixels.mean(axis=0), np.hanning(TILE_PX), "same").argmax())
    padded = (np.pad(plane, ((0, 0), (BREADTH_PX // 2,) * 2)) for plane in frame)
    return LabelledStrip(*(plane[:, middle : middle + BREADTH_PX].copy() for plane in padded))


def _trolley_strips(folder: Path) -> Iterator[LabelledStrip]:
    from training.framing import Framer  # a machine that only trains needs none of the picture readers

    strokes, framer = defaultdict(list), Framer()
    with Path(__file__).with_name("trolley_marks.csv").open(encoding="utf-8", newline="") as file:
        for name, label, *numbers in list(csv.reader(file))[1:]:
            strokes[name].append((UNSURE if label == "unsure" else NAMES.index(label), *map(float, numbers)))
    for name, marks in strokes.items():
        pixels = _grey(folder / name)
        frame = LabelledStrip(pixels, np.zeros_like(pixels))
        for index, x_top, y_top, x_bottom, y_bottom, width in marks:
            _draw(frame, int(index), (x_top, y_top), (x_bottom, y_bottom), width)
        yield _straightened(frame, framer.view(Picture(pixels), TILING).rails[0].tiles)


def _straightened(frame: LabelledStrip, tiles: tuple[Patch, ...]) -> LabelledStrip:
    centres, step = np.array([tile.centre for tile in tiles]), tiles[0].breadth / TILE_PX
    rows = np.arange(0, len(frame.pixels) - 1, step)
    x = np.polyval(np.polyfit(centres[:, 1], centres[:, 0], 2), rows)[:, None]
    x = (x + step * (np.arange(BREADTH_PX) - BREADTH_PX / 2)).astype(np.float32)
    y = np.broadcast_to(rows[:, None], x.shape).astype(np.float32)
    pixels = cv2.remap(cv2.GaussianBlur(frame.pixels, (0, 0), 0.5), x, y, cv2.INTER_LINEAR)
    return LabelledStrip(pixels, cv2.remap(frame.classes, x, y, cv2.INTER_NEAREST))


def _draw(
    frame: LabelledStrip,
    index: int,
    top: tuple[float, float],
    bottom: tuple[float, float],
    width: float,
    filled: float = 1,
) -> None:
    """Label a rounded box. What else lies in and just around the box is unsure."""
    rows, columns = np.ogrid[: frame.classes.shape[0], : frame.classes.shape[1]]
    half_length = (bottom[1] - top[1]) / 2
    along = (rows - top[1]) / half_length - 1
    across = np.abs(columns - top[0] - (along + 1) / 2 * (bottom[0] - top[0])) / (width / 2)
    is_box = (np.abs(along) < 1 + 3 / half_length) & (across < 1 + 6 / width)
    frame.classes[is_box & (frame.classes == HEALTHY)] = UNSURE
    if index != UNSURE:
        frame.label(np.abs(along) ** 3 + across**3 < filled**3, index)
