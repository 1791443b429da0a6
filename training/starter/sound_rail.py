"""This module makes sound rail heads of many looks, as strips on which marks can be painted."""

import cv2
import numpy as np

from edge.input.rendering.rail import head_surface
from edge.input.rendering.texture import Random, Shape, log_uniform, noise, ramp, wave
from training.starter.classes import SIDE


def made_head(random: Random, rows: int, head_px: int, ground: np.ndarray) -> np.ndarray:
    """Return a strip with a head of `head_px` in its middle, and `ground` or a plain foot beside it."""
    if random.rand() < 0.4:
        head = head_surface(random, rows, head_px).mean(axis=2)
    else:
        head = _striped(random, (rows, head_px)) * np.exp(_wear(random, (rows, head_px)))
    if random.rand() < 0.15:  # a polished band can mirror nothing at all, between lit shoulders
        band = head_px * random.uniform(0.3, 0.45) - np.abs(np.arange(head_px) - head_px * random.uniform(0.45, 0.55))
        head = head * log_uniform(random, 0.03, 0.3) ** ramp(band, random.uniform(2, 12))
    if head_px >= SIDE:
        left = random.randint(head_px - SIDE + 1)
        return np.ascontiguousarray(head[:, left : left + SIDE])
    strip = ground.copy()
    if random.rand() < 0.6:
        strip = np.exp(0.1 * noise(random, strip.shape, 3, 12)) * np.float32(log_uniform(random, 0.01, 0.6))
    left = (SIDE - head_px) // 2
    strip[:, left : left + head_px] = head
    return strip


def stripes(random: Random, columns: int) -> np.ndarray:
    """Return the logarithm of the brightness across a head, which has bands with soft and hard edges."""
    across = np.linspace(0, 1, columns, dtype=np.float32)
    profile = log_uniform(random, 0.02, 0.3) * wave(random, columns, log_uniform(random, 4, 20))
    profile += log_uniform(random, 0.005, 0.1) * wave(random, columns, 2)
    for _ in range(random.randint(1, 5)):
        inside = log_uniform(random, 0.015, 0.35) - np.abs(across - random.uniform(0.05, 0.95))
        profile += random.uniform(-0.6, 1.1) * ramp(inside, log_uniform(random, 0.015, 0.2))
    return profile - profile.mean()


def _striped(random: Random, shape: Shape) -> np.ndarray:
    across = np.linspace(-1, 1, shape[1], dtype=np.float32)
    rounding = 1 - random.uniform(0, 0.95) * np.abs(across) ** random.uniform(2, 10)
    profile = np.exp(stripes(random, shape[1])) * rounding * log_uniform(random, 0.12, 0.7)
    # The edges of the running band wander, and are ragged.
    x = np.arange(shape[1], dtype=np.float32) + log_uniform(random, 0.1, 1.8) * noise(random, shape, 40, 120)
    x += log_uniform(random, 0.05, 0.8) * noise(random, shape, 10, log_uniform(random, 2, 15))
    return cv2.remap(
        profile[None].astype(np.float32), x, np.zeros_like(x), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )


def _wear(random: Random, shape: Shape) -> np.ndarray:
    """Return the logarithm of the grain, streaks, specks and polished patches that sound rail has."""
    wear = log_uniform(random, 0.004, 0.1) * noise(random, shape, 1.3, log_uniform(random, 1, 3))
    wear += log_uniform(random, 0.004, 0.07) * noise(random, shape, 2, log_uniform(random, 8, 60))
    wear += log_uniform(random, 0.004, 0.05) * noise(random, shape, log_uniform(random, 4, 12), 10)
    if random.rand() < 0.4:
        return wear + _roughness(random, shape)
    return wear + specks(random, shape) if random.rand() < 0.7 else wear


def _roughness(random: Random, shape: Shape) -> np.ndarray:
    """Rough steel is pitted all over, and glitters in patches where the lamp catches it."""
    zone = np.clip(wave(random, shape[1], 18) + random.uniform(0, 1), 0, 1.5)
    glitter = noise(random, shape, 1.5, random.uniform(1.5, 5)) + 0.7 * noise(random, shape, 4, 30)
    rough = random.uniform(0.04, 0.17) * glitter * (0.4 + zone) + 0.06 * noise(random, shape, 1, 1)
    patches = noise(random, shape, random.uniform(5, 12), log_uniform(random, 4, 40)) + 0.4 * glitter
    patches += 0.6 * noise(random, shape, 30, 80) + 2 * zone - random.uniform(2.4, 4.2)
    pores = noise(random, shape, random.uniform(1.5, 3), random.uniform(1.2, 2.5)) + 0.3 * noise(random, shape, 20, 40)
    rough -= random.uniform(0, 0.9) * ramp(pores - random.uniform(1.3, 2.2), 0.6)
    return rough + random.uniform(0.2, 1.1) * ramp(patches, 0.8) + specks(random, shape)


def specks(random: Random, shape: Shape) -> np.ndarray:
    """Return the logarithm of the shade of specks, which are under 4 mm and so too small to report."""
    canvas = np.zeros(shape, np.float32)
    bright_share, largest = random.choice([0, 0, 0.3, 0.8]), random.uniform(0.6, 2.2)
    for _ in range(int(log_uniform(random, 1, 60) * shape[0] / SIDE / largest) // (1 + 3 * (bright_share > 0))):
        centre = random.randint(shape[1] * 4), random.randint(shape[0] * 4)
        radii = (4 * largest * random.uniform(0.2, 1, 2) * random.rand() ** 0.5).astype(int).tolist()
        depth = random.uniform(0.15, 0.6) if random.rand() < bright_share else -random.uniform(0.2, 1.2)
        cv2.ellipse(canvas, centre, radii, random.uniform(0, 180), 0, 360, depth, -1, cv2.LINE_8, 2)
    return cv2.GaussianBlur(canvas, (0, 0), 0.6)
