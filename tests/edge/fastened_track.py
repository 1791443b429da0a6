"""Rendered track with fastenings of several kinds and states, and the scoring of a survey of it."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.input.rendering.ground import ballast
from edge.input.rendering.texture import Random, noise, wave

KINDS = ("w-clip", "e-clip", "bolted plate", "spikes")
SOUND, REMOVED, TURNED, BURIED, SHADED = "sound", "removed", "turned", "buried", "shaded"
HEAD = 48  # pixels


class Planted(NamedTuple):
    row: float
    side: str
    state: str


class Track(NamedTuple):
    """A long grey picture of one rail, and its fastenings."""

    pixels: np.ndarray
    planted: list

    def frames(self, tops, height, seed=0, sway=3):
        """What a camera sees, with its noise, its sway and its changing exposure."""
        random = Random(seed)
        grain = random.normal(0, 1.5, (height + 64, self.pixels.shape[1])).astype(np.float32)
        for number, top in enumerate(tops):
            view = np.roll(self.pixels[top : top + height], round(sway * np.sin(number / 9)), axis=1)
            noisy = grain[random.randint(64) :][:height]
            yield cv2.addWeighted(view, 1 + 0.12 * np.sin(number / 14), noisy, 1, 0, dtype=cv2.CV_8U)

    def tops(self, height, step):
        """The speed changes by a quarter either way."""
        tops = [0.0]
        while tops[-1] + 1.25 * step + height < len(self.pixels):
            tops.append(tops[-1] + step * (1 + 0.25 * np.sin(len(tops) / 11)))
        return [round(top) for top in tops]


def rendered_track(seed, kinds, faults=None, width=640, uneven=0.12):
    """`kinds` has one for each sleeper, or None for only ballast. `faults` has states by sleeper and side."""
    random, faults = Random(seed), faults or {}
    spacing, breadth = HEAD * random.uniform(7.5, 9.5), round(HEAD * random.uniform(1.5, 1.9))
    rows = np.cumsum(spacing * (1 + random.uniform(-uneven, uneven, len(kinds)))) - spacing / 2
    shape = int(rows[-1] + spacing / 2), width
    stones = ballast(random, shape, HEAD * 0.8)[..., 1]
    stones *= 0.38 / stones.mean()
    ground, level, planted = stones.copy(), random.uniform(0.35, 0.6), []
    for number, (row, kind) in enumerate(zip(rows.astype(int).tolist(), kinds)):
        if kind is None:
            continue
        sleeper = ground[row - breadth : row + breadth]
        ground[row + breadth : row + breadth + 8] *= 0.5
        stains = 0.05 * noise(random, sleeper.shape, 3, 3) + 0.07 * noise(random, sleeper.shape, 40, 30)
        sleeper[:] = level * random.uniform(0.85, 1.15) * (1 + stains)
        for side, sign in (("left", -1), ("right", 1)):
            state, place = faults.get((number, side), SOUND), (width // 2 + sign * round(1.6 * HEAD), row)
            _fasten(random, ground, kind, place, sign, state)
            if state in (BURIED, SHADED):
                _cover(random, ground, stones if state == BURIED else None, place)
            planted.append(Planted(row, side, state))
    ground *= np.exp(0.25 * wave(random, shape[0], 6 * spacing))[:, None]
    ground[:, width // 2 :] *= np.exp(0.2 * wave(random, shape[0], 9 * spacing) - 0.5)[:, None]
    _lay_rail(random, ground)
    return Track(cv2.convertScaleAbs(cv2.GaussianBlur(ground.clip(0), (3, 3), 0.7), alpha=255), planted)


def _fasten(random, ground, kind, place, sign, state):
    """Each one is placed, turned and rusted a little differently. A removed one leaves its hole."""
    angle = random.normal(0, 0.04) + (1.0 if state == TURNED else 0)
    turn = HEAD * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre, steel = place + random.normal(0, 1.5, 2), random.uniform(0.1, 0.2)

    def line(points, level, thickness, shadow=True):
        flipped = np.array(points, float) * (sign, sign if kind == "e-clip" else 1)
        for offset, shade in ((3, 0.05), (0, level))[not shadow :]:
            corners = (flipped.dot(turn) + centre + offset).round().astype(np.int32)
            if thickness:
                cv2.polylines(ground, [corners], False, shade, round(thickness * HEAD))
            else:
                cv2.fillPoly(ground, [corners], shade)

    def bolt(x, y, radius):
        angles = np.arange(6) * np.pi / 3 + random.uniform(0, 1)
        line(np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)]), random.uniform(0.3, 0.7), 0)

    if state == REMOVED:
        line([(0.1, 0), (0.11, 0)], 0.15, 0.2, shadow=False)
    elif kind == "w-clip":
        half = [(-0.6, 0.3), (-0.6, 0.75), (-0.3, 0.9), (0.4, 0.85), (0.6, 0.5), (0.3, 0.25), (-0.3, 0.2)]
        line([*half, *((x, -y) for x, y in half[::-1])], steel, 0.17)
        bolt(0.1, 0, 0.27)
    elif kind == "e-clip":
        line([(0, -0.4), (0.55, -0.4), (0.55, 0.4), (0, 0.4)], 1.6 * steel, 0)
        line([(0.2, 0.6), (0.2, -0.7), (-0.1, -0.85), (-0.5, -0.6), (-0.5, 0.6), (-0.2, 0.85), (0.7, 0.8)], steel, 0.19)
    elif kind == "bolted plate":
        line([(-0.7, -0.55), (0.6, -0.55), (0.6, 0.55), (-0.7, 0.55)], 1.3 * steel, 0)
        bolt(0.05, 0, 0.3)
    else:
        line([(-0.7, -1.0), (0.7, -1.0), (0.7, 1.0), (-0.7, 1.0)], 1.5 * steel, 0)
        for x, y in ((-0.35, -0.55), (0.35, 0.55)):
            line([(x - 0.2, y), (x + 0.1, y)], random.uniform(0.4, 0.6), 0.28)


def _cover(random, ground, stones, place):
    reach = 2 * HEAD
    box = slice(place[1] - reach, place[1] + reach), slice(place[0] - reach, place[0] + reach)
    distance = np.hypot(*np.mgrid[-reach:reach, -reach:reach]) + 5 * noise(random, ground[box].shape, 16, 16)
    is_covered = distance < 1.55 * HEAD
    ground[box][is_covered] = 0.02 if stones is None else stones[box][is_covered]


def _lay_rail(random, ground):
    rows, middle = len(ground), ground.shape[1] // 2
    for half, level, rough in ((HEAD, 0.2, 0.06), (HEAD // 2 + 4, 0.09, 0.05), (HEAD // 2, 0.75, 0.04)):
        stripes = 0.06 * noise(random, (rows, 2 * half), 5, 900) + rough * noise(random, (rows, 2 * half), 2, 3)
        ground[:, middle - half : middle + half] = level * (1 + stripes)


def matched(planted, counted, reach=2.5 * HEAD):
    """Pairs each planted fastening with the state that was counted there, or None. `counted` has row, side, state.

    It also returns those that were counted twice, or where there is none.
    """
    left, pairs = list(counted), []
    for each in planted:
        near = [other for other in left if other[1] == each.side and abs(other[0] - each.row) < reach]
        pairs.append((each, near[0][2] if near else None))
        left = [other for other in left if not near or other is not near[0]]
    return pairs, left
