"""This part scores the starter on held-out tiles as other cameras might take them, on other things, and on videos."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench import Bench, Figure, command, output_of, timed
from edge.core.verdict import OUTCOMES, UNCERTAIN, UNUSABLE

Change = Callable[[np.ndarray], np.ndarray]
_CHANGES: dict[str, Change] = {
    "half the exposure": lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.5),
    "double the exposure": lambda pixels: cv2.convertScaleAbs(pixels, alpha=2),
    "7 pixels of blur along the rail": lambda pixels: cv2.blur(pixels, (1, 7)),
    "7 pixels of blur across it": lambda pixels: cv2.blur(pixels, (7, 1)),
    "JPEG quality 40": lambda pixels: np.asarray(
        cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1)
    ),
}


def _changed(bench: Bench, folder: Path, change: Change) -> Path:
    target = bench.fresh()
    for path in folder.rglob("*.jpg"):
        copy = target / path.relative_to(folder).with_suffix(".png")
        copy.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(copy), change(np.asarray(cv2.imread(str(path)))))
    return target


def _outcomes(folder: Path) -> dict[str, float]:
    lines = output_of(*command("edge-infer", folder, "--json")).splitlines()
    outcomes = [json.loads(line)["outcome"] for line in lines]
    return {outcome: outcomes.count(outcome) / len(outcomes) for outcome in OUTCOMES}


def _abstaining(folder: Path) -> float:
    shares = _outcomes(folder)
    return shares[UNCERTAIN] + shares[UNUSABLE]


def robustness(bench: Bench) -> Iterator[Figure]:
    val, others = bench.shared / "data/rail-tiles/val", bench.shared / "data/track-colour"
    plain = json.loads(output_of(*command("edge-eval", val, "--json")))
    yield Figure("macro-F1", plain["macro_f1"], at_least=0.92)
    yield Figure("worst recall", min(each["recall"] for each in plain["per_class"].values()), at_least=0.85)
    yield Figure("healthy tiles called a defect", plain["healthy_called_defect"], at_most=0.02)
    for name, change in _CHANGES.items():
        scored = json.loads(output_of(*command("edge-eval", _changed(bench, val, change), "--json")))
        yield Figure(f"macro-F1 lost to {name}", plain["macro_f1"] - scored["macro_f1"], at_most=0.05)
    tinted = _changed(bench, val, lambda pixels: cv2.transform(pixels, np.diag([0.7, 0.95, 1.25])))
    yield Figure("abstains on real tiles", _abstaining(val), at_most=0.05)
    yield Figure("the same with a tint", _abstaining(tinted), at_most=0.05)
    # Many of these do show a head from above, so they have no target.
    for outcome, share in _outcomes(others).items():
        yield Figure(f"phone photos of clips and joints that are {outcome}", share)


def findings(bench: Bench) -> Iterator[Figure]:
    for step, sway in ((128, 150), (256, 0), (512, 150)):
        video, survey, found = bench.run_video("--step", step, "--sway", sway), bench.fresh(), bench.fresh(".csv")
        timed("edge-infer", video, "--out", survey)
        timed("edge-report", survey, "--csv", found)
        scored = output_of(sys.executable, bench.shared / "tools/score_run.py", video.with_name("truth.json"), found)
        for name, scores in json.loads(scored).items():
            for key, target in (("recall", 0.9), ("precision", 0.85)):
                yield Figure(
                    f"step {step}, sway {sway}: {name} {key}", scores[key], target if name == "damage" else None
                )
