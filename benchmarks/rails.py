"""This part scores the rail finder on real cameras, as their pictures are and turned, mirrored and cropped."""

import collections
import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.bench import Bench, Figure, command, output_of

NO_RAIL = "no rail"
_TARGETS = {"trolley": 0.98}
_OTHER_TARGET, _LEAST_PICTURES = 0.9, 20
_NARROWEST_CROP_PX = 150
Rail = dict[str, float]


class _Variant(NamedTuple):
    name: str
    matrix: np.ndarray  # from the picture to the changed one
    size: tuple[int, int]


def rails(bench: Bench) -> Iterator[Figure]:
    for camera, scores in score_cameras(bench.shared, bench.fresh()).items():
        for change, score in scores.items():
            target = None if change == NO_RAIL else _TARGETS.get(camera, _OTHER_TARGET)
            yield Figure(
                f"{camera}, {change}: right, of {score['pictures']}", score["right"] / score["pictures"], target
            )
        yield Figure(
            f"{camera}: judged off the rail", sum(s["judged_off_the_rail"] for s in scores.values()), at_most=0
        )


def score_cameras(shared: Path, work: Path, every: int = 1) -> dict[str, dict[str, dict[str, int]]]:
    """Run edge-infer on changed copies of every nth picture, and return the scores by camera and by change."""
    random, scores = np.random.default_rng(0), {}
    for camera, pictures in _cameras(shared / "data").items():
        folder, rows = work / camera, []
        repeats = 1 if every > 1 else -(-_LEAST_PICTURES // len(pictures))
        for number, (path, truth) in enumerate(list(pictures.items())[::every] * repeats):
            pixels = np.asarray(cv2.imread(str(path)))
            for index, change in enumerate(_changes(pixels.shape[1], len(pixels), truth, random)):
                if number < len(pictures) or change.name not in ("as taken", NO_RAIL):
                    name = f"{change.name}/{number}-{index}.jpg"
                    (folder / change.name).mkdir(parents=True, exist_ok=True)
                    cv2.imwrite(str(folder / name), cv2.warpAffine(pixels, change.matrix, change.size))
                    rows += [{"file": name, **_moved(rail, change)} for rail in truth]
        with (folder / "rails.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            table.writerows(rows)
        verdicts = output_of(*command("edge-infer", *(each for each in folder.iterdir() if each.is_dir()), "--json"))
        scorer = [sys.executable, shared / "tools/score_rails.py", folder / "rails.csv"]
        scores[camera] = json.loads(subprocess.check_output(scorer, input=verdicts, text=True))  # type: ignore[arg-type]
    return scores


def _cameras(data: Path) -> dict[str, dict[Path, list[Rail]]]:
    cameras: dict[str, dict[Path, list[Rail]]] = collections.defaultdict(dict)
    for folder in (data / "trolley", data / "other-cameras"):
        with (folder / "rails.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                name = row.pop("file")
                group = name.split("/")[0]
                if group != "train":
                    pictures = cameras[folder.name if group == "val" else group]
                    pictures.setdefault(folder / name, []).append({key: float(value) for key, value in row.items()})
    return cameras


def _changes(width: int, height: int, truth: list[Rail], random: np.random.Generator) -> Iterator[_Variant]:
    def crop(name: str, left: float, right: float, top: float = 0) -> _Variant:
        return _Variant(
            name, np.array([[1.0, 0, -int(left)], [0, 1, -int(top)]]), (int(right - left), int(height - top))
        )

    def turned(name: str, centre: tuple[float, float], size: tuple[int, int], degrees: float) -> _Variant:
        matrix = np.array(cv2.getRotationMatrix2D(centre, degrees, 1))
        matrix[:, 2] += np.array(size) / 2 - centre
        return _Variant(name, matrix, size)

    yield crop("as taken", 0, width)
    degrees = random.uniform(0, 360)
    cosine, sine = abs(np.cos(np.radians(degrees))), abs(np.sin(np.radians(degrees)))
    size = int(width * cosine + height * sine), int(width * sine + height * cosine)
    yield turned("turned whole", (width / 2, height / 2), size, degrees)

    left, right = _span([rail for rail in truth if rail["required"]], 0.9)
    side = int(min(height, left + right, 2 * width - left - right) / 2**0.5)
    yield turned("turned and cropped", ((left + right) / 2, height / 2), (side, side), random.uniform(0, 360))
    near = random.uniform(0, 0.3)
    if random.random() < 0.5:
        left, right = max(0, left * (1 - near)), width
    else:
        left, right = 0, min(width, right + near * (width - right))
    off_centre = crop("off centre and mirrored", left, right, random.uniform(0, 0.3) * height)
    yield off_centre._replace(matrix=off_centre.matrix * [[-1], [1]] + [[0, 0, off_centre.size[0] - 1], [0, 0, 0]])

    left, right = _span(truth, 1)
    yield from (
        crop(NO_RAIL, *edges) for edges in ((0, left), (right, width)) if edges[1] - edges[0] > _NARROWEST_CROP_PX
    )


def _span(truth: list[Rail], widths: float) -> tuple[float, float]:
    reaches = [rail[end] + side * widths * rail["width"] for rail in truth for end in ("x0", "x1") for side in (-1, 1)]
    return min(reaches), max(reaches)


def _moved(rail: Rail, change: _Variant) -> Rail:
    (x0, x1), (y0, y1) = change.matrix @ [[rail["x0"], rail["x1"]], [rail["y0"], rail["y1"]], [1, 1]]
    return {**rail, "x0": x0, "y0": y0, "x1": x1, "y1": y1, "required": rail["required"] * (change.name != NO_RAIL)}
