"""This module paints defects onto a rendered rail head."""

from typing import Callable, Dict

import numpy as np

from edge.input.rendering.texture import Random, log_uniform, noise, ramp, shaded

# Each takes the distances across and along from the mark's middle, and noise. It returns how the light is changed.
Painter = Callable[[Random, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _spall(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    size = ((across - random.uniform(-0.2, 0.2)) / random.uniform(0.08, 0.3)) ** 2 + (
        along / random.uniform(0.06, 0.5)
    ) ** 2
    return 1 - ramp(1 - size + 0.35 * rough, 0.2) * (0.75 - 0.15 * rough)


def _squat(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    lobes = (across / 0.25) ** 2 + ((np.abs(along) - 0.15) / random.uniform(0.15, 0.3)) ** 2
    return 1 - 0.6 * ramp(1 - lobes + 0.1 * rough, 1)


def _flaking(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    zone = np.abs(across - random.uniform(-0.35, 0.35)) / 0.15 + (along / 1.5) ** 2
    return 1 + random.choice([-0.7, 1.5]) * ramp(rough - zone, 0.3)


def _stain(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    size = ((across - random.uniform(-0.3, 0.3)) / 0.4) ** 2 + (along / random.uniform(0.3, 1.3)) ** 2
    return log_uniform(random, 0.3, 1.8) ** ramp(1 - size + 0.2 * rough, 0.6)


def _crack(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    line = np.abs(across - random.uniform(-0.3, 0.3) * along + 0.015 * rough)
    return 1 - 0.85 * ramp(0.015 - line, 0.02) * (np.abs(along) < random.uniform(0.4, 1.4))


def _break(random: Random, across: np.ndarray, along: np.ndarray, rough: np.ndarray) -> np.ndarray:
    is_sawn = random.rand() < 0.6
    line = np.abs(along + (0 if is_sawn else random.uniform(-0.7, 0.7) * across + 0.02 * rough))
    half_gap = log_uniform(random, 0.02, 0.25)
    batter = random.uniform(0, 2) * np.exp(-np.abs(line - half_gap) * 15)
    return (1 + batter) * (1 - 0.93 * ramp(half_gap - line, 0.02))


DEFECTS: Dict[str, Painter] = {
    "spall": _spall,
    "squat": _squat,
    "flaking": _flaking,
    "stain": _stain,
    "crack": _crack,
    "break": _break,
}


def paint_defect(random: Random, surface: np.ndarray, kind: str, row: int) -> None:
    """Paint one of DEFECTS onto a head's surface, with its middle at `row`."""
    rows, head_px = surface.shape[:2]
    top, bottom = max(0, row - 2 * head_px), min(rows, row + 2 * head_px)
    across, along = np.meshgrid(np.linspace(-0.5, 0.5, head_px), (np.arange(top, bottom) - row) / head_px)
    rough = noise(random, (bottom - top, head_px), head_px / 14, head_px / 14)
    surface[top:bottom] = shaded(surface[top:bottom], DEFECTS[kind](random, across, along, rough))
