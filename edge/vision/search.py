"""This module searches a whole picture for lines that may be rails."""

import math
from typing import List, NamedTuple, Tuple

import numpy as np

from edge.vision.network_shapes import SEARCH, SEARCH_UNIT_PX
from edge.vision.rail_line import Axes, RailLine, Size, fit_curve
from engines.base import Engine
from engines.patch import Patch
from engines.picture import Picture

_ZOOM, _MOST_LEVELS = 3, 3
_FINEST_SCALE = 3.4  # picture pixels for each of the network's, at which it still finds a head of 12 pixels
_LONGEST_WINDOW = 3  # times the picture's short side
_LEAST_LOGIT, _LEAST_VOTES, _MOST_PROPOSALS = -1.0, 3, 8
_SUPPORT_STEP = 2  # in cells
_CELL_PX = SEARCH.width / SEARCH.columns


class _Votes(NamedTuple):
    """Each cell that is on a head says where the centre line is."""

    points: np.ndarray
    widths: np.ndarray
    angles: np.ndarray
    weights: np.ndarray


def search_scales(size: Size) -> List[float]:
    """Return the scales to search at, from the whole picture down to its narrowest rails."""
    scales = [min(max(size), _LONGEST_WINDOW * min(size)) / SEARCH.width]
    while scales[-1] > _FINEST_SCALE and len(scales) < _MOST_LEVELS:
        scales.append(max(scales[-1] / _ZOOM, min(_FINEST_SCALE, scales[-1] / 2)))
    return scales


def propose(engine: Engine, picture: Picture, scale: float, least_logit: float = _LEAST_LOGIT) -> List[RailLine]:
    """Return rough lines, the likeliest first. Each has yet to be confirmed by following it."""
    votes = _votes(engine, picture, scale, least_logit)
    is_free = np.ones(len(votes.weights), bool)
    proposals: List[RailLine] = []
    for _ in range(3 * _MOST_PROPOSALS):
        if is_free.sum() < _LEAST_VOTES or len(proposals) == _MOST_PROPOSALS:
            break
        seed = int((votes.weights * is_free).argmax())
        line, members = _line_through(votes, seed, is_free, picture.size, scale)
        is_free[members] = is_free[seed] = False
        proposals += [line] if len(members) >= _LEAST_VOTES else []
    return proposals


def _windows(size: Size, side: float) -> List[Patch]:
    def starts(length: int) -> List[float]:
        steps = math.ceil(length / side - 1.01)
        return [(length - side) * step / steps for step in range(steps + 1)] if steps > 0 else [(length - side) / 2]

    return [Patch(x, y, side, 0, 0, side, SEARCH.most_taps) for y in starts(size[1]) for x in starts(size[0])]


def _votes(engine: Engine, picture: Picture, scale: float, least_logit: float) -> _Votes:
    windows = _windows(picture.size, scale * SEARCH.width)
    grid = engine.extract(picture, windows).features.reshape(-1, SEARCH.outputs, SEARCH.rows, SEARCH.columns)
    window, row, column = np.nonzero(grid[:, 0] > least_logit)
    logits, to_x, to_y, log_widths, cosines, sines = grid[window, :, row, column].astype(float).T
    widths = np.exp(np.minimum(log_widths, 3)) * SEARCH_UNIT_PX * scale
    cells = np.array([each[:2] for each in windows])[window] + (np.column_stack([column, row]) + 0.5) * _CELL_PX * scale
    points = cells + np.column_stack([to_x, to_y]) * widths[:, None]
    return _Votes(points, widths, np.arctan2(sines, cosines) / 2, 1 / (1 + np.exp(-logits)))


def _line_through(
    votes: _Votes, seed: int, is_free: np.ndarray, size: Size, scale: float
) -> Tuple[RailLine, np.ndarray]:
    """Grow a line from one vote, twice as far each time, so that it follows a bend and passes its neighbours."""
    width, angle = float(votes.widths[seed]), float(votes.angles[seed])
    is_alike = is_free & (np.abs(np.log(votes.widths / width)) < 0.6) & (np.abs(np.sin(votes.angles - angle)) < 0.45)
    candidates = np.flatnonzero(is_alike)
    points, weights = votes.points[candidates], votes.weights[candidates]
    axes = Axes.towards(size, (math.cos(angle), math.sin(angle)))
    (along, across), (seed_along, seed_across) = axes.of(points), axes.of(votes.points[seed])
    tolerance, reach, curve = (
        max(0.4 * width, 1.6 * scale),
        max(2 * width, 4 * _CELL_PX * scale),
        [0.0, float(seed_across)],
    )
    while True:
        is_member = (np.abs(along - seed_along) <= reach) & (np.abs(across - np.polyval(curve, along)) < tolerance)
        if is_member.sum() >= _LEAST_VOTES and np.ptp(along[is_member]) > 1.5 * _CELL_PX * scale:
            # Until the line is long, a bend fitted to it would lead astray.
            stiffness = max(width, 8 * _CELL_PX * scale)
            curve = fit_curve(along[is_member], across[is_member], weights[is_member], stiffness)[0]
        if reach > math.hypot(*size):
            break
        reach *= 2
    is_member |= candidates == seed
    along, spare = along[is_member], _CELL_PX * scale / 2
    width = float(np.exp(np.average(np.log(votes.widths[candidates[is_member]]), weights=weights[is_member])))
    stretch = float(along.min()) - spare, float(along.max()) + spare
    # Cells beside the centre line are less sure, so only the surest at each step along it speaks.
    steps = ((along - along.min()) / (_SUPPORT_STEP * _CELL_PX * scale)).astype(int)
    surest = np.zeros(steps.max() + 1)
    np.maximum.at(surest, steps, weights[is_member])
    support = float(np.sort(surest)[len(surest) // 4 :].mean())
    return RailLine(axes, tuple(curve), width, 0.0, (stretch,), support=support), candidates[is_member]
