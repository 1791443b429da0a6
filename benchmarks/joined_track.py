"""This module joins a long picture of track from the sleepers and the gaps of one real frame, and paints clips out."""

import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tests.edge.fastened_track import BURIED, REMOVED, SOUND, Planted, Track


class RealFrame(NamedTuple):
    """These places in a frame of other-cameras are model-labelled, in pixels."""

    name: str
    rail: int
    head: int
    rows: tuple[int, ...]  # of the sleepers that are wholly in view
    columns: tuple[int, int]  # of the left and the right clip
    half_clip: tuple[int, int]  # across and along
    half_sleeper: int
    lacks_a_clip: int | None = None  # the row of a sleeper whose right clip is truly gone


FRAMES = (
    RealFrame("18", 437, 48, (416, 794), (358, 509), (44, 64), 105, lacks_a_clip=416),
    RealFrame("19", 443, 48, (375, 712, 1045), (377, 508), (31, 52), 108),
    RealFrame("20", 398, 48, (393, 740, 1085), (338, 470), (32, 52), 75),
    RealFrame("21", 958, 47, (293, 891, 1419), (795, 1077), (60, 82), 135),
    RealFrame("22", 1036, 47, (470, 1122, 1770), (891, 1176), (85, 102), 150),
)
CAR = RealFrame("car", 287, 102, (140, 720), (172, 388), (46, 80), 140)
_BLEND, _HALF_WIDTH = 8, 352


def joined_track(
    folder: Path, frame: RealFrame, count: int, faults: dict[tuple[int, str], str], seed: int, mirror: bool = False
) -> Track:
    """Sleepers and gaps are drawn by chance, and gaps are stretched by up to a fifth. `faults` is as for rendering.

    With `mirror`, about half of the sleepers lie the other way round.
    """
    random = np.random.RandomState(seed)
    real = _car_picture(folder) if frame == CAR else _grey(folder / f"sleepers-a/{frame.name}.jpg")
    half, pieces, planted, length = frame.half_sleeper, [], [], 0
    gaps = [real[before + half : row - half] for before, row in zip(frame.rows, frame.rows[1:])]
    for number in range(count + 1):
        gap = gaps[random.randint(len(gaps))]
        pieces.append(cv2.resize(gap, None, fx=1, fy=random.uniform(0.8, 1.2))[:: random.choice([1, -1])])
        length += len(pieces[-1]) - _BLEND
        if number == count:
            break
        row = frame.rows[random.randint(len(frame.rows))]
        sleeper = real[row - half : row + half].copy()
        if row == frame.lacks_a_clip and faults.get((number, "right")) != REMOVED:
            sleeper[:, frame.rail :] = real[frame.rows[-1] - half : frame.rows[-1] + half, frame.rail :]
        for side, column in zip(("left", "right"), frame.columns):
            state = faults.get((number, side), SOUND)
            if state == REMOVED and (row, side) != (frame.lacks_a_clip, "right"):
                _paint_out(random, sleeper, column, frame)
            elif state == BURIED:
                _bury(sleeper, gap, column, frame)
            planted.append(Planted(length + half, side, state))
        pieces.append(sleeper[::-1] if mirror and random.randint(2) else sleeper)
        length += 2 * half - _BLEND
    left = max(frame.rail - _HALF_WIDTH, 0)
    return Track(_blended([piece[:, left : left + 2 * _HALF_WIDTH] for piece in pieces]), planted)


def _grey(path: Path) -> np.ndarray:
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert picture is not None, path
    return picture


def _car_picture(folder: Path) -> np.ndarray:
    """The car's photos show a sleeper or ballast, never both. The head is evened, since its glare is the lamp's."""
    photos = (_grey(folder / f"car/{name}.jpg") for name in ("08", "06"))
    sleeper, ballast = (cv2.resize(photo, (512, 384), interpolation=cv2.INTER_AREA) for photo in photos)
    picture = np.concatenate([sleeper[40:320], ballast[30:330], sleeper[40:320]])
    head = slice(CAR.rail - CAR.head // 2, CAR.rail + CAR.head // 2)
    picture[:, head] = sleeper[:, head].mean(axis=0) / 2 + 110
    return picture


def _paint_out(random: np.random.RandomState, sleeper: np.ndarray, column: int, frame: RealFrame) -> None:
    """The clip is filled in from its edges, or covered with the sleeper's own surface, or with one grey."""
    (across, along), middle, way = frame.half_clip, len(sleeper) // 2, random.randint(3)
    mask = np.zeros_like(sleeper)
    mask[middle - along : middle + along, column - across : column + across] = 1
    beside = np.roll(sleeper, (1 if column < frame.rail else -1) * (2 * across + 4), axis=1)
    if way == 0:
        near = slice(column - 2 * across, column + 2 * across)
        beside[:, near] = cv2.inpaint(sleeper[:, near].copy(), mask[:, near].copy(), 3, cv2.INPAINT_TELEA)
    elif way == 1:
        beside[:] = np.median(beside[mask > 0])
    opacity = cv2.blur(mask.astype(np.float32), (5, 5))
    sleeper[:] = sleeper * (1 - opacity) + beside * opacity


def _bury(sleeper: np.ndarray, gap: np.ndarray, column: int, frame: RealFrame) -> None:
    sign, across = (-1 if column < frame.rail else 1), frame.half_clip[0]
    left = column - 2 * across + sign * across
    stones = np.concatenate([gap, gap[::-1]] * 2)[: len(sleeper)]
    sleeper[:, left : left + 4 * across] = stones[:, left + sign * across // 2 :][:, : 4 * across]


def _blended(pieces: list[np.ndarray]) -> np.ndarray:
    opacity, parts = np.linspace(0, 1, _BLEND)[:, None], [pieces[0][:_BLEND]]
    for piece, following in itertools.pairwise(pieces):
        seam = piece[-_BLEND:] * (1 - opacity) + following[:_BLEND] * opacity
        parts += [piece[_BLEND:-_BLEND], seam.astype(np.uint8)]
    return np.concatenate([*parts, pieces[-1][_BLEND:]])
