"""This module tells from a rail's cross-sections whether it still lies where it was found, without any network."""

import functools
from typing import Tuple

import cv2
import numpy as np

from edge.vision.log_levels import LOG_LEVELS
from edge.vision.rail_line import RailLine
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import resampled

_BREADTH, _SECTION_LENGTH = 1.4, 2.0  # in head widths
_COLUMNS, _ROWS, _MOST_SECTIONS = 28, 12, 8  # each section is the mean of so many rows
_LEAST_LIKENESS = 0.8  # a correlation; a sharp edge falls below it when it moves by about 3% of the head's width


def cross_sections(picture: Picture, line: RailLine) -> str:
    """Return the grey levels across the line at a few places along it, as text that a checkpoint can hold."""
    patch, count = _patch_of(line)
    pixels = resampled(picture, patch, _COLUMNS, count * _ROWS, grey=True)
    return cv2.resize(pixels, (_COLUMNS, count), interpolation=cv2.INTER_AREA).tobytes().hex()


def lies_still(picture: Picture, line: RailLine, earlier: str) -> bool:
    """Tell whether each section has its edges where the `earlier` cross-sections had them."""
    before, now = _earlier_edges(earlier), _edges(cross_sections(picture, line))
    return min(np.einsum("ij,ij->i", before, now).tolist()) > _LEAST_LIKENESS


@functools.lru_cache(maxsize=16)
def _patch_of(line: RailLine) -> Tuple[Patch, int]:
    length = line.end - line.start
    direction = line.direction_between(line.start, line.end)
    patch = Patch.centred(line.at(line.middle), direction, _BREADTH * line.width, length)
    return patch._replace(most_taps=1), min(max(round(length / line.width / _SECTION_LENGTH), 2), _MOST_SECTIONS)


def _edges(sections: str) -> np.ndarray:
    levels = LOG_LEVELS.take(np.frombuffer(bytes.fromhex(sections), np.uint8)).reshape(-1, _COLUMNS)
    edges = levels[:, 1:] - levels[:, :-1]
    return edges / np.sqrt(np.einsum("ij,ij->i", edges, edges) + 1e-9)[:, None]


_earlier_edges = functools.lru_cache(maxsize=16)(_edges)
