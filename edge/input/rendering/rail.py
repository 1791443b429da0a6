"""This module renders a rail from above, with its head, its foot and its shadow."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.input.rendering.texture import (
    GREY,
    RUST,
    SAND,
    STEEL_BLUE,
    Random,
    blended,
    colour,
    log_uniform,
    noise,
    ramp,
    shaded,
    tinted,
    wave,
)

_REACH = 3.0  # of a rail's shadow, from its middle


class RailLayer(NamedTuple):
    """A rail layer is a straight rail that runs down the middle of these arrays, ready to be laid on the ground."""

    pixels: np.ndarray
    opacity: np.ndarray
    light: np.ndarray  # the share of the light that still reaches the ground


def head_surface(random: Random, rows: int, head_px: int) -> np.ndarray:
    """Return the top of a head: shoulders of any shade around a striped running band, under uneven light."""
    shape, across = (rows, head_px), np.linspace(-0.5, 0.5, head_px, dtype=np.float32)
    is_rusted = random.rand() < 0.15
    level = log_uniform(random, 0.07, 0.5) if random.rand() < 0.45 else log_uniform(random, 0.35, 1.6)
    band_colour = colour(random, min(level, 0.5) if is_rusted else level, (RUST,) if is_rusted else (GREY, STEEL_BLUE))
    shoulder_level = level * log_uniform(random, 0.4, 1.4) if random.rand() < 0.6 else log_uniform(random, 0.08, 0.8)
    half_band = random.uniform(0.3, 0.55) if random.rand() < 0.88 else random.uniform(0.15, 0.3)
    middle = random.uniform(-1, 1) * max(0.03, 0.45 - half_band) * 0.7
    edge = (
        half_band
        - np.abs(across - middle)
        + 0.012 * noise(random, shape, head_px / 3, head_px * random.uniform(0.1, 2))
    )
    band = ramp(edge, log_uniform(random, 0.03, 0.25))

    # Polished steel mirrors the lamps or the sky, so its brightness can change wholly along the picture.
    along = np.linspace(-1, 1, rows, dtype=np.float32)[:, None]
    glare = np.exp(log_uniform(random, 0.03, 0.5) * wave(random, rows, head_px * log_uniform(random, 1, 8)))[:, None]
    if random.rand() < 0.25:
        distance = np.abs(along - random.uniform(-0.4, 0.4)) - random.uniform(0.2, 0.9)
        distance = distance + random.uniform(0, 1) * across**2 + 0.03 * noise(random, shape, head_px / 20, head_px)
        lit = ramp(distance * random.choice([1, 1, -1]), random.uniform(0.1, 0.6))
        glare = glare * (random.uniform(1, 1.8) / level) ** lit
    shoulders = colour(random, shoulder_level, (RUST, SAND, GREY))
    surface = tinted(band * glare, band_colour) + tinted((1 - band) * glare ** random.uniform(0, 0.7), shoulders)

    stripes = log_uniform(random, 0.05, 0.3) * noise(
        random, shape, head_px * log_uniform(random, 0.06, 0.3), head_px * 12
    )
    stripes += log_uniform(random, 0.01, 0.1) * noise(random, shape, head_px / 50, head_px)
    grain = log_uniform(random, 0.01, 0.15) * noise(random, shape, head_px / 70, head_px / 50)
    grain += log_uniform(random, 0.01, 0.12) * noise(random, shape, head_px / 8, head_px / 5)
    rounding = 1 - random.uniform(-0.2, 0.85) * np.abs(2 * across) ** random.uniform(3, 10)
    return shaded(surface, np.exp(stripes + grain + random.uniform(-0.6, 0.6) * across) * rounding)


def rail_layer(random: Random, surface: np.ndarray, ground_level: float, is_near: bool) -> RailLayer:
    """Set a head on a foot, which a near camera sees little of, and give it a shadow."""
    rows, head_px = surface.shape[:2]
    margin = int((_REACH - 0.5) * head_px)
    shape = rows, head_px + 2 * margin
    across = (np.arange(shape[1], dtype=np.float32) + 0.5 - shape[1] / 2) / head_px
    feet = 0.5, random.uniform(0.55, 0.9), random.uniform(0.9, 1.5)
    half_foot = random.choice(feet, p=[0.2, 0.4, 0.4] if is_near else [0.04, 0.11, 0.85])
    from_foot = np.abs(across - random.uniform(-0.6, 0.6) * (half_foot - 0.45)) - half_foot
    beside_head = np.abs(across) - 0.5

    near = slice(max(0, margin - int(1.7 * head_px)), margin + head_px + int(1.7 * head_px))
    near_shape = rows, len(across[near])
    shade = np.exp(
        log_uniform(random, 0.03, 0.2) * noise(random, near_shape, head_px / 8, head_px * log_uniform(random, 0.1, 4))
    )
    shade *= np.exp(
        random.uniform(0, 0.4) * wave(random, near_shape[1], head_px / 3)
        + random.uniform(-0.5, 0.5) * np.sign(across[near])
    )
    shade *= 1 - random.uniform(0, 0.8) * ramp(random.uniform(0.02, 0.25) - beside_head[near], 0.1)
    pixels, opacity = np.zeros((*shape, 3), np.float32), np.zeros(shape, np.float32)
    pixels[:, near] = tinted(shade, colour(random, ground_level * log_uniform(random, 0.12, 1.6), (RUST, RUST, GREY)))
    covered = random.choice([0, 0, 0.15]) * np.maximum(noise(random, near_shape, head_px / 2, head_px / 2), 0)
    opacity[:, near] = ramp(-from_foot[near] - covered, 1 / head_px)
    pixels[:, margin : margin + head_px], opacity[:, margin : margin + head_px] = surface, 1

    light = np.ones(shape, np.float32) - random.uniform(0, 0.6) * ramp(0.1 - from_foot, 0.3)
    if random.rand() < 0.55:
        side, length = random.choice([-1, 1]), random.uniform(0.8, _REACH - 0.3)
        ragged = random.uniform(0, 0.12) * noise(random, (rows, 1), 1, head_px * 0.6)
        shadow = ramp(length - side * across + ragged, log_uniform(random, 0.03, 0.4)) * (side * across > 0)
        light *= 1 - random.uniform(0.4, 0.88) * shadow
    return RailLayer(pixels, opacity, light)


def lay_rail(ground: np.ndarray, layer: RailLayer, centre: np.ndarray, top: int = 0) -> None:
    """Paint the layer, from its row `top` on, onto the ground. `centre` gives the rail's column in each row."""
    rows, columns = ground.shape[:2]
    half = layer.opacity.shape[1] / 2
    left, right = int(np.clip(centre.min() - half, 0, columns)), int(np.clip(centre.max() + half + 1, 0, columns))
    if right <= left:
        return
    x = (np.arange(left, right) + half - centre[:, None]).astype(np.float32)
    y = np.repeat(np.arange(top, top + rows, dtype=np.float32)[:, None], right - left, axis=1)
    pixels, opacity, light = (
        cv2.remap(each, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for each in layer
    )
    ground[:, left:right] = blended(shaded(ground[:, left:right], light), pixels, opacity)
