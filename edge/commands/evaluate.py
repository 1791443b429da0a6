"""This module parses the options of edge-eval, and runs it."""

import argparse
from pathlib import Path
from typing import Optional, Sequence

from edge.commands import data_options, options
from edge.commands.shell import DONE, FAILED, run_command


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(
        "edge-eval", description="Score a model on labelled pictures, judging them as edge-infer does."
    )
    parser.add_argument("data", metavar="DATA", help=data_options.DATA_HELP)
    parser.add_argument(
        "--split", choices=("train", "val", "test"), help="Score this part of the set (default: test, or else val)."
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="Write a page with curves and the worst mistakes.")
    options.add_model_options(parser)
    data_options.add_data_options(parser)
    return run_command(parser, _evaluate, argv)


def _evaluate(arguments: argparse.Namespace) -> int:
    from edge.tools.evaluation.job import EvaluationSettings, run_evaluation

    settings = EvaluationSettings(
        data=arguments.data,
        split=arguments.split,
        new_names=data_options.new_names(arguments),
        every=arguments.every,
        rois=arguments.roi,
        unboxed_is_healthy=arguments.unboxed == "healthy",
        model=options.model_settings(arguments),
        html=arguments.html,
        as_json=arguments.json,
    )
    return DONE if run_evaluation(settings) else FAILED
