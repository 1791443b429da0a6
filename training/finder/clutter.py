"""This module paints what may look like a rail or lie near one: other ground, road lines, pipes, paths and shadows."""

import cv2
import numpy as np

from edge.input.rendering.texture import (
    GREEN,
    GREY,
    RUST,
    SAND,
    Random,
    Shape,
    blended,
    colour,
    log_uniform,
    noise,
    ramp,
    shaded,
    tinted,
    wave,
)


def plain_ground(random: Random, shape: Shape) -> np.ndarray:
    """Return asphalt, concrete, soil, grass, sky or a wall, as noise of a few sizes."""
    shade = np.zeros(shape, np.float32)
    stretch = log_uniform(random, 2, 40) if random.rand() < 0.2 else 1
    for size in (log_uniform(random, 1, 3), log_uniform(random, 3, 20), log_uniform(random, 20, 300)):
        shade += log_uniform(random, 0.004, 0.3) * noise(random, shape, size, size * stretch)
    return tinted(np.exp(shade), colour(random, log_uniform(random, 0.04, 0.8), (GREY, GREY, SAND, GREEN)))


def _across(random: Random, shape: Shape, slanted: bool) -> np.ndarray:
    """Return each pixel's signed distance from a random line."""
    angle = random.uniform(0, np.pi) if slanted else random.normal(0, 0.03)
    x = np.arange(shape[1], dtype=np.float32) - np.float32(random.uniform(0.15, 0.85) * shape[1])
    y = np.arange(shape[0], dtype=np.float32)[:, None] - np.float32(shape[0] / 2)
    return x * np.float32(np.cos(angle)) + y * np.float32(np.sin(angle))


def road_line(random: Random, picture: np.ndarray, width_px: float) -> np.ndarray:
    """Paint a road line. It is flat, has no shadow, and lets the road's own grain through."""
    shape = picture.shape[:2]
    across = np.abs(_across(random, shape, False))
    across = np.abs(across - width_px) if random.rand() < 0.2 else across
    paint = ramp(width_px / 2 - across + random.choice([0, 0.02]) * width_px * noise(random, shape, 4, 4), 1.5)
    if random.rand() < 0.3:
        paint *= ramp(noise(random, shape, 3, 3) + random.uniform(0.5, 2), 1)
    grain = (picture / picture.mean()) ** random.uniform(0.1, 1)
    level = random.uniform(min(0.9, 1.3 * float(picture.mean())), 0.95)
    return blended(picture, grain * colour(random, level, (GREY, SAND)), paint)


def pipe(random: Random, picture: np.ndarray, width_px: float, slanted: bool = False) -> np.ndarray:
    """Paint a pipe or a cable. It is round, so its shade falls off from one highlight."""
    shape = picture.shape[:2]
    across = _across(random, shape, slanted) / np.float32(width_px / 2)
    across += random.choice([0, 0, 0, 1.5]) * wave(random, shape[0], 25 * width_px)[:, None]
    facing = np.sqrt(np.maximum(1 - across**2, 0))
    floor = random.uniform(0.05, 0.5)
    shade = floor + (1 - floor) * facing ** random.uniform(0.5, 2.5)
    shade += random.choice([0, 0, 0.6]) * np.exp(-(((across - random.uniform(-0.4, 0.4)) / 0.2) ** 2))
    shade *= 1 + log_uniform(random, 0.005, 0.06) * noise(random, shape, 1.5, 1.5)
    body = tinted(shade, colour(random, log_uniform(random, 0.06, 0.9), (GREY, RUST)))
    picture = shaded(picture, 1 - random.choice([0, 0, 0.5]) * ramp(1 - np.abs(across - random.uniform(-2, 2)), 0.5))
    return blended(picture, body, ramp(1 - np.abs(across), 2 / width_px))


def path(random: Random, picture: np.ndarray, width_px: float) -> np.ndarray:
    """Paint a footpath with ragged edges, or a kerb or cable trough of slabs."""
    shape = picture.shape[:2]
    inside = width_px / 2 - np.abs(_across(random, shape, False))
    surface = plain_ground(random, shape)
    if random.rand() < 0.5:
        inside += width_px * random.uniform(0.04, 0.2) * noise(random, shape, width_px / 4, width_px / 2)
    else:
        slab_px = width_px * random.uniform(0.7, 2.5)
        surface = shaded(surface, 1 - 0.6 * (np.arange(shape[0])[:, None] % slab_px < 1 + 0.04 * slab_px))
    return blended(picture, surface, ramp(inside, 1 + width_px * log_uniform(random, 0.005, 0.2)))


def shadow(random: Random, picture: np.ndarray, width_px: float) -> np.ndarray:
    """Paint the shadow of a mast or a wagon, or a shaft of light. The ground shows through it."""
    inside = width_px / 2 - np.abs(_across(random, picture.shape[:2], random.rand() < 0.6))
    band = ramp(inside, 1 + width_px * log_uniform(random, 0.01, 0.4))
    return shaded(picture, 1 - random.uniform(0.3, 0.85) * (band if random.rand() < 0.8 else 1 - band))


def planks(random: Random, picture: np.ndarray, width_px: float) -> np.ndarray:
    """Paint a fence, a roof or a deck, which is many bands of one width, side by side."""
    phase = _across(random, picture.shape[:2], False) / np.float32(width_px)
    shades = random.lognormal(0, 0.2, 64).astype(np.float32)[np.floor(phase).astype(int) % 64]
    return shaded(picture, shades * (1 - random.uniform(0.3, 0.9) * ramp(random.uniform(0.05, 0.5) - phase % 1, 0.1)))


def plants(random: Random, picture: np.ndarray, head_px: float) -> np.ndarray:
    shape = picture.shape[:2]
    leaves = noise(random, shape, head_px / 3, head_px / 3)
    cover = noise(random, shape, 8 * head_px, 8 * head_px) + 0.4 * leaves - random.uniform(-0.3, 1)
    foliage = tinted(np.exp(0.5 * leaves), colour(random, log_uniform(random, 0.08, 0.4), (GREEN,)))
    return blended(picture, foliage, ramp(cover, 0.2))


def machinery(random: Random, picture: np.ndarray, head_px: float) -> np.ndarray:
    """Paint a switch's plates, flat bars and bolts, or litter. They have edges and shadows, but no running band."""
    shape = rows, columns = picture.shape[:2]
    level, turn = float(picture[::8, ::8].mean()), random.choice([0, 0, 0, 90, random.uniform(0, 180)])
    paint, cover, light = np.zeros_like(picture), np.zeros(shape, np.uint8), np.ones(shape, np.float32)
    for _ in range(random.randint(1, 8)):
        tint = colour(random, level * log_uniform(random, 0.3, 2.2), (RUST, GREY))
        size = np.array([log_uniform(random, 0.3, 30), log_uniform(random, 0.15, 3)]) * head_px
        middle = random.uniform(0, (columns, rows))
        for _ in range(random.randint(1, 4)):  # each part stands on the last, as a rib or a bolt does
            box = tuple(middle), tuple(size), turn + random.normal(0, 1)
            corners = cv2.boxPoints(box).astype(np.int32)
            if size.max() < 1.5 * size.min() and random.rand() < 0.6:
                corners = np.array(cv2.ellipse2Poly(tuple(map(int, middle)), tuple(map(int, size / 2)), 0, 0, 360, 30))
            fall = (random.uniform(-0.15, 0.15, 2) * head_px).astype(np.int32)
            cv2.fillConvexPoly(light, corners + fall, random.uniform(0.25, 0.9))
            for plane, value in ((paint, tint.tolist()), (cover, 1), (light, 1)):
                cv2.fillConvexPoly(plane, corners, value)
            middle = middle + random.uniform(-0.4, 0.4, 2) * size.min()
            size = (
                size * random.uniform(0.2, 0.8)
                if random.rand() < 0.5
                else np.full(2, min(size.min() / 2, head_px), float)
            )
            tint = tint * log_uniform(random, 0.6, 1.6)
    mottle = log_uniform(random, 0.02, 0.15) * noise(random, shape, head_px / 20, head_px / 20)
    mottle += log_uniform(random, 0.02, 0.2) * noise(random, shape, head_px / 2, head_px / 2)
    # Rounded edges catch the light on one side.
    height = cv2.blur(np.log(paint[:, :, 1] + 0.01), (1 + int(head_px * random.uniform(0.05, 0.4)),) * 2)
    slope = np.roll(height, 1 + int(head_px / 10), random.randint(2)) - height
    mottle += random.uniform(-1, 1) * np.clip(slope, -0.6, 0.6)
    return shaded(blended(picture, shaded(paint, 1 + mottle), cover), cv2.blur(light, (3, 3)))
