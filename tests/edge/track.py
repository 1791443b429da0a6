"""Videos of a rendered rail, with marks at known places."""

import csv
import functools
import json
from unittest import mock

import cv2
import numpy as np

from edge.input.demo import SIDE, render_head
from edge.input.rendering.run import RenderedRun
from edge.input.rendering.texture import tinted
from tests.helpers import rendered_tile, run

WIDTH, HEIGHT, FPS = 1024, 768, 30
METRES_PER_PIXEL = 0.002
METRES_PER_DEGREE = 111_190
_MARKS = {"D": "damage", "S": "scratch", "J": "joint", ".": ""}


@functools.lru_cache(maxsize=None)
def rail(marks):
    """A tile for each letter: D is damage, S a scratch, J a joint, and a dot is sound rail."""
    with mock.patch("edge.input.demo.render_tile", rendered_tile):
        return render_head([_MARKS[mark] for mark in marks], first_seed=100)


def view(rails, top, sway=0):
    frame = np.full((HEIGHT, WIDTH), 2, np.uint8)
    for marks, left in zip(rails, [320] if len(rails) == 1 else [64, 576]):
        frame[:, left + sway : left + sway + SIDE] = rail(marks)[top : top + HEIGHT]
    return frame


def outdoors(rails, size=(1280, 720), columns=None, seed=3):
    """Whole track in colour, with heads of 176 pixels. A letter of each rail's marks is 192 pixels long."""
    greys = (cv2.resize(rail(marks)[:, 16:-16], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for marks in rails)
    return RenderedRun(seed, size, [tinted(grey, np.full(3, 1 / 255)) for grey in greys], columns or [size[0] / 2])


def turned_by(pixels, degrees, size):
    """The middle of the picture, turned, and a function that tells where a point has gone."""
    turn = cv2.getRotationMatrix2D((pixels.shape[1] / 2, len(pixels) / 2), degrees, 1)
    turn[:, 2] += (np.array(size) - pixels.shape[1::-1]) / 2
    return cv2.warpAffine(pixels, turn, size), lambda point: turn.dot((*point, 1))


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
