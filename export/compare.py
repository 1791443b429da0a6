"""This module parses the options of edge-compare, and prints its table."""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.commands.shell import DONE, run_command
from edge.core.terminal import table

log = logging.getLogger(__name__)

_COLUMNS = {
    **dict.fromkeys(("run", "arch", "input", "head", "epochs"), "{}"),
    "accuracy": "{:.3f}",
    "macro_f1": "{:.3f}",
    "worst_recall": "{:.2f}",
    "mb": "{:.1f}",
    "gflop": "{:.2f}",
    "fps": "{:.0f}",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edge-compare", description="Compare trained models by accuracy, size and speed.")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="Each is a folder that edge-train wrote.")
    parser.add_argument("--json", action="store_true", help="Write only JSON to stdout.")
    return run_command(parser, _compare, argv)


def _compare(arguments: argparse.Namespace) -> int:
    from export.comparison import compare_runs

    rows = compare_runs(arguments.runs)
    cells = [[form.format(row[key]) for key, form in _COLUMNS.items()] for row in rows]
    print(json.dumps(rows) if arguments.json else table([list(_COLUMNS), *cells]))
    log.info("Size is of the float trunk and its head. FPS is of that trunk, a tile at a time on one core of this CPU.")
    return DONE
