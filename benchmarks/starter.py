"""This part scores the starter on real pictures that it has not learned from, with real and with painted defects."""

import collections
import json
import runpy
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from sklearn.metrics import f1_score

from benchmarks.bench import Bench, Figure
from edge.core.verdict import FINDING, HEALTHY, OUTCOMES, Verdict
from edge.inspector import Inspector
from edge.vision.scale import RAIL_HEAD_M
from engines.patch import Patch
from engines.picture import Picture
from training.starter.real_strips import TILING

TROLLEY_CLASSES = ["squat", "spalling", "shelling", "flaking"]
SPALLED_CARS, SOUND_CARS = ("08", "14", "15", "16", "17"), ("01", "02", "03", "05", "12")
_GAPS_MM, _GAPS_A_CAMERA = (5, 10, 20, 50, 100), 60
_HEADS_PX = 12, 20, 30, 42, 55, 96


class Judge(Protocol):
    def inspect(self, frame: np.ndarray, /) -> Verdict: ...


def starter(bench: Bench) -> Iterator[Figure]:
    data = bench.shared / "data"
    with Inspector(backend="cpu", precision="int8") as inspector:
        for camera, scores in score_strips(inspector, bench.shared).items():
            yield Figure(f"strips/{camera}: recall", scores["recall"], at_least=0.85)
            yield Figure("  alarms", scores["alarms"], at_most=0.03)
            yield Figure("  unjudged", scores["unjudged"], at_most=0.05)
            yield Figure("  outlined", scores["outlined"], at_least=0.6)
        truth, said = named_frames(inspector, data / "trolley/val")
        yield Figure("trolley: macro-F1", f1_score(truth, said, labels=TROLLEY_CLASSES, average="macro"), at_least=0.8)
        alarming, healthy = score_cars(inspector, data)
        yield Figure("car: spalled photos that alarm", alarming, at_least=1)
        yield Figure("car: sound photos that are healthy between the glare", healthy, at_least=1)
        for camera, paths in camera_pictures(data).items():
            yield Figure(f"{camera}: painted gaps that alarm in place", found_gaps(inspector, paths), at_least=0.97)
        sound = sorted(data.glob("rail-tiles/val/healthy/*.jpg"))
        per_km = false_alarms_per_km([inspector.inspect(_read(path)) for path in sound])
        yield Figure("grey tiles: false findings a km of sound rail", per_km)


def detectors(bench: Bench) -> Iterator[Figure]:
    """Score the starter beside peers that learn from the same real strips and boxes. Their training takes minutes."""
    with Inspector(backend="cpu") as inspector:
        start = time.process_time()
        ours = {**compared_scores(inspector, bench.shared), "CPU seconds for all of that": time.process_time() - start}
    peers = {name: json.loads(bench.peer("detectors", name, bench.shared)) for name in ("yolo", "patchcore")}
    for name, scores in {"starter": ours, **peers}.items():
        yield from (Figure(f"{name}: {key}", value) for key, value in scores.items())


def compared_scores(judge: Judge, shared: Path) -> dict[str, float]:
    strips, data = score_strips(judge, shared), shared / "data"
    scores = {f"{name} {key}": strips[name][key] for name in strips for key in ("recall", "alarms", "outlined")}
    truth, said = named_frames(judge, data / "trolley/val")
    scores["trolley alarms"] = float(np.mean([each not in OUTCOMES for each in said]))
    scores["trolley macro-F1"] = f1_score(truth, said, labels=TROLLEY_CLASSES, average="macro")
    paths = sorted(data.glob("rail-tiles/val/*/*.jpg"))
    truth, verdicts = [path.parent.name for path in paths], [judge.inspect(_read(path)) for path in paths]
    defective = [each.outcome == FINDING for name, each in zip(truth, verdicts) if name not in (HEALTHY, "dirt")]
    scores["grey tiles recall"] = float(np.mean(defective))
    labels = [str(each.label) for each in verdicts]
    scores["grey tiles macro-F1"] = f1_score(truth, labels, labels=sorted(set(truth)), average="macro")
    sound = [each for name, each in zip(truth, verdicts) if name == HEALTHY]
    return {**scores, "false alarms a km": false_alarms_per_km(sound)}


def narrow_rails(bench: Bench) -> Iterator[Figure]:
    """Shrink held-out pictures, and count the defects of each class that still alarm."""
    data = bench.shared / "data"
    folders = [data / "rail-tiles/val" / name for name in ("damage", "scratch", "joint", "healthy")]
    with Inspector(backend="cpu", precision="int8") as inspector:
        for folder in folders + [data / "trolley/val" / name for name in TROLLEY_CLASSES]:
            pictures, own_px = [_read(path) for path in sorted(folder.glob("*.jpg"))], 365 if folder in folders else 168
            for head_px in _HEADS_PX:
                scale = head_px / own_px
                shrunk = [cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in pictures]
                alarms = [inspector.inspect(each).outcome == FINDING for each in shrunk]
                yield Figure(f"{folder.name} at {head_px} px: alarms", float(np.mean(alarms)))


def _read(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path)))


def score_strips(inspector: Judge, shared: Path) -> dict[str, dict[str, float]]:
    lines = []
    for path in sorted(shared.glob("data/strips/*/*.jpg")):
        pixels = _read(path)
        verdict = inspector.inspect(pixels)
        parts = {key: [each.to_json() for each in getattr(verdict, key) or ()] for key in ("tiles", "defects")}
        lines.append({"source": str(path), "width": pixels.shape[1], "height": len(pixels), **parts})
    score = runpy.run_path(str(shared / "tools/score_strips.py"))["score"]
    return score(shared / "data/strips/boxes.csv", json.loads(json.dumps(lines)))


def named_frames(inspector: Judge, folder: Path) -> tuple[list[str], list[str]]:
    """Return each frame's class, and its label if it is a finding or else its outcome."""
    paths = sorted(folder.glob("*/*.jpg"))
    verdicts = [inspector.inspect(_read(path)) for path in paths]
    said = [str(each.label) if each.outcome == FINDING else each.outcome for each in verdicts]
    return [path.parent.name for path in paths], said


def score_cars(inspector: Judge, data: Path) -> tuple[float, float]:
    def verdicts(names: Iterable[str]) -> list[Verdict]:
        return [inspector.inspect(_read(data / f"other-cameras/car/{name}.jpg")) for name in names]

    sound = [[tile.outcome for tile in each.tiles] for each in verdicts(SOUND_CARS)]
    is_healthy = [FINDING not in each and set(each[2:-2]) == {HEALTHY} for each in sound]
    return float(np.mean([each.outcome == FINDING for each in verdicts(SPALLED_CARS)])), float(np.mean(is_healthy))


def camera_pictures(data: Path) -> dict[str, list[Path]]:
    folders = [*sorted(data.glob("other-cameras/*/")), *sorted(data.glob("strips/*/"))]
    cameras = {folder.name: sorted(folder.glob("*.jpg")) for folder in folders}
    line_scan = sorted(data.glob("rail-frames/images/val/*.jpg"))
    return {"trolley": sorted(data.glob("trolley/val/*/*.jpg"))[::4], "line scan": line_scan[::3], **cameras}


def found_gaps(inspector: Inspector, paths: list[Path], count: int = _GAPS_A_CAMERA) -> float:
    """Return the share of painted gaps that are outlined as a joint or a fracture, in the picture judged afresh."""
    outcomes = [is_found for _, is_found in painted_gaps(inspector, paths, count)]
    return float(np.mean(outcomes)) if outcomes else 0.0


def painted_gaps(inspector: Inspector, paths: list[Path], count: int) -> Iterator[tuple[np.ndarray, bool]]:
    random, numbers = np.random.default_rng(0), collections.defaultdict(list)
    for number in range(count):
        numbers[paths[number // len(_GAPS_MM) % len(paths)]].append(number)
    for path, own in numbers.items():
        pixels = _read(path)
        rails = inspector.tiler().view(Picture(pixels)).rails
        for number in own:
            if not rails:
                yield pixels, False
                continue
            rail = rails[random.integers(len(rails))]
            tile = rail.tiles[round(random.uniform(0.25, 0.75) * (len(rail.tiles) - 1))]
            half = _GAPS_MM[number % len(_GAPS_MM)] / 2000 / RAIL_HEAD_M * rail.width / tile.length
            painted = _with_gap(pixels, tile.part((-0.15, 1.15), (0.5 - half, 0.5 + half)), random)
            gaps = [each for each in inspector.inspect(painted).defects or () if each.label in ("joint", "fracture")]
            outlines = [np.array(each.outline, np.float32) for each in gaps if each.outcome == FINDING]
            yield painted, any(cv2.pointPolygonTest(each, tile.centre, True) > -rail.width / 4 for each in outlines)


def _with_gap(pixels: np.ndarray, gap: Patch, random: np.random.Generator) -> np.ndarray:
    """Paint a dark gap, which is square in two of three cases and otherwise slanted and jagged."""
    across = np.linspace(0, 1, 12)
    is_square = random.random() < 2 / 3
    shifts = 0 * across if is_square else random.uniform(-0.5, 0.5) * (across - 0.5) + random.normal(0, 0.02, 12)
    top, bottom = ([gap.at(x, end + y * gap.breadth / gap.length) for x, y in zip(across, shifts)] for end in (0, 1))
    mask = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.round(16 * (np.array(top + bottom[::-1]) - 0.5)).astype(np.int32)], 255, cv2.LINE_AA, 4)
    inside, painted = mask > 0, pixels.copy()
    floor = random.uniform(0.03, 0.3) * np.median(pixels[inside]) + random.normal(0, 2, (inside.sum(), 1))
    painted[inside] = (pixels[inside] + mask[inside][:, None] / 255 * (floor - pixels[inside])).clip(0, 255)
    return painted


def false_alarms_per_km(verdicts: list[Verdict]) -> float:
    """Take the verdicts on tiles of sound rail."""
    alarms = sum(each.outcome == FINDING for each in verdicts)
    return 1000 * alarms / (len(verdicts) * RAIL_HEAD_M / TILING.rail_share)
