"""edge-compare"""

import argparse
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.commands.shell import DONE, run_command, table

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
                **cost(run.trunk, spec, run.head, run.vote),
            }
        )
    if len(held_out) > 1:
        log.warning("These runs were scored on different photos. For a fair comparison, give them one val folder.")
    cells = [[form.format(row[key]) for key, form in _COLUMNS.items()] for row in rows]
    print(json.dumps(rows) if arguments.json else table([list(_COLUMNS), *cells]))
    log.info("Size and FPS are of the float trunk with its head, a tile at a time on one core of this CPU.")
    return DONE


def cost(trunk: "Trunk", spec: "InputSpec", head: "treelite.Model | Layers", vote: str) -> dict[str, Any]:
    import numpy as np

    from edge.forest.predictors import load_forest
    from edge.forest.tables import ForestTables
    from engines.onnx_runtime import OnnxRuntimeEngine
    from export.from_run import to_onnx
    from training.heads import deployed
    from training.trunks import gflop

    graph, ready = to_onnx(trunk, spec).SerializeToString(), deployed(head, vote)
    arrays: Any = ready.arrays() if isinstance(ready, ForestTables) else head
    predictor = load_forest(ready) if isinstance(ready, ForestTables) else ready
    engine, tile = OnnxRuntimeEngine(graph, spec, "fp32"), np.full((1, *spec.tile_shape), 128, np.uint8)
    times = [time.perf_counter()]
    while len(times) <= _LEAST_ROUNDS or times[-1] - times[0] < _TIMED_S:
        predictor.predict(engine.features(tile))
        times.append(time.perf_counter())
    size = len(graph) + sum(array.nbytes for array in arrays.values())
    return {"mb": size / 1e6, "gflop": gflop(trunk, spec), "fps": float(1 / np.median(np.diff(times)))}
