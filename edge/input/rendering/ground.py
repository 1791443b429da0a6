"""This module renders what lies under the rails: ballast, sleepers and fastenings."""

from typing import Sequence

import cv2
import numpy as np

from edge.input.rendering.texture import (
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
)

GAUGE = 21.5  # from the middle of one head to the middle of the other
_SLEEPER_OVERHANG = 7.5


def ballast(random: Random, shape: Shape, head_px: float) -> np.ndarray:
    """Return crushed stone. Each stone is the cell around a random point, lit from one side."""
    stone_px = max(2.0, head_px * log_uniform(random, 0.35, 1.3))
    count = int(shape[0] * shape[1] / stone_px**2) + 3
    seeds = np.ones(shape, np.uint8)
    seeds[random.randint(shape[0], size=count), random.randint(shape[1], size=count)] = 0
    cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    stones = np.asarray(cells, np.int32)
    shade = random.lognormal(0, random.uniform(0.15, 0.5), int(stones.max()) + 1).astype(np.float32)[stones]
    if stone_px > 4:
        inside = cv2.morphologyEx(stones.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) == 0
        height = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
        slope = cv2.Sobel(height, cv2.CV_32F, 1, 0) * random.uniform(-0.05, 0.05)
        slope = slope + cv2.Sobel(height, cv2.CV_32F, 0, 1) * random.uniform(-0.05, 0.05)
        crevice = stone_px * random.uniform(0.02, 0.12) * (1 + noise(random, shape, stone_px, stone_px))
        floor = random.uniform(0.05, 0.6)
        shade *= (floor + (1 - floor) * ramp(height - crevice, 0.12 * stone_px + 1)) * (1 + slope)
    shade *= 1 + random.uniform(0.03, 0.15) * noise(random, shape, stone_px / 6, stone_px / 6)
    return tinted(shade, colour(random, log_uniform(random, 0.1, 0.7), (GREY, SAND, RUST)))


def lay_sleepers(
    random: Random, ground: np.ndarray, head_px: float, centres: Sequence[np.ndarray], buried: float = 0
) -> None:
    """Paint sleepers onto the ground, with a fastening on each side of each rail.

    `centres` has each rail's column in each row. At 1, `buried` hides half of each sleeper, and at 3 all of it.
    """
    rows, columns = ground.shape[:2]
    spacing, breadth = head_px * random.uniform(7, 10), head_px * random.uniform(2.6, 4.2)
    is_wood = random.rand() < 0.4
    level = float(ground.mean()) * (log_uniform(random, 0.3, 1.3) if is_wood else log_uniform(random, 0.7, 2.2))
    tint = colour(random, min(level, 0.85), (RUST, SAND) if is_wood else (GREY, SAND))
    middles = [float(centre[rows // 2]) for centre in centres] or [random.uniform(-0.5, 1.5) * columns]
    left, right = min(middles), max(middles)
    missing_half = max(0.0, GAUGE * head_px - (right - left))  # the other rail may be out of view
    left, right = (left - missing_half, right) if random.rand() < 0.5 else (left, right + missing_half)
    fastening_seed = random.randint(2**31)
    wear, rim, rim_px = (
        log_uniform(random, 0.005, 0.08),
        log_uniform(random, 0.3, 1.5),
        head_px * log_uniform(random, 0.05, 0.6),
    )
    for middle in np.arange(random.uniform(-spacing, 0), rows + spacing, spacing):
        top, bottom = (int(np.clip(middle + side * 0.7 * breadth, 0, rows)) for side in (-1, 1))
        if bottom - top < 2:
            continue
        shape = bottom - top, columns
        along = breadth / 2 - np.abs(np.arange(top, bottom, dtype=np.float32) - middle)[:, None]
        across = (right - left) / 2 + _SLEEPER_OVERHANG * head_px - np.abs(np.arange(columns) - (left + right) / 2)
        inside = np.minimum(along, across.astype(np.float32))
        inside += head_px * (wear + buried) * (noise(random, shape, head_px, head_px) - buried)
        grain = log_uniform(random, 0.03, 0.25) * noise(random, shape, head_px * (3 if is_wood else 0.1), head_px * 0.1)
        grain += 0.1 * noise(random, shape, 2 * head_px, 2 * head_px)
        surface = tinted((1 + grain) * (rim + (1 - rim) * ramp(inside - rim_px, 0.1 * head_px + 1)), tint)
        shadow = 1 - random.uniform(0, 0.7) * ramp(inside + random.uniform(0, 0.5) * head_px, 0.2 * head_px + 1)
        ground[top:bottom] = blended(shaded(ground[top:bottom], shadow), surface, ramp(inside, 1))
        for centre in centres:
            _fasten(Random(fastening_seed), ground, centre[int(np.clip(middle, 0, rows - 1))], middle, head_px, level)


def _fasten(random: Random, ground: np.ndarray, x: float, y: float, head_px: float, level: float) -> None:
    """Paint a base plate, two clips and two bolts. The same seed gives the same type of fastening."""

    def point(across: float, along: float) -> tuple:
        return int(x + across * head_px), int(y + along * head_px)

    def paint() -> list:
        return colour(random, level * log_uniform(random, 0.15, 1.3), (RUST, GREY)).tolist()

    reach, half_length = random.uniform(1.6, 2.8), random.uniform(0.6, 1.2)
    if random.rand() < 0.7:
        cv2.rectangle(ground, point(-reach, -half_length), point(reach, half_length), paint(), cv2.FILLED)
    out, clip, bolt, opening = random.uniform(1.2, 1.7), paint(), paint(), random.uniform(0, 90)
    axes = int(head_px * random.uniform(0.35, 0.7)), int(head_px * random.uniform(0.4, 0.9))
    wire_px, bolt_px = max(1, int(head_px * random.uniform(0.15, 0.35))), int(head_px * random.uniform(0.2, 0.35))
    for side, facing in ((-1, 0), (1, 180)):
        cv2.ellipse(ground, point(side * out, 0), axes, facing, opening, 360 - opening, clip, wire_px)
        cv2.circle(ground, point(side * (out + 0.1), 0), bolt_px, bolt, cv2.FILLED)
