"""edge-bench"""

import argparse
import contextlib
import importlib.util
import json
import logging
import os
import threading
import time
from typing import TYPE_CHECKING, Any, Dict, Iterator, Optional, Sequence, Tuple

from edge.commands import options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command, stop_on_signals
from edge.commands.survey_options import add_view_length
from edge.core.terminal import table
from engines.errors import RailedgeError

if TYPE_CHECKING:
    from edge.core.frame import Item
    from edge.inspector import Inspector

log = logging.getLogger(__name__)

_LONG_RUN_S = 20
_BOARD_ROWS = (
    ("power_mode", "power mode", "{}"),
    ("cpu_mhz", "CPU clock", "{:.0f} MHz"),
    ("gpu_mhz", "GPU clock", "{:.0f} MHz"),
    ("gpu_percent", "GPU load", "{:.0f}%"),
    ("watts", "power", "{:.1f} W"),
    ("peak_celsius", "peak temperature", "{:.0f} C"),
    ("throttled", "throttled", "{}"),
)


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser(
        "edge-bench",
        description="Measure the pipeline that edge-infer runs. Files are looped; with no input, a rendered rail is.",
    )
    options.add_source_options(parser)
    options.add_model_options(parser)
    parser.add_argument("--seconds", type=at_least(0.1), default=5.0, help="how long to measure (default: 5)")
    parser.add_argument("--warmup", type=at_least(0.0), default=1.0, help="seconds left out first (default: 1)")
    parser.add_argument("--plot", type=_plot_path, metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    add_view_length(parser)
    return run_command(parser, _bench, argv)


def _plot_path(path: str) -> str:
    if not path.lower().endswith((".png", ".svg", ".pdf")) or not os.path.isdir(os.path.dirname(path) or "."):
        raise argparse.ArgumentTypeError(f"{path!r} must end in .png, .svg or .pdf, in a folder that exists")
    return path


def _bench(arguments: argparse.Namespace) -> int:
    arguments.demo |= not arguments.paths and arguments.camera is None
    options.check_one_source(arguments)
    if arguments.plot and not importlib.util.find_spec("matplotlib"):
        raise RailedgeError("--plot needs matplotlib. Install it with pip, or with apt as python3-matplotlib.")
    from edge.runtime.pipeline import Pipeline
    from edge.tools.bench.health import HealthMonitor
    from edge.tools.bench.measure import Measurement
    from edge.vision.scale import describe_speed, top_speed_kmh
    from engines.picture import Rect

    measurement = Measurement(arguments.warmup, arguments.seconds)
    with options.open_inspector(arguments) as inspector:
        log.info("%s", inspector.describe())
        if arguments.demo:
            log.info("The input is a rendered rail held in memory, so no decoding is measured.")
        stop = stop_on_signals()
        items, rois = _looped(arguments, inspector, stop), [Rect(*roi) for roi in arguments.roi]
        pipeline = Pipeline(inspector, items, stop, rois, live=arguments.camera is not None)
        with HealthMonitor() as health, contextlib.closing(pipeline.results()) as results:
            measurement.take(results)
    engine = inspector.engine
    report = measurement.report()
    report.update(backend=engine.backend, precision=engine.precision, forest=inspector.head.implementation)
    report.update(workers=engine.workers, board=health.report())
    view_m, origin = _view(arguments.view_length, inspector, measurement.tiles_in_view)
    report.update(view_m=view_m, max_speed_kmh=view_m and top_speed_kmh(view_m, report["fps"]))
    speed = (
        describe_speed(view_m, report["fps"], origin)
        if view_m
        else "For the speed that this allows, give --view-length."
    )
    print(json.dumps(report) if arguments.json else f"{_table(report)}\n{speed}")
    if arguments.plot:
        from edge.tools.bench.plot import save_plot

        save_plot(arguments.plot, report, measurement.latencies_s)
    return FAILED if measurement.unread else DONE


def _view(given_m: Optional[float], inspector: "Inspector", tiles: float) -> Tuple[Optional[float], str]:
    from edge.model.manifest import RAIL
    from edge.vision.scale import ESTIMATED, GIVEN, tile_from_rail_m

    tiling = inspector.bundle.manifest.tiling
    if given_m or tiling.mode != RAIL or not tiles:
        return given_m, GIVEN
    return tiles * tile_from_rail_m(tiling), ESTIMATED


def _looped(arguments: argparse.Namespace, inspector: "Inspector", stop: threading.Event) -> Iterator["Item"]:
    from edge.input.demo import demo_frames

    rendered = list(demo_frames()) if arguments.demo else None
    while not stop.is_set():
        if rendered:
            yield from (frame._replace(captured=time.perf_counter()) for frame in rendered)
        else:
            yield from options.open_source(arguments, inspector, stop)


def _table(report: Dict[str, Any]) -> str:
    return table(
        [
            ("frames per second", f"{report['fps']:.1f}"),
            ("tiles per second", f"{report['tiles_per_s']:.1f}"),
            *((f"capture to verdict, {name}", f"{ms:.2f} ms") for name, ms in report["latency_ms"].items()),
            *((f"stage: {name}", f"{ms:.3f} ms") for name, ms in report["stages_ms"].items()),
            ("frames measured", report["frames"]),
            ("frames dropped", report["dropped"]),
            ("peak memory", f"{report['peak_rss_mb']:.0f} MB"),
            ("workers", report["workers"]),
            *_over_time(report["fps_over_time"]),
            *_board(report["board"] or {}),
        ]
    )


def _over_time(per_second: Sequence[int]) -> Iterator[Tuple[str, str]]:
    """A long run in ten stretches, where throttling shows as a decline."""
    if len(per_second) >= _LONG_RUN_S:
        edges = [len(per_second) * tenth // 10 for tenth in range(11)]
        for first, last in zip(edges, edges[1:]):
            yield f"FPS from {first} s to {last} s", f"{sum(per_second[first:last]) / (last - first):.1f}"


def _board(health: Dict[str, Any]) -> Iterator[Tuple[str, str]]:
    for key, name, form in _BOARD_ROWS:
        if health.get(key) is not None:
            yield name, form.format(health[key])
