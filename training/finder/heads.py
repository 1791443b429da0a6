"""This module makes the rail heads of made scenes, by rendering them or from pieces of real ones."""

import cv2
import numpy as np

from edge.input.demo import MARKS, render_tile
from edge.input.rendering.defects import DEFECTS, paint_defect
from edge.input.rendering.rail import head_surface
from edge.input.rendering.texture import Random, log_uniform, tinted
from training.finder.real_scenes import RealScenes, straight_band

_SURELY_HEAD = 0.72  # of a real head's width; further out may lie ballast, or shoulders too dark to see
_CLOSE_UP_HEAD = 0.88  # of the side of the demo's close-ups
_LIT_BAND = 1.6  # head widths that a line-scan camera's lamp shows


def outdoor_head(random: Random, rows: int, head_px: int, real: RealScenes) -> np.ndarray:
    """Return the surface of a head, from edge to edge."""
    kind = random.choice(["made", "trolley", "line scan", "close-up"], p=[0.75, 0.11, 0.1, 0.04])
    if kind == "made":
        return head_surface(random, rows, head_px)
    if kind == "close-up":
        piece = _close_up(random)
        margin = round(len(piece) * (1 - _CLOSE_UP_HEAD) / 2)
        piece = piece[:, margin:-margin]
    else:
        scenes = real.trolley if kind == "trolley" else real.line_scan
        piece = straight_band(scenes[random.randint(len(scenes))], _SURELY_HEAD)
    return _repeated(random, piece, rows, head_px, random.uniform(0.15, 0.9))


def lamp_lit_head(random: Random, rows: int, head_px: int, real: RealScenes) -> np.ndarray:
    """Return a head that fades into black on both sides, as a line-scan camera sees it."""
    level = log_uniform(random, 0.025, 0.35)
    if random.rand() < 0.25:
        return _repeated(random, _close_up(random), rows, round(head_px / _CLOSE_UP_HEAD), level)
    heads_wide = random.choice([_LIT_BAND, random.uniform(1, _LIT_BAND)])
    piece = straight_band(real.line_scan[random.randint(len(real.line_scan))], heads_wide)
    return _repeated(random, piece, rows, round(head_px * heads_wide), level)


def paint_defects(random: Random, surface: np.ndarray) -> None:
    for _ in range(random.choice([0, 0, 0, 1, 1, 3, 6])):
        paint_defect(random, surface, random.choice(list(DEFECTS)), random.randint(len(surface)))


def _close_up(random: Random) -> np.ndarray:
    return render_tile(random.choice(MARKS), random.randint(10_000, 2**31))


def _repeated(random: Random, piece: np.ndarray, rows: int, columns: int, level: float) -> np.ndarray:
    """Scale a grey piece to the given columns and mean level, and mirror it along its length as often as needed."""
    length = max(2, int(len(piece) * columns / piece.shape[1]))
    scaled = cv2.resize(piece, (columns, length), interpolation=cv2.INTER_AREA)
    start = random.randint(length)
    strip = np.pad(scaled, ((0, rows), (0, 0)), "symmetric")[start : start + rows]
    return tinted(strip, np.full(3, level / (strip.mean() + 1)))
