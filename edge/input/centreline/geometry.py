"""This module defines what a centreline file holds, whatever its format, and measures distances on it."""

from typing import List, NamedTuple, Sequence, Tuple

import numpy as np

from edge.core.fix import metres_per_degree


class Vertex(NamedTuple):
    """A vertex is a point in degrees. One that has a chainage is a post."""

    latitude: float
    longitude: float
    chainage: str = ""  # as it was written
    heading: str = ""  # of the column or attribute that held it


class LineFile(NamedTuple):
    """This is what a centreline's file holds."""

    lines: List[List[Vertex]]
    posts: List[Vertex]  # points beside a line. One with no chainage has a number under a heading that is not known.


def degrees_of(vertices: Sequence[Vertex]) -> np.ndarray:
    return np.array([vertex[:2] for vertex in vertices], float)


def metres_from(points: np.ndarray, latitude: float, longitude: float) -> np.ndarray:
    """Returns how far north and east of a position each (latitude, longitude) lies."""
    return ((points - (latitude, longitude) + 180) % 360 - 180) * metres_per_degree(latitude)[::-1]


def distances_along(points: np.ndarray) -> np.ndarray:
    scales = np.array([metres_per_degree(latitude)[::-1] for latitude in points[1:, 0].tolist()])
    steps = np.linalg.norm(((np.diff(points, axis=0) + 180) % 360 - 180) * scales, axis=1)
    return np.concatenate([[0], steps.cumsum()])


def nearest_segment(points: np.ndarray, latitude: float, longitude: float) -> Tuple[int, float, float]:
    """Returns the segment's index, the share of it at which the position lies, and the distance from it in metres."""
    metres = metres_from(points, latitude, longitude)
    starts, steps = metres[:-1], np.diff(metres, axis=0)
    shares = -(starts * steps).sum(axis=1) / np.maximum((steps * steps).sum(axis=1), 1e-9)
    offsets = np.linalg.norm(starts + steps * shares.clip(0, 1)[:, None], axis=1)
    best = int(offsets.argmin())
    return best, float(shares[best]), float(offsets[best])
