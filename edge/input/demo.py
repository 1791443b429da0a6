"""This module renders track for trying the chain with no pictures. It proves nothing about accuracy."""

import time
from typing import Iterator, Sequence

import cv2
import numpy as np

from edge.core.frame import Frame
from edge.input.rendering.run import RenderedRun
from edge.input.rendering.texture import tinted
from engines.picture import Picture

SOURCE = "rendered rail (demo)"
SIDE = 384
MARKS = ("", "", "damage", "", "joint", "", "scratch", "", "dirt", "", "damage", "")
_FPS, _WIDTH, _HEIGHT, _SEED = 30, 1280, 720, 3
_SHOULDER, _STEEL = 16, (1.15, 1.0, 0.94)


def demo_frames() -> Iterator[Frame]:
    """Yield a short run over whole track, whose rail has the MARKS."""
    grey = cv2.resize(render_head(MARKS)[:, _SHOULDER:-_SHOULDER], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    run = RenderedRun(_SEED, (_WIDTH, _HEIGHT), [tinted(grey, np.array(_STEEL) / 255)], [_WIDTH / 2])
    for number in range(len(MARKS)):
        picture = Picture(run.frame(number * (len(grey) - _HEIGHT) // (len(MARKS) - 1)))
        yield Frame(SOURCE, number, picture, time.perf_counter(), time_s=number / _FPS)


def render_head(marks: Sequence[str], first_seed: int = 0) -> np.ndarray:
    """Return a grey head that is one tile long for each of the marks, of which at least one must be empty."""
    tiles = [render_tile(mark, first_seed + index).astype(np.float32) for index, mark in enumerate(marks)]
    # Each tile has streaks of its own, which would show as a joint where two meet.
    sound = np.mean([tile.mean(axis=0) for tile, mark in zip(tiles, marks) if not mark], axis=0)
    return np.clip(np.vstack([tile * (sound / np.median(tile, axis=0)) for tile in tiles]), 0, 255).astype(np.uint8)


def render_tile(mark: str, seed: int) -> np.ndarray:
    """Return a grey close-up of a rail that runs top to bottom, with one of MARKS on it."""
    random = np.random.RandomState(seed)
    across = np.linspace(-1, 1, SIDE)[None, :]
    along = across.T
    head = 1 / (1 + np.exp((np.abs(across) - 0.78) * 18))
    band = 1 / (1 + np.exp((np.abs(across + 0.03 * _noise(random, 60, 25)) - 0.22) * 50))
    streaks = 0.07 * _noise(random, 3, 120)
    grain = 0.08 * _noise(random, 0.8, 0.8) + 0.04 * _noise(random, 2.5, 4)
    shade = (5 + head * (62 + 22 * band)) * (1 + streaks + grain)
    shade *= 1 - 0.5 * (_noise(random, 1.5, 2.5) > 2.9)
    if mark == "damage":
        pit = (across / 0.3) ** 2 + (along / 0.1) ** 2 + 0.35 * _noise(random, 9, 2)
        shade *= np.where(pit < 1, 0.15, 1)
    elif mark == "scratch":
        shade *= 1 + 0.7 * band
        torn = _noise(random, 5, 1.8) + 2.2 - (across / 0.1) ** 2 - (along / 0.5) ** 2
        shade *= np.where(torn > 1.3, 0.2, 1)
    elif mark == "dirt":
        stain = (across / 0.45) ** 2 + (along / 0.6) ** 2 + 0.45 * _noise(random, 12, 30)
        shade *= 0.7 * np.where(stain < 1, 0.45, 1 + 2 * grain)
    elif mark == "joint":
        shade *= np.where(np.abs(along) < 0.03, 0.08, 1 + 2.2 * np.exp(-np.abs(along) * 12) * (along > 0))
    return np.clip(shade, 0, 255).astype(np.uint8)


def _noise(random: np.random.RandomState, sigma_across: float, sigma_along: float) -> np.ndarray:
    """Return smooth noise with unit spread."""
    white = random.standard_normal((int(SIDE / sigma_along / 2) + 2, int(SIDE / sigma_across / 2) + 2))
    field = cv2.resize(white, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return field / field.std()
