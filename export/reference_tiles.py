"""This module renders the tiles on which a device checks its engines, so that a bundle holds nobody's photos.

A fault shows only in the parts of a trunk that a tile excites. So many tiles are rendered and given the training
photos' average tones, and those are kept whose features are most like the photos'.
"""

import itertools

import numpy as np

from edge.input.demo import MARKS, render_tile
from edge.input.rendering.defects import DEFECTS, paint_defect
from edge.input.rendering.rail import head_surface
from edge.input.rendering.run import RenderedRun
from edge.input.rendering.texture import Random
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles
from export.model import ExportModel

REFERENCE_TILES = 6
_SIDE, _HEADS_PX = 256, (24, 48, 96, 232)
_TONED_FROM = 64
_SHARES = np.linspace(0, 1, 65)


def photo_tiles(model: ExportModel) -> np.ndarray:
    return model.retained.calibration_tiles[:REFERENCE_TILES]


def rendered_tiles(model: ExportModel) -> np.ndarray:
    retained = model.retained
    tiles = _with_tones_of(retained.calibration_tiles[:_TONED_FROM], _candidates(model.input))
    features = OnnxRuntimeEngine(model.graph.SerializeToString(), model.input, "").features(tiles)
    centres = [retained.features[retained.labels == label].mean(axis=0) for label in np.unique(retained.labels)]
    chosen: list[int] = []
    for centre in itertools.islice(itertools.cycle(centres), REFERENCE_TILES):
        nearest = np.argsort(np.linalg.norm(features - centre, axis=1), kind="stable").tolist()
        chosen.append(next(index for index in nearest if index not in chosen))
    return tiles[chosen]


def _candidates(spec: InputSpec) -> np.ndarray:
    """Return close-ups of a head, and track from four heights, with every mark that can be rendered."""
    pictures = [render_tile(mark, seed) for seed, mark in enumerate(MARKS)]
    for seed, (head_px, defect) in enumerate(itertools.product(_HEADS_PX, DEFECTS)):
        surface = head_surface(Random(seed), _SIDE, head_px)
        paint_defect(Random(seed), surface, defect, _SIDE // 2)
        pictures.append(RenderedRun(seed, (_SIDE, _SIDE), [surface], [_SIDE / 2]).frame(0))
    return np.concatenate([cut_tiles(picture, [picture.whole], spec) for picture in map(Picture, pictures)])


def _with_tones_of(photos: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Give each channel the histogram of an average photo, since INT8 is calibrated for no other exposure."""
    wanted = np.quantile(photos[:, ::2, ::2], _SHARES, axis=(1, 2)).mean(axis=1)
    toned = np.empty_like(tiles)
    for index, channel in np.ndindex(len(tiles), tiles.shape[3]):
        plane = tiles[index, :, :, channel]
        shares = np.bincount(plane.ravel(), minlength=256) / plane.size
        tones = np.interp(shares.cumsum() - shares / 2, _SHARES, wanted[:, channel])
        toned[index, :, :, channel] = tones.round()[plane]
    return toned
