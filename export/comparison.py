"""This module measures runs by the same yardsticks, so that they can be compared."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec
from export.from_run import to_onnx
from training.heads.base import TrainedHead
from training.run import Run
from training.trunks import Trunk

log = logging.getLogger(__name__)

_TIMED_S, _LEAST_ROUNDS = 0.5, 3


def compare_runs(folders: Sequence[Path]) -> list[dict[str, Any]]:
    """Return a row of figures for each run, and warn if they were scored on different photos."""
    rows, held_out = [], set()
    for folder in folders:
        run = Run.load(folder)
        scores = run.about["scores"]
        held_out.add(frozenset(run.retained.held_out_digests.tolist()))
        rows.append(
            {
                "run": folder.resolve().name,
                "arch": run.arch,
                "input": f"{run.input.width}x{run.input.height}",
                "head": run.about.get("head", run.head.kind),
                "epochs": run.about["epochs"],
                "accuracy": scores["accuracy"],
                "macro_f1": scores["macro_f1"],
                "worst_recall": min(each["recall"] for each in scores["per_class"].values() if each["support"]),
                "mb": megabytes(run.trunk, run.head),
                "gflop": run.about["gflop"],
                "fps": fps(run.trunk, run.input),
            }
        )
    if len(held_out) > 1:
        log.warning("These runs were scored on different photos. For a fair comparison, give them one val folder.")
    return rows


def megabytes(trunk: Trunk, head: TrainedHead) -> float:
    """Return the size of the float trunk and its head."""
    trunk_bytes = 4 * sum(each.numel() for each in trunk.parameters())
    return (trunk_bytes + sum(each.nbytes for each in head.arrays().values())) / 1e6


def fps(trunk: Trunk, spec: InputSpec) -> float:
    """Measure how many tiles a second the float trunk takes, one at a time on one core."""
    engine = OnnxRuntimeEngine(to_onnx(trunk, spec).SerializeToString(), spec, "fp32")
    tile, times = np.full((1, *spec.tile_shape), 128, np.uint8), [time.perf_counter()]
    while len(times) <= _LEAST_ROUNDS or times[-1] - times[0] < _TIMED_S:
        engine.features(tile)
        times.append(time.perf_counter())
    return float(1 / np.median(np.diff(times)))
