"""This module paints marks onto a strip, and labels them. Sizes are in the strip's pixels, of about 0.8 mm."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge.input.rendering.texture import Random, log_uniform, noise, ramp, wave
from training.starter import classes
from training.starter.classes import SIDE, LabelledStrip

_VISIBLE = 0.25  # the least change, in the logarithm of the brightness, that is labelled as a mark
_LONGEST_JOINT, _SHORTEST_WIDE_GAP = 20, 30


class Canvas(NamedTuple):
    """A canvas is a strip, with what a painter needs to know about it."""

    random: Random
    strip: LabelledStrip
    head_px: float
    ground: np.ndarray  # a picture of ballast, of the strip's shape

    def place(self, reach: float = 0.38) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's and each row's distance from a random place on the head."""
        rows = len(self.strip.pixels)
        x, y = SIDE / 2 + self.head_px * self.random.uniform(-reach, reach), self.random.uniform(0, rows)
        return np.arange(SIDE, dtype=np.float32)[None] - x, np.arange(rows, dtype=np.float32)[:, None] - y

    def noise(self, across_px: float, along_px: float) -> np.ndarray:
        return noise(self.random, self.strip.pixels.shape, across_px, along_px)

    @property
    def on_head(self) -> np.ndarray:
        return ramp(self.head_px / 2 - np.abs(np.arange(SIDE) - SIDE / 2), 2)[None]

    @property
    def level(self) -> float:
        return float(np.median(self.strip.pixels[::4, 20:-20:4]))

    @property
    def roughness(self) -> float:
        """Gives the usual change in the logarithm of the brightness from place to place, which a mark must exceed."""
        return float(np.abs(np.diff(np.log(self.strip.pixels[::3, 20:-20:3].clip(0, 1) + 0.03), axis=0)).mean())

    def cover(self, opacity: np.ndarray, paint: np.ndarray | float, inside: np.ndarray, index: int) -> None:
        """Lay paint on the strip. A mark that hardly shows, such as a dark one on a black edge, is labelled unsure."""
        pixels = self.strip.pixels
        painted = pixels + opacity * (paint - pixels)
        roughness = self.roughness
        if inside.any():
            before, after = (np.log(np.clip(each[inside], 0, 1) + 0.03) for each in (pixels, painted))
            least = max(_VISIBLE * (0.35 if index == classes.SQUAT else 1), 2.5 * roughness)
            self.strip.label(inside, index if np.percentile(np.abs(after - before), 80) > least else classes.UNSURE)
        pixels[:] = painted


def pit(canvas: Canvas) -> None:
    """Paint a compact dark hole, which may have a bright lip."""
    random, (x, y) = canvas.random, canvas.place(0.45)
    radius, shape, shear = log_uniform(random, 3.8, 13), log_uniform(random, 0.55, 1.9), random.uniform(-0.6, 0.6)
    distance = np.hypot(x / (radius * shape), (y + shear * x) * shape / radius)
    distance += random.uniform(0.05, 0.28) * canvas.noise(radius * 0.7, radius * random.uniform(0.3, 0.8))
    pixels = canvas.strip.pixels
    if random.rand() < 0.35:
        pixels *= 1 + random.uniform(0.2, 1.2) * np.exp(-(((distance - 1.2) * 3) ** 2)) * (y * random.normal() > -1)
    floor = np.minimum(pixels, 1) * log_uniform(random, 0.06, 0.6) * np.exp(random.uniform(0, 0.4) * canvas.noise(3, 2))
    canvas.cover(ramp(1 - distance, random.uniform(0.1, 0.6)), floor, distance < 1.1, classes.DAMAGE)


def spall(canvas: Canvas) -> None:
    """Paint a ragged patch from which metal has broken away. On a dark, polished head it is the brighter."""
    random, (x, y) = canvas.random, canvas.place(0.33)
    half_width = log_uniform(random, 5, 24)
    distance = np.hypot(x / half_width, y / (half_width * log_uniform(random, 0.6, 7)))
    grain = log_uniform(random, 3, 9)
    rough = canvas.noise(grain, grain * log_uniform(random, 0.6, 2.5)) + 0.4 * canvas.noise(2, 2)
    torn = np.minimum(1 - distance**2 + 0.3 * rough, random.uniform(0.05, 1) + 0.5 * rough)
    pixels = canvas.strip.pixels
    if random.rand() < 0.3:  # the running band widens around it
        widened = np.minimum(cv2.dilate(pixels, np.ones((1, 15), np.uint8)), 1.2)
        pixels += ramp(1.5 - distance, 0.5) * np.maximum(widened - pixels, 0)
    is_bright = canvas.level < 0.25 and random.rand() < 0.3
    shade = log_uniform(random, 1.8, 4) if is_bright else log_uniform(random, 0.2, 0.7)
    floor = cv2.blur(np.minimum(pixels, 1), (9, 1)) * shade * np.exp(random.uniform(0, 0.25) * canvas.noise(3, 3))
    canvas.cover(ramp(torn, random.uniform(0.1, 0.5)) * (distance < 1.4), floor, distance < 1, classes.SPALLING)


def squat(canvas: Canvas) -> None:
    """Paint a dull oval that the wheels no longer polish, in one or two lobes."""
    random, (x, y) = canvas.random, canvas.place(0.2)
    half_width = random.uniform(8, 22)
    half_length = half_width * random.uniform(1, 2.2)
    lobe = random.choice([0, 0, 0.6]) * half_length
    distance = np.hypot(x / half_width, (np.abs(y) - lobe) / half_length) + 0.05 * canvas.noise(8, 8)
    pixels = canvas.strip.pixels
    pixels *= 1 + random.uniform(0, 0.2) * np.exp(-(((distance - 1.25) * 4) ** 2))
    dull = cv2.blur(np.minimum(pixels, 1), (11, 5)) * random.uniform(0.5, 0.85) * (1 + 0.03 * canvas.noise(2, 2))
    canvas.cover(ramp(1 - distance, random.uniform(0.15, 0.6)), dull, distance < 1, classes.SQUAT)


def shell(canvas: Canvas) -> None:
    """Paint a bite out of the head's corner."""
    random, (x, y) = canvas.random, canvas.place(0)
    depth = random.uniform(6, 15)
    inward = canvas.head_px / 2 - x * random.choice([-1, 1])
    distance = np.hypot(inward / depth, y / random.uniform(12, 45)) + 0.1 * canvas.noise(4, 6)
    floor = canvas.level * log_uniform(random, 0.08, 0.5) * np.exp(0.3 * canvas.noise(2, 4))
    opacity = ramp(1 - distance, 0.2) * canvas.on_head
    canvas.cover(opacity, floor, opacity > 0.4, classes.SHELLING)


def flakes(canvas: Canvas) -> None:
    """Paint a long band of small scales that catch the light."""
    random, (x, y) = canvas.random, canvas.place(0.3)
    x = x + 2 * canvas.noise(SIDE, 100)
    zone = 1 - (x / random.uniform(6, 16)) ** 2 - (y / log_uniform(random, 90, 900)) ** 4
    size = random.uniform(1.6, 4)
    scales = canvas.noise(size, size * random.uniform(0.7, 1.8)) + 0.3 * canvas.noise(8, 14)
    opacity = ramp(scales + zone - random.uniform(1.4, 2.1), 0.5) * (zone > -0.3)
    pixels = canvas.strip.pixels
    lit = pixels + max(canvas.level, 0.1) * log_uniform(random, 0.6, 4) * np.exp(0.4 * canvas.noise(4, 4))
    shown = cv2.dilate(opacity * np.log((np.minimum(lit, 1) + 0.03) / (np.minimum(pixels, 1) + 0.03)), np.ones((9, 5)))
    least = max(_VISIBLE, 4 * canvas.roughness)
    inside = (zone > 0) & (canvas.strip.classes == classes.HEALTHY)
    if inside.any():
        canvas.strip.label(inside, classes.FLAKING if shown[inside].mean() > least else classes.UNSURE)
    pixels += opacity * (lit - pixels)


def crack(canvas: Canvas) -> None:
    """Paint a thin line that wanders: along the rail, or at any angle over part of the head."""
    random, (x, y) = canvas.random, canvas.place(0.25)
    is_lengthwise = random.rand() < 0.65
    angle = random.normal(0, 0.04) if is_lengthwise else random.uniform(0, np.pi)
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    places = np.arange(-600, 600)
    wander = random.uniform(0.5, 1.5) * wave(random, 1200, random.uniform(4, 12))
    wander += random.uniform(0, 3) * wave(random, 1200, 50)
    distance = np.abs(across - np.interp(along, places, wander)).astype(np.float32)
    reach = (
        np.abs(along) < (log_uniform(random, 25, 900) if is_lengthwise else random.uniform(14, 30))
    ) * canvas.on_head
    half_width = log_uniform(random, 0.5, 2.2)
    floor = np.minimum(canvas.strip.pixels, 1) * random.uniform(0.03, 0.45)
    opacity = ramp(half_width - distance, 1) * reach
    canvas.cover(opacity, floor, opacity > 0.5, classes.CRACK)
    if (canvas.strip.classes[opacity > 0.5] == classes.CRACK).any():  # it must be as broad as a cell of the map
        canvas.strip.label((distance < 4) & (reach > 0.5), classes.CRACK)


def gap(canvas: Canvas) -> None:
    """Paint a gap across the head. Only a narrow, square and clean one can be a joint."""
    random, (x, y) = canvas.random, canvas.place(0)
    is_sawn = random.rand() < 0.65
    length = log_uniform(random, 2, 40) if random.rand() < 0.65 else random.uniform(30, 170)
    rough, slant = 0.0, random.normal(0, 0.03)
    if not is_sawn:
        length = length if random.rand() < 0.4 else log_uniform(random, 2, 20)
        is_slanted = random.rand() < 0.65
        slant = random.choice([-1, 1]) * random.uniform(0.25, 1) if is_slanted else slant
        rough = random.uniform(0 if is_slanted else 2, 3.5)
    jagged = rough * wave(random, SIDE, random.uniform(5, 16))
    distance = np.abs(y + np.float32(slant) * x + jagged) - length / 2 + 0.15 * rough * canvas.noise(4, 4)
    pixels, level = canvas.strip.pixels, canvas.level
    if random.rand() < 0.3:  # wheels batter the rail's end
        lip = np.exp(-np.abs(distance) / random.uniform(1, 6)) * (y * random.normal() > 0) * canvas.on_head
        pixels *= 1 + random.uniform(0.2, 2) * lip
    fill = random.rand()
    if fill < 0.3 and length > 8:
        floor = canvas.ground * (log_uniform(random, 0.25, 1.6) * max(level, 0.15) / canvas.ground.mean())
    elif fill < 0.4:
        floor = pixels * random.uniform(0, 0.1)
    else:
        tone = level * log_uniform(random, 0.02, 0.45) if fill < 0.8 else min(random.uniform(0, 0.12), 0.6 * level)
        floor = tone * np.exp(random.uniform(0, 0.4) ** 2 * 3 * canvas.noise(*random.uniform(1, 8, 2)))
    breadth = canvas.on_head if random.rand() < 0.5 else 1
    inside = (distance < max(0, 3.5 - length / 2)) & (canvas.on_head > 0.5)
    pixels += ramp(-distance, random.uniform(1, 2)) * breadth * (floor - pixels)
    is_joint = is_sawn and length < random.uniform(_LONGEST_JOINT, _SHORTEST_WIDE_GAP)
    canvas.strip.classes[distance < 3] = classes.UNSURE
    canvas.strip.label(inside, classes.JOINT if is_joint else classes.FRACTURE)


def foreign_object(canvas: Canvas) -> None:
    """Paint something of any shape and texture that lies on the head, such as a stone, a leaf or a bolt."""
    random, (x, y) = canvas.random, canvas.place(0.35)
    radius, angle = log_uniform(random, 9, 50), random.uniform(0, np.pi)
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    across = across * log_uniform(random, 1, 2.5 if radius < 20 else 5) ** random.choice([0.3, 1])
    if random.rand() < 0.7:
        sides = np.linspace(0, 2 * np.pi, random.randint(4, 9), endpoint=False)
        sides = (sides + random.normal(0, 0.2, len(sides))).tolist()
        faces = [(across * np.cos(each) + along * np.sin(each)) * random.uniform(0.8, 1.3) for each in sides]
        distance = np.max(faces, axis=0).astype(np.float32) / radius
    else:
        distance = np.hypot(across, along).astype(np.float32) / radius + random.uniform(0, 0.15) * canvas.noise(12, 12)
    grain = log_uniform(random, 1, 12)
    texture = np.exp(log_uniform(random, 0.02, 0.35) * canvas.noise(grain, grain) + random.normal(0, 0.2) * x / radius)
    if random.rand() < 0.3:
        texture = canvas.ground / canvas.ground.mean()
    tone = canvas.level * log_uniform(random, 0.5 if radius > 16 else 1.4, 3.5)
    opacity = ramp(1 - distance, 1.5 / radius)
    if random.rand() < 0.5:
        shadow = np.roll(cv2.blur(opacity, (5, 5)), random.randint(-5, 6, 2), (0, 1))
        canvas.strip.pixels[:] *= 1 - random.uniform(0.2, 0.7) * shadow
    canvas.cover(opacity, min(tone, 1) * texture, distance < 1, classes.ANOMALY)


# How often each is chosen.
PAINTERS: dict[Callable[[Canvas], None], float] = {
    pit: 2.5,
    spall: 2,
    squat: 0.6,
    shell: 0.5,
    flakes: 0.9,
    crack: 0.9,
    gap: 2.6,
    foreign_object: 1.2,
}
