"""edge-compare"""

import argparse
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge.commands.shell import DONE, run_command
from edge.core.terminal import table

if TYPE_CHECKING:
    import treelite

    from engines.preprocess import InputSpec
    from training.heads import Layers
    from training.trunks import Trunk

log = logging.getLogger(__name__)

_TIMED_S, _LEAST_ROUNDS = 0.5, 3
_COLUMNS = {
    **{"run": "{}", "arch": "{}", "input": "{}", "head": "{}", "epochs": "{}", "accuracy": "{:.3f}"},
    **{"macro_f1": "{:.3f}", "worst_recall": "{:.2f}", "mb": "{:.1f}", "gflop": "{:.2f}", "fps": "{:.0f}"},
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-compare", description="Runs side by side: accuracy, size, GFLOP and FPS.")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a folder from edge-train")
    parser.add_argument("--json", action="store_true", help="write only JSON to stdout")
    return run_command(parser, _compare, argv)


def _compare(arguments: argparse.Namespace) -> int:
    from training.run import Run

    rows, held_out = [], set()
    for folder in arguments.runs:
        run = Run.load(folder)
        scores, spec = run.about["scores"], run.input
        held_out.add(frozenset(run.evidence.held_out_digests.tolist()))
        rows.append(
            {
                **{"run": folder.resolve().name, "arch": run.arch, "input": f"{spec.width}x{spec.height}"},
                **{"head": run.about.get("head", "forest"), "epochs": run.about["epochs"]},
                **{"accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]},
                "worst_recall": min(each["recall"] for each in scores["per_class"].values() if each["support"]),
                **{"mb": megabytes(run.trunk, run.head), "gflop": run.about["gflop"], "fps": fps(run.trunk, spec)},
            }
        )
    if len(held_out) > 1:
        log.warning("These runs were scored on different photos. For a fair comparison, give them one val folder.")
    cells = [[form.format(row[key]) for key, form in _COLUMNS.items()] for row in rows]
    print(json.dumps(rows) if arguments.json else table([list(_COLUMNS), *cells]))
    log.info("Size is of the float trunk and its head. FPS is of that trunk, a tile at a time on one core of this CPU.")
    return DONE


def megabytes(trunk: "Trunk", head: "treelite.Model | Layers") -> float:
    from training.forest_tables import tables_from_treelite

    arrays = head if isinstance(head, dict) else tables_from_treelite(head).arrays()
    return (4 * sum(each.numel() for each in trunk.parameters()) + sum(each.nbytes for each in arrays.values())) / 1e6


def fps(trunk: "Trunk", spec: "InputSpec") -> float:
    import numpy as np

    from engines.onnx_runtime import OnnxRuntimeEngine
    from export.from_run import to_onnx

    engine = OnnxRuntimeEngine(to_onnx(trunk, spec).SerializeToString(), spec, "fp32")
    tile, times = np.full((1, *spec.tile_shape), 128, np.uint8), [time.perf_counter()]
    while len(times) <= _LEAST_ROUNDS or times[-1] - times[0] < _TIMED_S:
        engine.features(tile)
        times.append(time.perf_counter())
    return float(1 / np.median(np.diff(times)))
