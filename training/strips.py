"""This module joins a rail's tiles into a straight strip, from which a tile can be taken at any place."""

import itertools
import math

import numpy as np

from edge.core.view import Rail
from engines.patch import Patch
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles

_MARGIN = 1 / 6  # of a tile, on each side of the rail
_MOST_STEP = 0.75  # from one tile to the next; a longer step passes over rail that is hidden


class Strip:
    """A strip is an unbroken stretch of one rail. Places on it are counted in tiles from its start."""

    def __init__(self, tiles: list[Patch], starts: list[float]) -> None:
        self.tiles, self.starts = tiles, [start - starts[0] for start in starts]
        self._edges = np.array(tiles)[:, :6].T
        self._is_upright = all(tile.along_x * tile.along_y == 0 for tile in tiles)

    @classmethod
    def along(cls, rail: Rail) -> list["Strip"]:
        parts = np.split(np.arange(len(rail.tiles)), np.flatnonzero(np.diff(rail.starts) > _MOST_STEP) + 1)
        return [cls([rail.tiles[i] for i in part], [rail.starts[i] for i in part]) for part in parts]

    def tile_at(self, start: float) -> Patch:
        edges = [float(np.interp(start, self.starts, values)) for values in self._edges]
        return Patch(*(map(round, edges) if self._is_upright else edges))

    def pixels(self, picture: Picture, spec: InputSpec) -> np.ndarray:
        """Return the strip, scaled so that a tile has the size of `spec`. It has a margin if the picture has room."""
        has_room = all(picture.holds(tile.part((-_MARGIN, 1 + _MARGIN), (0.4, 0.6)).box) for tile in self.tiles)
        margin = round(_MARGIN * spec.width) if has_room else 0
        across, length = (-margin / spec.width, 1 + margin / spec.width), self.starts[-1] + 1
        rows = np.linspace(0, length * spec.height, math.ceil(2 * length) + 1).round().astype(int).tolist()
        pieces = []
        for top, bottom in itertools.pairwise(rows):
            start = min(max((top + bottom) / 2 / spec.height - 0.5, 0), self.starts[-1])
            piece = self.tile_at(start).part(across, (top / spec.height - start, bottom / spec.height - start))
            pieces += [*cut_tiles(picture, [piece], spec._replace(width=spec.width + 2 * margin, height=bottom - top))]
        return np.concatenate(pieces)
