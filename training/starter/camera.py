"""This module gives a strip the light, the lens and the sensor of some camera."""

import cv2
import numpy as np

from edge.input.rendering.texture import Random, log_uniform, noise, ramp, to_bytes, wave
from training.starter.classes import SIDE, UNSURE, LabelledStrip

_BURNT_OUT = 0.97


def light(random: Random, strip: LabelledStrip) -> None:
    """Add uneven light, shadows and glare. None of them is a mark."""
    pixels, rows = strip.pixels, len(strip.pixels)
    x, y = np.arange(SIDE, dtype=np.float32)[None] - SIDE / 2, np.arange(rows, dtype=np.float32)[:, None]
    pixels *= np.exp(log_uniform(random, 0.01, 0.25) * noise(random, pixels.shape, 80, log_uniform(random, 60, 250)))
    if random.rand() < 0.1:  # a line-scan camera's rows flicker, and its frames are joined
        pixels *= 1 + random.uniform(0, 0.03) * wave(random, rows, log_uniform(random, 1, 20))[:, None]
    if random.rand() < 0.2:
        edge = (
            y
            - random.uniform(0, rows)
            + random.normal(0, 0.3) * x
            + random.uniform(0, 4) * noise(random, pixels.shape, 30, 30)
        )
        shadow = ramp(log_uniform(random, 5, 200) - np.abs(edge), log_uniform(random, 2.5, 25))
        pixels *= 1 - random.uniform(0.15, 0.7) * shadow
    if random.rand() < 0.14:  # lamps at the ends of the view are mirrored in the head
        reach = y - random.uniform(0.3, 0.7) * rows
        streaks = random.uniform(0, 8) * wave(random, SIDE, random.uniform(2, 10)) + random.uniform(0, 0.015) * x**2
        beyond = np.abs(reach) - random.uniform(0.25, 0.5) * max(rows, 200) + streaks
        glare = np.exp(np.minimum(beyond / random.uniform(6, 25), 2)) * ramp(random.uniform(30, 55) - np.abs(x), 5)
        pixels *= log_uniform(random, 0.08, 0.3) / (pixels.mean() + 0.01)
        pixels += glare * (0.15 + pixels)


def expose(random: Random, strip: LabelledStrip, strength: float) -> None:
    """Change the exposure and the tone curve, by a `strength` from 0 to 1."""
    pixels = strip.pixels
    level = float(pixels.mean()) + 1e-4
    pixels[:] = (np.maximum(pixels, 0) / level) ** np.exp(random.normal(0, 0.25) * strength)
    pixels *= level ** (1 - strength) * log_uniform(random, 0.09, 0.72) ** strength * log_uniform(random, 0.75, 1.3)
    if random.rand() < 0.2 * strength:  # haze, or a video's raised black
        pixels += random.uniform(0, 0.15) * (1 - pixels)


def blur(random: Random, pixels: np.ndarray, is_ruined: bool) -> np.ndarray:
    """Return the strip out of focus or smeared: slightly, or so much that it cannot be judged."""
    if random.rand() < 0.5:
        return cv2.GaussianBlur(pixels, (0, 0), random.uniform(2, 6) if is_ruined else random.uniform(0.3, 1))
    return cv2.blur(pixels, (1, int(log_uniform(random, 11, 60)) if is_ruined else random.randint(2, 5)))


def record(random: Random, strip: LabelledStrip, breadth_px: int) -> LabelledStrip:
    """Return the strip as a sensor that has `breadth_px` across it records it. What is burnt out becomes unsure."""
    pixels, size = strip.pixels, strip.pixels.shape[::-1]
    if breadth_px < SIDE:
        pixels = cv2.resize(pixels, (breadth_px, size[1] * breadth_px // SIDE), interpolation=cv2.INTER_AREA)
    if random.rand() < 0.6:
        grain = random.standard_normal(pixels.shape).astype(np.float32)
        pixels = pixels + log_uniform(random, 0.002, 0.03) * np.sqrt(pixels.mean()) * grain
    recorded = to_bytes(pixels)
    if random.rand() < 0.3:
        encoded = cv2.imencode(".jpg", recorded, [cv2.IMWRITE_JPEG_QUALITY, random.randint(65, 96)])[1]
        recorded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    recorded = cv2.resize(recorded, size, interpolation=random.choice([cv2.INTER_LINEAR, cv2.INTER_AREA]))
    is_burnt_out = cv2.erode((strip.pixels > _BURNT_OUT).astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
    return LabelledStrip(recorded, np.where(is_burnt_out & (strip.classes > 0), UNSURE, strip.classes).astype(np.uint8))
