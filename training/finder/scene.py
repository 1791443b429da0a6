"""A scene is a picture whose rails are known."""

from typing import NamedTuple

import numpy as np


class RailLabel(NamedTuple):
    points: np.ndarray  # (point, 2): x and y along the centre line, close together
    widths: np.ndarray  # of the head at each point, in pixels
    shown: np.ndarray  # False where the rail is covered for more than a short stretch


class Decoy(NamedTuple):
    """A decoy is a line that the search proposes, rightly or not. The follow network has to learn to judge these."""

    centre: tuple[float, float]
    angle: float
    width: float


class Scene(NamedTuple):
    """A scene is a grey picture in which the rails, if it has any, run roughly downwards."""

    pixels: np.ndarray
    rails: tuple[RailLabel, ...]
    head_px: float  # the scale, which a scene has even without a rail
    tolerance: float = 0.0  # how far its labels may be out, in head widths
    decoys: tuple[Decoy, ...] = ()
