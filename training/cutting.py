"""This module cuts a labelled picture into the tiles that are scored and the windows that training draws."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from edge.core.classes import TrackClass, class_key, sound_class
from edge.model.manifest import WHOLE, Tiling
from edge.tools.dataset.regions import box_in_tile, whole_and_boxes
from edge.tools.dataset.sample import Box, LabelledFile
from edge.vision.tiler import Rail, View
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec, cut_tiles
from training.disk_cache import DiskCache
from training.framing import rail_view, training_tile
from training.photos import Tile, TrainingWindow

_WINDOWS_A_TILE = 24
_MARGIN = 1 / 6  # of a tile, beside the rail
Piece = tuple[list[Tile], list[TrainingWindow]]


class Cutter:
    """A cutter stores a picture's pieces in the disk cache, and returns their keys. Threads may share it."""

    def __init__(self, spec: InputSpec, tiling: Tiling, classes: Sequence[TrackClass], cache: DiskCache) -> None:
        self._spec, self._tiling, self._classes, self._cache = spec, tiling, classes, cache
        self._index_of = {class_key(each.name): index for index, each in enumerate(classes)}

    def cut(self, picture: Picture, sample: LabelledFile) -> tuple[tuple[Tile, ...], tuple[TrainingWindow, ...]]:
        if sample.label is not None:
            rect, turned = training_tile(picture, self._tiling)
            pieces = [self._one(picture, rect, turned, sample.label, 1.0)]
        elif self._tiling.mode == WHOLE:
            regions = whole_and_boxes(sample.boxes, picture, self._classes)
            pieces = [self._one(picture, rect, False, label, 1 / len(regions)) for rect, label in regions]
        else:
            view = rail_view(picture, self._tiling)
            pieces = [self._along(picture, view, rail, sample.boxes) for rail in view.rails]
        return tuple(t for tiles, _ in pieces for t in tiles), tuple(w for _, windows in pieces for w in windows)

    def _label(self, name: str) -> int:
        return self._index_of[class_key(name)]

    def _put(self, picture: Picture, rect: Rect, turned: bool, width: int, height: int) -> int:
        return self._cache.put(cut_tiles(picture, [rect], self._spec._replace(width=width, height=height), turned)[0])

    def _one(self, picture: Picture, rect: Rect, turned: bool, name: str, weight: float) -> Piece:
        width, height, label = self._spec.width, self._spec.height, self._label(name)
        tile, canvas = (self._put(picture, rect, turned, scale * width, scale * height) for scale in (1, 2))
        return [Tile(tile, label)], [TrainingWindow(canvas, width, height, label, weight)]

    def _along(self, picture: Picture, view: View, rail: Rail, boxes: Sequence[Box]) -> Piece:
        spec, side, order = self._spec, rail.tiles[0].width, -1 if view.turned else 1
        area = _with_margin(Rect.around(rail.tiles), round(_MARGIN * side), picture)
        scale = 2 * np.array([spec.width, spec.height]) / side

        def on_canvas(x: float, y: float) -> list[float]:
            return (np.array([x - area.x, y - area.y])[::order] * scale).tolist()

        width, height = map(round, on_canvas(area.x + area.width, area.y + area.height))
        sound = self._label(sound_class(self._classes))
        canvas = self._put(picture, area, view.turned, width, height)

        clear: dict[Box | None, list[Rect]] = collections.defaultdict(list)
        sliding = list(_sliding_windows(rail.tiles))
        first = (
            _WINDOWS_A_TILE // 2 if len(sliding) > 2 * _WINDOWS_A_TILE else 0
        )  # a short frame has few to choose from
        for rect in sliding:
            is_clear, shown = box_in_tile(boxes, rect, picture.size)
            clear[shown] += [rect] * is_clear
        tiles, windows = [], []
        for shown, rects in clear.items():
            label = self._label(shown.label) if shown and shown.label else sound
            plain = rects[len(rects) // 2 :][:1] if shown else rects[first::_WINDOWS_A_TILE]
            tiles += [Tile(self._put(picture, rect, view.turned, spec.width, spec.height), label) for rect in plain]
            corners = (shown[1:3], shown[3:]) if shown else ()
            ends = [on_canvas(across * picture.size[0], down * picture.size[1])[1] for across, down in corners]
            for rect in rects:
                x, y = on_canvas(rect.x + side / 2, rect.y + side / 2)
                weight = min(1 / len(rects), 4 / _WINDOWS_A_TILE) if shown else 1 / _WINDOWS_A_TILE
                windows.append(
                    TrainingWindow(canvas, x, y, label, weight, max((abs(end - y) for end in ends), default=0))
                )
        return tiles, windows


def _with_margin(rect: Rect, margin: int, picture: Picture) -> Rect:
    x, y = max(0, rect.x - margin), max(0, rect.y - margin)
    right, bottom = np.minimum([rect.x + rect.width + margin, rect.y + rect.height + margin], picture.size).tolist()
    return Rect(x, y, right - x, bottom - y)


def _sliding_windows(tiles: Sequence[Rect]) -> Iterator[Rect]:
    """Yield squares from the first tile to the last, in small steps."""
    first, last = tiles[0], tiles[-1]
    count = 1 + _WINDOWS_A_TILE * max(abs(last.x - first.x), abs(last.y - first.y)) // first.width
    for x, y in np.linspace(first[:2], last[:2], count).round().astype(int).tolist():
        yield first._replace(x=x, y=y)
