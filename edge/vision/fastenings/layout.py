"""This module learns from a stretch of ground how far apart its sleepers are, and where their fastenings sit."""

from typing import List, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from edge.vision.fastenings.edges import mirrored
from edge.vision.fastenings.strip import COLUMNS, ROWS_PER_HEAD

CELL = 4  # rows and columns of the strip; all lengths here are in cells
HEAD, MIDDLE = ROWS_PER_HEAD // CELL, COLUMNS // CELL // 2
# The found head may be only its polished band, or be much nearer to the camera than the ground is.
_CLOSEST, WIDEST_SPACING = 3 * HEAD, 22 * HEAD
_WINDOW, _FEWEST = 4 * HEAD, 4
_ALIKE, _WELL_ALIKE, _SYMMETRIC, _CLEAR_CONTRAST = 0.22, 0.5, 0.33, 0.25
# As shares of the spacing: where fastenings lie from the centre line, and how long they and their sleepers are.
_NEAREST, _USUAL, _BEYOND, _HALF_CLIP, _HALF_SLEEPER = 0.12, 0.2, 0.33, 0.11, 0.3


class Layout(NamedTuple):
    """A layout is how one kind of track looks from above."""

    spacing: float
    sleeper: np.ndarray  # the mean edges of one, with the fastenings in its middle row
    distances: Tuple[float, float]  # of the left and the right fastening from the centre line


def learn_layout(ground: np.ndarray) -> Optional[Layout]:
    """Return the layout of evened edges, or None if nothing small beside the rail comes again at regular steps."""
    if len(ground) < _FEWEST * _CLOSEST:
        return None
    usual = ground.mean(axis=0)
    ground = ground - usual
    places = _recurring_places(_likeness_of_windows(ground))
    if len(places) < _FEWEST:
        return None
    steps = np.diff(places)
    spacing = float(np.sort(steps)[(len(steps) - 1) // 2])
    is_regular = np.abs(steps / spacing - 1) < 0.3
    if is_regular.sum() < max(_FEWEST - 1, len(steps) / 2) or not _CLOSEST <= spacing <= WIDEST_SPACING:
        return None
    spacing = float(steps[is_regular].mean())
    middles, reach = places + _WINDOW // 2, round(0.75 * spacing)
    row = _fastening_row(_mean_around(ground, middles, reach), spacing)
    if row is None:
        return None
    middles += row - reach
    sleeper = _mean_around(ground, middles, round(_HALF_SLEEPER * spacing))
    distances = _fastening_distances(_mean_around(ground, middles, round(_HALF_CLIP * spacing)) + usual, spacing)
    return Layout(spacing, sleeper - sleeper.mean(axis=0), distances)


def _likeness_of_windows(ground: np.ndarray) -> np.ndarray:
    """Return the correlation of each window with each other, leaving out the lines along and across them."""
    sides = ground[:, : MIDDLE - HEAD // 2], ground[:, MIDDLE + HEAD // 2 :]
    rows = np.hstack([(side - side.mean(axis=1, keepdims=True)).reshape(len(ground), -1) for side in sides])
    count, sums = len(rows) - _WINDOW + 1, rows.dot(rows.T)
    means = cv2.blur(rows, (1, _WINDOW), anchor=(0, 0))[:count]
    for step in (1, 2, 4, 8):  # adds up the diagonals over a window
        sums = sums[:-step, :-step] + sums[step:, step:]
    sums -= _WINDOW * means.dot(means.T)
    scale = 1 / np.sqrt(sums.diagonal().clip(0) + 1)
    return sums * scale * scale[:, None]


def _recurring_places(pairs: np.ndarray) -> np.ndarray:
    """Return the places of the window that comes again most often."""
    is_peak = pairs >= cv2.dilate(pairs, np.ones((1, 2 * _CLOSEST - 5), np.uint8))
    seed = int(((pairs.clip(_ALIKE, _WELL_ALIKE) - _ALIKE) * is_peak).sum(axis=1).argmax())
    # Its matches together tell a fastening from a chance likeness better than it does alone.
    matches = np.flatnonzero(is_peak[seed] & (pairs[seed] > _ALIKE))
    if len(matches) < _FEWEST - 1:
        return matches
    profile = pairs[matches].clip(None, _WELL_ALIKE).mean(axis=0)
    least = max(0.6 * _ALIKE, 0.5 * float(np.median(profile[matches])))
    return np.array([at for at in _peaks(pairs[matches].mean(axis=0), _CLOSEST - 3) if profile[at] > least], int)


def _peaks(values: np.ndarray, reach: int) -> List[int]:
    highest = cv2.dilate(values[None], np.ones((1, 2 * reach + 1), np.uint8))[0]
    return np.flatnonzero(values >= highest).tolist()


def _mean_around(ground: np.ndarray, middles: np.ndarray, reach: int) -> np.ndarray:
    rows = middles[:, None] + np.arange(-reach, reach)
    is_there = ((rows >= 0) & (rows < len(ground))).astype(np.float32)[..., None, None]
    return (ground.take(rows, axis=0, mode="clip") * is_there).sum(axis=0) / is_there.sum(axis=0).clip(1)


def _fastening_row(mean: np.ndarray, spacing: float) -> Optional[int]:
    """Return the row of the fastenings in the mean of several sleepers. No one sign is enough on all kinds of track."""
    near = slice(max(round(_NEAREST * spacing), HEAD - 1), round(_BEYOND * spacing))
    symmetry, (inner, outer) = _symmetry(mean, round(_HALF_SLEEPER * spacing)), _roughness(mean, near)
    # What is left of the fine detail is what every sleeper has.
    length = 2 * round(_HALF_CLIP * spacing) + 1
    fine = mean - cv2.blur(mean, (1, length))
    fine -= cv2.blur(fine, (length, 1))
    detail = np.square(np.hstack([side[:, near] for side in _sides(fine)])).sum(axis=(1, 2))
    contrast, detail, outer = (_smoothed(each, _HALF_CLIP * spacing) for each in (inner - outer, detail, outer))
    margin = round(0.2 * spacing)
    scores = 2 * symmetry + contrast / max(contrast.max(), _CLEAR_CONTRAST) + 2 * detail / (detail.max() + 1e-6)
    scores -= 1.5 * outer  # the ballast between two sleepers is symmetric too, but rough
    row = margin + int(scores[margin:-margin].argmax())
    # In a looped film of bare ballast every stone comes again, but there is no sleeper.
    return row if symmetry[margin:-margin].max() > _SYMMETRIC or contrast[row] > _CLEAR_CONTRAST else None


def _symmetry(mean: np.ndarray, reach: int) -> np.ndarray:
    """Return for each row how well what lies before it mirrors what lies after it."""
    mean = mean - mean.mean(axis=0)
    rows, turned_over = (each.reshape(len(mean), -1) for each in (mean, mirrored(mean)[::-1]))
    products, powers, symmetry = rows.dot(turned_over.T), np.square(rows).sum(axis=1), np.zeros(len(mean), np.float32)
    for row in range(2, len(mean) - 2):
        steps = np.arange(1, min(reach, row, len(mean) - 1 - row) + 1)
        before, after = row - steps, row + steps
        symmetry[row] = 2 * products[before, after].sum() / ((powers[before] + powers[after]).sum() + 1e-6)
    return symmetry


def _roughness(mean: np.ndarray, near: slice) -> Tuple[np.ndarray, np.ndarray]:
    """Return for each row how rough the ground is near the rail, and further out."""
    inner, outer = np.zeros((2, len(mean)), np.float32)
    for side in _sides(mean[..., 0]):
        in_view = int(np.flatnonzero(side.std(axis=0) > 0.01).max(initial=0)) + 1
        if in_view > near.stop + 1:
            inner += side[:, near].mean(axis=1)
            outer += side[:, near.stop : min(in_view, 2 * near.stop)].mean(axis=1)
    return inner / 2, outer / 2


def _fastening_distances(rows: np.ndarray, spacing: float) -> Tuple[float, float]:
    """Return where the edges that lie across the track are strongest. The rail's foot has none, and a sleeper few."""
    across = (rows[..., 0] + 0.7 * np.log(1.05 - rows[..., 1])).mean(axis=0, keepdims=True)
    across[:, ~rows.any(axis=(0, 2))] = np.median(across[:, rows.any(axis=(0, 2))])  # these columns are out of view
    distances = np.arange(MIDDLE) + 0.5
    unlikely = 0.025 * ((distances / spacing - _USUAL) / 0.05) ** 2
    left, right = (_smoothed(side[0], 0.06 * spacing) - unlikely for side in _sides(across))
    # The centre line that was found may lie a little to one side.
    scores = left[:, None] + right - 0.02 * (30 * (distances[:, None] - distances) / spacing) ** 2
    first, second = divmod(int(scores.argmax()), MIDDLE)
    return first + 0.5, second + 0.5


def _sides(cells: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """Return the left and the right side, each with its columns running away from the rail."""
    return cells[:, MIDDLE - 1 :: -1], cells[:, MIDDLE:]


def _smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(np.ascontiguousarray(values)[None], (0, 1), sigma)[0]
