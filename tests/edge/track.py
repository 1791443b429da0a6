"""Videos of a rendered rail, with marks at known places."""

import csv
import functools
import json

import cv2
import numpy as np

from edge.input.demo import SIDE, render_tile
from tests.helpers import run

WIDTH, HEIGHT, FPS = 1024, 768, 30
METRES_PER_PIXEL = 0.002
METRES_PER_DEGREE = 111_190
_MARKS = {"D": "damage", "S": "scratch", "J": "joint", ".": ""}


@functools.lru_cache(maxsize=None)
def rail(marks):
    """A tile for each letter: D is damage, S a scratch, J a joint, and a dot is sound rail."""
    tiles = [render_tile(_MARKS[mark], 100 + seed) for seed, mark in enumerate(marks)]
    strip = np.vstack(tiles).astype(np.float32)
    # Each tile has streaks of its own, which would show as a joint where two meet.
    sound = np.mean([tile.mean(axis=0) for tile, mark in zip(tiles, marks) if mark == "."], axis=0)
    for index, tile in enumerate(tiles):
        strip[index * SIDE : (index + 1) * SIDE] *= sound / np.median(tile, axis=0)
    return np.clip(strip, 0, 255).astype(np.uint8)


def view(rails, top, sway=0):
    frame = np.full((HEIGHT, WIDTH), 2, np.uint8)
    for marks, left in zip(rails, [320] if len(rails) == 1 else [64, 576]):
        frame[:, left + sway : left + sway + SIDE] = rail(marks)[top : top + HEIGHT]
    return frame


def tops(marks, step):
    return list(range(0, len(marks) * SIDE - HEIGHT + 1, step))


def write_run(path, frames, positions=None):
    """`positions` is each frame's top row on the rail, for subtitles that run north from 48 N 11 E."""
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), FPS, frame.shape[::-1])
        writer.write(cv2.cvtColor(np.ascontiguousarray(frame), cv2.COLOR_GRAY2BGR))
    writer.release()
    if positions:
        cues = (
            f"{number + 1}\n00:00:{number // FPS:02d},{number % FPS * 1000 // FPS:03d} --> 00:00:59,000\n"
            f"[latitude: {48 + metres(top + HEIGHT / 2) / METRES_PER_DEGREE:.8f}] [longitude: 11.0]\n"
            for number, top in enumerate(positions)
        )
        path.with_suffix(".SRT").write_text("\n".join(cues))
    return path


def metres(row):
    return row * METRES_PER_PIXEL


def report(folder):
    """The findings, the other stretches and the summary, as edge-report gives them."""
    files = [folder.with_name(f"{folder.name}-{kind}.csv") for kind in ("findings", "coverage")]
    summary = json.loads(run("edge-report", folder, "--csv", files[0], "--coverage", files[1], "--json").stdout)
    findings, stretches = (list(csv.DictReader(file.read_text("utf-8-sig").splitlines(True))) for file in files)
    return findings, stretches, summary


def survey(folder, *arguments, code=0):
    run("edge-infer", *arguments, "--out", folder, code=code)
    return report(folder)


def damage(findings):
    return [row for row in findings if row["class"] == "damage"]


def gaps(stretches):
    found = (row for row in stretches if row["kind"] == "not inspected")
    return [(row["reason"], int(row["first_frame"]), int(row["last_frame"])) for row in found]
