"""This module cuts a labelled picture into the tiles that are scored and the windows that training draws."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.core.classes import HEALTHY, TrackClass, class_key, sound_class
from edge.core.fastenings import OF_FASTENINGS
from edge.core.tiling import WHOLE, Tiling
from edge.tools.dataset.regions import around_fastenings, box_in_tile, span_along, whole_and_boxes
from edge.tools.dataset.sample import Box, LabelledFile
from engines.patch import Patch, Region
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles
from training.disk_cache import DiskCache
from training.framing import Framer
from training.photos import Tile, TrainingWindow
from training.strips import Strip

_WINDOWS_A_TILE = 24
_FRAME_WEIGHT = 2.0  # a frame of several tiles counts as this many close-ups


class Pieces(NamedTuple):
    """These are the tiles and the training windows that were cut from one picture."""

    tiles: tuple[Tile, ...] = ()
    windows: tuple[TrainingWindow, ...] = ()
    is_frame: bool = False
    is_weak: bool = False

    @classmethod
    def joined(cls, parts: Sequence["Pieces"]) -> "Pieces":
        return cls(tuple(t for part in parts for t in part.tiles), tuple(w for part in parts for w in part.windows))


class Cutter:
    """A cutter stores a picture's pieces in the disk cache, and returns their keys. Threads may share it."""

    def __init__(
        self, framer: Framer, spec: InputSpec, tiling: Tiling, classes: Sequence[TrackClass], unboxed_is_healthy: bool
    ) -> None:
        self.cache = DiskCache()
        self._framer, self._spec, self._tiling, self._classes = framer, spec, tiling, classes
        self._canvas_spec = spec._replace(width=2 * spec.width, height=2 * spec.height)
        self._unboxed_is_healthy = unboxed_is_healthy
        self._index_of = {class_key(each.name): index for index, each in enumerate(classes)}

    def cut(self, picture: Picture, sample: LabelledFile) -> Pieces:
        if sample.label is None and self._tiling.mode == WHOLE and not self._framer.has_regions:
            if self._tiling == OF_FASTENINGS:
                regions = around_fastenings(sample.boxes, picture)
            else:
                regions = whole_and_boxes(sample.boxes, picture, self._classes)
            return Pieces.joined(
                [self._one(picture, rect, self._label(name), 1 / len(regions)) for rect, name in regions]
            )
        strips = [strip for rail in self._framer.view(picture, self._tiling).rails for strip in Strip.along(rail)]
        if sample.label is None:
            return Pieces.joined([self._boxed(picture, strip, sample.boxes) for strip in strips])
        label, count = self._label(sample.label), sum(len(strip.tiles) for strip in strips)
        if count == 1:
            return self._one(picture, strips[0].tiles[0], label, 1.0)
        frame = Pieces.joined([self._labelled(picture, strip, label, _FRAME_WEIGHT / count) for strip in strips])
        return frame._replace(is_frame=True, is_weak=self._classes[label].role != HEALTHY)

    def _label(self, name: str) -> int:
        return self._index_of[class_key(name)]

    def _tile(self, picture: Picture, region: Region, label: int) -> Tile:
        return Tile(self.cache.put(cut_tiles(picture, [region], self._spec)[0]), label)

    def _one(self, picture: Picture, region: Region, label: int, weight: float) -> Pieces:
        canvas = self.cache.put(cut_tiles(picture, [region], self._canvas_spec)[0])
        window = TrainingWindow(canvas, self._spec.width, self._spec.height, label, weight)
        return Pieces((self._tile(picture, region, label),), (window,))

    def _canvas(self, picture: Picture, strip: Strip) -> tuple[int, float]:
        """Store the strip, and return its key and the column of its centre line."""
        pixels = strip.pixels(picture, self._canvas_spec)
        return self.cache.put(pixels), pixels.shape[1] / 2

    def _labelled(self, picture: Picture, strip: Strip, label: int, weight: float) -> Pieces:
        """Each of the strip's tiles gets one window, in the same order."""
        (canvas, x), height = self._canvas(picture, strip), self._canvas_spec.height
        windows = (TrainingWindow(canvas, x, (start + 0.5) * height, label, weight) for start in strip.starts)
        return Pieces(tuple(self._tile(picture, tile, label) for tile in strip.tiles), tuple(windows))

    def _boxed(self, picture: Picture, strip: Strip, boxes: Sequence[Box]) -> Pieces:
        """Windows slide along the strip in small steps, and are kept where the boxes make their class clear."""
        (canvas, x), height = self._canvas(picture, strip), self._canvas_spec.height
        sliding = np.linspace(0, strip.starts[-1], 1 + int(_WINDOWS_A_TILE * strip.starts[-1])).tolist()
        clear: dict[Box | None, list[tuple[float, Patch]]] = collections.defaultdict(list)
        for start in sliding:
            patch = strip.tile_at(start)
            is_clear, shown = box_in_tile(boxes, patch, picture.size)
            if is_clear and (shown or self._unboxed_is_healthy):
                clear[shown].append((start, patch))
        first = (
            _WINDOWS_A_TILE // 2 if len(sliding) > 2 * _WINDOWS_A_TILE else 0
        )  # a short strip has few to choose from
        tiles, windows = [], []
        for shown, places in clear.items():
            label = self._label(shown.label if shown else sound_class(self._classes))
            plain = places[len(places) // 2 :][:1] if shown else places[first::_WINDOWS_A_TILE]
            tiles += [self._tile(picture, patch, label) for _, patch in plain]
            weight = min(1 / len(places), 4 / _WINDOWS_A_TILE) if shown else 1 / _WINDOWS_A_TILE
            for start, patch in places:
                reach = max(abs(end - 0.5) for end in span_along(shown, patch, picture.size)) if shown else 0
                windows.append(TrainingWindow(canvas, x, (start + 0.5) * height, label, weight, reach * height))
        return Pieces(tuple(tiles), tuple(windows))
