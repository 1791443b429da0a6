"""This module parses the options of edge-bench, and runs it."""

import argparse
import os
from typing import Optional, Sequence

from edge.commands import options, source_options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command, stop_on_signals
from edge.commands.survey_options import add_view_length
from edge.runtime.settings import check_sources


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(
        "edge-bench",
        description="Measure how fast this machine inspects your files, or rendered track if you give none.",
    )
    source_options.add_source_options(parser)
    options.add_model_options(parser, may_repeat=True)
    parser.add_argument(
        "--seconds", type=at_least(0.1), default=5.0, help="Measure for this many seconds (default: 5)."
    )
    parser.add_argument(
        "--warmup",
        type=at_least(0.0),
        default=1.0,
        metavar="SECONDS",
        help="Leave out this many seconds at the start (default: 1).",
    )
    parser.add_argument("--plot", type=_plot_path, metavar="FILE", help="Also draw the result, as .png, .svg or .pdf.")
    add_view_length(parser)
    source_options.allow_one_for_each_camera(parser)
    return run_command(parser, _bench, argv)


def _plot_path(path: str) -> str:
    if not path.lower().endswith((".png", ".svg", ".pdf")) or not os.path.isdir(os.path.dirname(path) or "."):
        raise argparse.ArgumentTypeError(f"{path!r} must end in .png, .svg or .pdf, in a folder that exists")
    return path


def _bench(arguments: argparse.Namespace) -> int:
    source, *further = source_options.source_settings(arguments)
    source = source._replace(demo=source.demo or not (source.paths or source.camera))
    check_sources([source, *further])
    from edge.tools.bench.job import BenchSettings, run_bench

    settings = BenchSettings(
        sources=[source, *further],
        model=options.model_settings(arguments),
        seconds=arguments.seconds,
        warmup_s=arguments.warmup,
        view_length_m=arguments.view_length,
        plot=arguments.plot,
        as_json=arguments.json,
    )
    return DONE if run_bench(settings, stop_on_signals()) else FAILED
