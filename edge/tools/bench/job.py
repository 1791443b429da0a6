"""This module does edge-bench's work: it loops the input through the pipeline, and reports what it measured."""

import contextlib
import importlib.util
import itertools
import json
import logging
import threading
import time
from typing import Any, Dict, Iterator, NamedTuple, Optional, Sequence, Tuple

from edge.core.frame import Frame, Item
from edge.core.terminal import table
from edge.core.tiling import RAIL
from edge.input.position.settings import PositionSettings
from edge.inspector import Inspector
from edge.runtime.bundle_tasks import open_bundles
from edge.runtime.merging import as_they_come
from edge.runtime.pipeline import Pipeline
from edge.runtime.settings import ModelSettings, SourceSettings
from edge.runtime.stream import Stream, open_streams
from edge.tools.bench.health import HealthMonitor
from edge.tools.bench.measure import Measurement
from edge.vision.scale import ESTIMATED, GIVEN, describe_speed, tile_from_rail_m, top_speed_kmh
from engines.errors import RailedgeError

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


class BenchSettings(NamedTuple):
    """Says what is measured, and for how long."""

    sources: Sequence[SourceSettings]
    model: ModelSettings
    seconds: float
    warmup_s: float
    view_length_m: Optional[float] = None
    plot: Optional[str] = None
    as_json: bool = False


def run_bench(settings: BenchSettings, stop: threading.Event) -> bool:
    """Measures, and prints the result. Returns whether all the input could be read."""
    if settings.plot and not importlib.util.find_spec("matplotlib"):
        raise RailedgeError("--plot needs matplotlib. Install it with pip, or with apt as python3-matplotlib.")
    measurement = Measurement(settings.warmup_s, settings.seconds)
    is_demo = settings.sources[0].demo
    with contextlib.ExitStack() as opened:
        streams = open_streams(settings.sources, PositionSettings(), opened)
        inspector, tasks, _ = open_bundles(settings.model, opened)
        inspectors = [inspector, *(task.inspector for task in tasks)]
        for each in inspectors:
            log.info("%s", each.describe())
        if is_demo:
            log.info("The input is a rendered rail held in memory, so no decoding is measured.")
        grey = all(each.bundle.manifest.input.grey for each in inspectors)
        pipelines = [
            Pipeline(
                inspector, _looped(stream, is_demo, grey, stop), stop, stream.rois, live=stream.is_live, tasks=tasks
            )
            for stream in streams
        ]
        batches = [pipeline.batches() for pipeline in pipelines]
        merged = batches[0] if len(batches) == 1 else as_they_come(batches, stop.set)
        with HealthMonitor() as health, contextlib.closing(merged):
            measurement.take(itertools.chain.from_iterable(merged))
    engine = inspector.engine
    report = measurement.report()
    report.update(backend=engine.backend, precision=engine.precision, forest=inspector.head.implementation)
    report.update(workers=engine.workers, board=health.report())
    view_m, origin = _view(settings.view_length_m, inspector, measurement.tiles_in_view)
    each_fps = report["fps"] / len(streams)
    report.update(view_m=view_m, max_speed_kmh=view_m and top_speed_kmh(view_m, each_fps), cameras=len(streams))
    advice = "For the speed that this allows, give --view-length."
    speed = describe_speed(view_m, each_fps, origin) if view_m else advice
    print(json.dumps(report) if settings.as_json else f"{_table(report)}\n{speed}")
    if settings.plot:
        from edge.tools.bench.plot import save_plot

        save_plot(settings.plot, report, measurement.latencies_s)
    return not measurement.unread


def _view(given_m: Optional[float], inspector: Inspector, tiles: float) -> Tuple[Optional[float], str]:
    tiling = inspector.bundle.manifest.tiling
    if given_m or tiling.mode != RAIL or not tiles:
        return given_m, GIVEN
    return tiles * tile_from_rail_m(tiling), ESTIMATED


def _looped(stream: Stream, is_demo: bool, grey: bool, stop: threading.Event) -> Iterator[Item]:
    rendered = [item for item in stream.items(stop, grey) if isinstance(item, Frame)] if is_demo else None
    while not stop.is_set():
        if rendered:
            yield from (frame._replace(captured=time.perf_counter()) for frame in rendered)
        else:
            yield from stream.items(stop, grey)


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
    """Splits a long run into ten parts, in which throttling shows as a decline."""
    if len(per_second) >= _LONG_RUN_S:
        edges = [len(per_second) * tenth // 10 for tenth in range(11)]
        for first, last in zip(edges, edges[1:]):
            yield f"FPS from {first} s to {last} s", f"{sum(per_second[first:last]) / (last - first):.1f}"


def _board(health: Dict[str, Any]) -> Iterator[Tuple[str, str]]:
    for key, name, form in _BOARD_ROWS:
        if health.get(key) is not None:
            yield name, form.format(health[key])
