"""This module renders a length of track as a camera that moves along it would film it."""

from typing import Sequence, Tuple

import numpy as np

from edge.input.rendering.ground import ballast, lay_sleepers
from edge.input.rendering.rail import lay_rail, rail_layer
from edge.input.rendering.texture import Random, to_bytes


class RenderedRun:
    """A rendered run is a length of track. Each rail has a surface as long as the run, and a column of the picture."""

    def __init__(
        self,
        seed: int,
        size: Tuple[int, int],
        surfaces: Sequence[np.ndarray],
        columns: Sequence[float],
        parallax: float = 1.4,
    ) -> None:
        """The heads pass `parallax` times as fast as the ground, which is further from the camera."""
        random, (length, head_px) = Random(seed), surfaces[0].shape[:2]
        self._height, self._columns, self._parallax = size[1], columns, parallax
        rows = int(length / parallax) + size[1]
        self._ground = ballast(random, (rows, size[0]), head_px / parallax)
        lay_sleepers(random, self._ground, head_px / parallax, [np.full(rows, column) for column in columns])
        level = float(self._ground[::16, ::16].mean())
        self._rails = [rail_layer(Random(seed), surface, level, is_near=True) for surface in surfaces]

    def frame(self, top: int, sway: int = 0) -> np.ndarray:
        """Return the uint8 BGR picture whose first row is row `top` of the heads, moved sideways by `sway` pixels."""
        ground_top = round(top / self._parallax)
        picture = np.roll(self._ground[ground_top : ground_top + self._height], sway, axis=1)
        for layer, column in zip(self._rails, self._columns):
            lay_rail(picture, layer, np.full(self._height, column + sway), top)
        return to_bytes(picture)
