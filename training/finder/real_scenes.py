"""This module takes scenes, and pieces for made scenes, from the training frames of `trolley` and `rail-frames`."""

import csv
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from engines.errors import RailedgeError
from training.finder.scene import RailLabel, Scene

_POINTS = 48
_TROLLEY_SHRINK, _TROLLEY_TOLERANCE = 2, 0.14
_LINE_SCAN_SHRINK, _LINE_SCAN_TOLERANCE, _LINE_SCAN_HEAD_PX = 4, 0.05, 370


class RealScenes(NamedTuple):
    trolley: list[Scene]
    line_scan: list[Scene]
    ground: list[Scene]  # the trolley's frames to the left and the right of the rail


def read_real_scenes(data: Path) -> RealScenes:
    table, frames = data / "trolley" / "rails.csv", sorted((data / "rail-frames" / "images" / "train").glob("*.jpg"))
    if not table.is_file() or not frames:
        raise RailedgeError(f"{data} must hold trolley/rails.csv and rail-frames/images/train.")
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("train/")]
    line_scan = (_line_scan_scene(path) for path in frames)
    trolley = [_trolley_scene(table.parent, row) for row in rows]
    ground = [each for row in rows for each in _ground_scenes(table.parent, row)]
    return RealScenes(trolley, [each for each in line_scan if each], ground)


def _shrunk(path: Path, factor: int) -> np.ndarray:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise RailedgeError(f"{path} is not a picture.")
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _scene(pixels: np.ndarray, top_x: float, bottom_x: float, head_px: float, tolerance: float) -> Scene:
    points = np.linspace((top_x, 0), (bottom_x, len(pixels)), _POINTS)
    return Scene(pixels, (RailLabel(points, np.full(_POINTS, head_px), np.ones(_POINTS, bool)),), head_px, tolerance)


def _trolley_scene(folder: Path, row: dict[str, str]) -> Scene:
    top_x, bottom_x, head_px = (float(row[key]) / _TROLLEY_SHRINK for key in ("x0", "x1", "width"))
    return _scene(_shrunk(folder / row["file"], _TROLLEY_SHRINK), top_x, bottom_x, head_px, _TROLLEY_TOLERANCE)


def _ground_scenes(folder: Path, row: dict[str, str]) -> list[Scene]:
    pixels, ends, head_px = _shrunk(folder / row["file"], 1), (float(row["x0"]), float(row["x1"])), float(row["width"])
    sides = pixels[:, : int(min(ends) - 0.85 * head_px)], pixels[:, int(max(ends) + 0.85 * head_px) :]
    return [Scene(np.ascontiguousarray(side), (), head_px) for side in sides]


def _line_scan_scene(path: Path) -> Scene | None:
    """Label a frame that is black but for the head by its brightest band. Return None if part of a head is lost."""
    pixels, head_px = _shrunk(path, _LINE_SCAN_SHRINK), _LINE_SCAN_HEAD_PX / _LINE_SCAN_SHRINK
    window = np.hanning(1.1 * head_px)
    brightness = [np.convolve(np.sqrt(part.mean(axis=0)), window, "same") for part in np.array_split(pixels, 8)]
    centres, peaks = np.argmax(brightness, axis=1) + 0.5, np.max(brightness, axis=1)
    if np.ptp(centres) > 0.3 * head_px or peaks.min() < 0.5 * peaks.max():
        return None
    top_x, bottom_x = np.polyval(np.polyfit(np.arange(8) + 0.5, centres, 1), [0, 8])
    return _scene(pixels, top_x, bottom_x, head_px, _LINE_SCAN_TOLERANCE)


def straight_band(scene: Scene, heads_wide: float) -> np.ndarray:
    """Return the rail of a real scene as an upright band, at the scene's scale."""
    label, half = scene.rails[0].points, heads_wide * scene.head_px / 2
    rows, across = np.arange(len(scene.pixels)), np.arange(-half, half)
    x, y = np.interp(rows, label[:, 1], label[:, 0])[:, None] + across, rows[:, None].repeat(len(across), axis=1)
    return cv2.remap(scene.pixels, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)


def real_ground(random: np.random.RandomState, scenes: list[Scene], side: int, head_px: float) -> np.ndarray:
    """Return a patchwork of the ground beside the trolley's rail, at about the scale of the given head."""
    pieces = []
    for _ in range(6):
        scene = scenes[random.randint(len(scenes))]
        centre, clear = scene.rails[0].points[:, 0], scene.head_px * 0.85
        is_left = random.rand() < 0.7
        piece = (
            scene.pixels[:, : int(centre.min() - clear)] if is_left else scene.pixels[:, int(centre.max() + clear) :]
        )
        pieces.append(piece * np.float32(110 / piece.mean()))
    scale = head_px / scenes[0].head_px * random.uniform(0.8, 1.8)
    patchwork = cv2.resize(
        np.hstack(pieces[: 1 + int(side / scale / 150)]),
        None,
        fx=min(scale, 1),
        fy=min(scale, 1),
        interpolation=cv2.INTER_AREA,
    )
    turn = cv2.getRotationMatrix2D((patchwork.shape[1] / 2, len(patchwork) / 2), random.uniform(0, 360), max(scale, 1))
    turn[:, 2] += side / 2 - np.array(patchwork.shape[::-1]) / 2
    grey = cv2.warpAffine(patchwork, turn, (side, side), borderMode=cv2.BORDER_REFLECT)
    return cv2.merge([grey * np.float32(random.uniform(0.3, 1.3) / 255)] * 3)
