"""This module draws out-of-distribution tiles, from which a model learns when not to judge."""

import cv2
import numpy as np

from engines.preprocess import InputSpec, resize

_SIDE = 128


def ood_tile(rail: np.ndarray, spec: InputSpec, random: np.random.Generator) -> np.ndarray:
    """Draw a uint8 tile that is no close-up of rail. It borrows texture from `rail`, which is a real tile."""
    kind = random.random()
    scene = _rotated_rail(rail, random) if kind < 0.15 else _clouds(random)
    if kind >= 0.25:
        _scatter(scene, int(np.exp(random.uniform(1.5, 7))), random)
        for _ in range(random.integers(4)):
            _draw_bar(scene, rail, random)
        scene = scene * np.sqrt(_clouds(random) / 130)
    scene = cv2.GaussianBlur(
        scene + random.normal(0, random.uniform(0, 6), scene.shape), (0, 0), random.uniform(0.2, 1.0)
    )
    grey = resize(scene.clip(0, 255).astype(np.float32), spec.width, spec.height)
    return (grey[:, :, None] * np.exp(random.uniform(-0.15, 0.15, spec.depth))).clip(0, 255).astype(np.uint8)


def _clouds(random: np.random.Generator) -> np.ndarray:
    sides = 2 ** np.arange(1, 7)
    layers = [cv2.resize(random.normal(size=(n, n)), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for n in sides]
    field = np.tensordot(sides ** -random.uniform(0.2, 1.5), layers, 1)
    return random.uniform(50, 170) * np.exp(field / field.std() * random.uniform(0.05, 0.5))


def _rotated_rail(rail: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the rail at a wrong angle, and often too small."""
    grey = resize(rail.mean(axis=2, dtype=np.float32), _SIDE, _SIDE)
    turn = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), random.uniform(30, 150), random.uniform(0.3, 1.5))
    return cv2.warpAffine(grey, turn, (_SIDE, _SIDE), borderMode=cv2.BORDER_REFLECT).astype(np.float64)


def _scatter(scene: np.ndarray, count: int, random: np.random.Generator) -> None:
    """Draw polygons like stones into the scene, each hiding those before it."""
    sizes = _SIDE / np.sqrt(count) * np.exp(random.normal(-0.4, 0.5, (count, 1, 1)))
    angles = np.sort(random.uniform(0, 2 * np.pi, (count, 6)))
    shapes = random.uniform(0, _SIDE, (count, 1, 2)) + sizes * np.stack([np.cos(angles), np.sin(angles)], 2)
    tones = scene.mean() * np.exp(random.normal(0, random.uniform(0.15, 0.7), count))
    for shape, tone in zip(shapes.astype(np.int32), tones.tolist()):
        cv2.fillConvexPoly(scene, shape, tone)


def _draw_bar(scene: np.ndarray, rail: np.ndarray, random: np.random.Generator) -> None:
    """Draw a bar into the scene, like a sleeper or a rail from afar."""
    angle = random.choice([0, np.pi / 2, random.uniform(0, np.pi)]) + random.normal(0, 0.08)
    rows, columns = np.ogrid[:_SIDE, :_SIDE]
    x, y = random.uniform(0, _SIDE, 2)
    across = ((columns - x) * np.cos(angle) + (rows - y) * np.sin(angle)) / random.uniform(3, 28)
    profile = rail.mean(axis=(0, 2)) + 1
    shade = np.interp(across, np.linspace(-1, 1, len(profile)), profile / profile.mean()) ** random.uniform(0, 1)
    np.copyto(scene, shade * random.uniform(20, 220), where=np.abs(across) < 1)
