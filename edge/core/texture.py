"""This module defines what is kept of a frame in order to measure the motion to the next."""

from typing import Dict, NamedTuple, Tuple

import numpy as np


class Texture(NamedTuple):
    """A texture holds the spectra of narrow strips that run the length of the view."""

    heads: Dict[Tuple[int, bool], np.ndarray]  # by rail, and by whether the strip lies across the picture
    ground: Dict[Tuple[int, int], np.ndarray]  # by rail and side, where the ground has any grain
    parallax: float  # a guess at how many times faster than the ground a head moves, since it is nearer
    has_grain: bool  # there is enough that two frames which share any track should be seen to
