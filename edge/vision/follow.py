"""This module looks closely along a line where a rail is expected, to confirm it and to place it exactly."""

import math
from typing import List, NamedTuple, Optional, Sequence

import numpy as np

from edge.vision.network_shapes import FOLLOW, FOLLOW_BREADTH, FOLLOW_LENGTHS
from edge.vision.rail_line import Axes, RailLine, Size, Stretch, fit_curve, main_direction
from engines.base import Engine
from engines.patch import Patch
from engines.picture import Picture

_USUAL_LENGTH = 11.0  # of a patch, in head widths
_MOST_PATCHES = 48
_FARTHEST = 1.0  # from where it was expected, in head widths; a check rail lies further off
_SURE, _SHOWN = 0.5, 0.25  # the probability at which a place shapes the line, and at which it still counts as rail
_FAINT = 0.7  # of the probability where the rail is clearest
_LONGEST_BRIDGED = 2.5  # in head widths; a break or a missing piece is part of the rail
_TAKEN_UP = 0.3  # of a change in shape or width, in each frame
_PLAIN_BEND = 0.08  # in head widths, on average along the rail
_CELLS = ((np.arange(FOLLOW.columns) + 0.5) / FOLLOW.columns - 0.5) * FOLLOW_BREADTH
_ROWS = (np.arange(FOLLOW.rows) + 0.5) / FOLLOW.rows


class _Sightings(NamedTuple):
    """Sightings are what the network saw at evenly spaced places along a line."""

    points: np.ndarray
    widths: np.ndarray
    probabilities: np.ndarray


def follow(engine: Engine, picture: Picture, lines: Sequence[RailLine], steady: int = 0) -> List[Optional[RailLine]]:
    """Return each line as it lies in this picture, or None where no head is near it.

    The first `steady` lines are from the frame before, and keep most of their shape and width.
    """
    patches = [_patches(line, picture.size) for line in lines]
    all_patches = [patch for each in patches for patch in each]
    if not all_patches:
        return [None] * len(lines)
    outputs = engine.extract(picture, all_patches).features
    sightings = _sightings(outputs.reshape(-1, FOLLOW.outputs, FOLLOW.rows, FOLLOW.columns), all_patches)
    followed: List[Optional[RailLine]] = []
    first = 0
    for line, each in zip(lines, patches):
        own = slice(first, first + len(each) * FOLLOW.rows)
        seen = _Sightings(*(part[own] for part in sightings))
        seen = seen._replace(widths=seen.widths * line.widening)
        seen = _steadied(seen, line) if each and len(followed) < steady else seen
        followed.append(_fitted(seen, line, picture.size) if each else None)
        first = own.stop
    return followed


def _patches(line: RailLine, size: Size) -> List[Patch]:
    start, end = line.within(size)
    if end - start < line.width / 2:
        return []
    count = min(math.ceil((end - start) / (_USUAL_LENGTH * line.width)), _MOST_PATCHES)
    step, patches = (end - start) / count, []
    for index in range(count):
        middle = start + (index + 0.5) * step
        width, direction = line.width_at(middle), line.direction_between(middle - step / 2, middle + step / 2)
        patch = Patch.centred(line.at(middle), direction, FOLLOW_BREADTH * width, max(step, FOLLOW_LENGTHS[0] * width))
        patches.append(patch._replace(most_taps=FOLLOW.most_taps))
    return patches


def _sightings(grid: np.ndarray, patches: Sequence[Patch]) -> _Sightings:
    logits, ways, log_ratios = grid.swapaxes(0, 1).reshape(FOLLOW.outputs, -1, FOLLOW.columns)
    centres = _CELLS + ways
    probabilities = (np.abs(centres) < _FARTHEST) / (1 + np.exp(-np.clip(logits, -20, 20)))
    rows, best = np.arange(len(logits)), (probabilities * (2 - np.abs(centres))).argmax(axis=1)
    weights = probabilities**2 * (np.abs(centres - centres[rows, best, None]) < 0.3) + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    across = (weights * centres).sum(axis=1).reshape(-1, FOLLOW.rows, 1) / FOLLOW_BREADTH + 0.5
    vectors = np.array(patches)[:, None]
    points = vectors[..., :2] + across * vectors[..., 2:4] + _ROWS[:, None] * vectors[..., 4:6]
    expected = np.repeat([patch.breadth / FOLLOW_BREADTH for patch in patches], FOLLOW.rows)
    return _Sightings(
        points.reshape(-1, 2), expected * np.exp((weights * log_ratios).sum(axis=1)), probabilities[rows, best]
    )


def _steadied(sightings: _Sightings, before: RailLine) -> _Sightings:
    """Let the rail move sideways freely, but turn, bend and widen only slowly unless the change is plain."""
    points, widths, probabilities = sightings
    along, across = before.axes.of(points).tolist()
    moves = np.array([value - before.across(place) for place, value in zip(along, across)])
    changes = np.log(widths / [before.width_at(place) for place in along])
    weights = probabilities / (probabilities.sum() + 1e-9)
    bends = moves - weights.dot(moves)
    if weights.dot(np.abs(bends)) < _PLAIN_BEND * before.width:
        points = points - np.outer(bends * (1 - _TAKEN_UP), before.axes.normal)
    return _Sightings(points, widths * np.exp(changes * (_TAKEN_UP - 1)), probabilities)


def _fitted(sightings: _Sightings, expected: RailLine, size: Size) -> Optional[RailLine]:
    points, widths, probabilities = sightings
    is_inside = ((points >= 0) & (points <= size)).all(axis=1)
    is_sure = is_inside & (probabilities >= _SURE)
    if is_sure.sum() < 2:
        return None
    axes = Axes.towards(size, main_direction(points[is_sure]), expected.axes)
    (along, across), weights, logs = axes.of(points), probabilities[is_sure], np.log(widths[is_sure])
    width = math.exp(weights.dot(logs) / weights.sum())
    curve, is_on_curve = fit_curve(along[is_sure], across[is_sure], weights, width)
    is_shown = is_inside & (probabilities >= _SHOWN)
    is_shown[np.flatnonzero(is_sure)[~is_on_curve]] = False
    spacing = abs(float(along[-1] - along[0])) / (len(along) - 1)
    # The network half believes in a rail under a cover, since it sees that rail before and after.
    is_faint = probabilities < _FAINT * np.sort(weights)[3 * len(weights) // 4]
    for start, end in _stretches(along[is_faint].tolist(), spacing, bridged=spacing / 2):
        is_shown &= (end - start <= _LONGEST_BRIDGED * width) | (along < start) | (along > end)
    if is_shown.sum() < 2:
        return None
    from_middle = along[is_sure] - along[is_sure].mean()
    taper = float(from_middle.dot(logs) / (from_middle.dot(from_middle) + width**2))
    stretches = _stretches(along[is_shown].tolist(), spacing, bridged=_LONGEST_BRIDGED * width)
    is_spanned = is_inside & (along >= stretches[0][0]) & (along <= stretches[-1][1])
    # A break or a stone says nothing against the rest, so the least sure third is left out.
    confidence = np.sort((probabilities * is_shown)[is_spanned])[is_spanned.sum() // 3 :].mean()
    line = RailLine(
        axes, tuple(curve), width, taper, tuple(stretches), float(confidence), expected.support, expected.widening
    )
    return _out_to_the_edges(line, size, spacing)


def _stretches(shown: Sequence[float], spacing: float, bridged: float) -> List[Stretch]:
    """Join places into stretches, across gaps up to the length `bridged`."""
    half = spacing / 2
    stretches: List[Stretch] = []
    for place in sorted(shown):
        if stretches and place - half - stretches[-1][1] <= bridged:
            stretches[-1] = stretches[-1][0], place + half
        else:
            stretches.append((place - half, place + half))
    return stretches


def _out_to_the_edges(line: RailLine, size: Size, spacing: float) -> Optional[RailLine]:
    """A rail that is seen at the last place before the picture's edge ends exactly at that edge."""
    low, high = line.within(size)
    stretches = [list(each) for each in line.stretches]
    stretches[0][0] = low if line.start < low + 0.6 * spacing else line.start
    stretches[-1][1] = high if line.end > high - 0.6 * spacing else line.end
    kept = tuple((start, end) for start, end in stretches if end > start)
    return line._replace(stretches=kept) if kept else None
