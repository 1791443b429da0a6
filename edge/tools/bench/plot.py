"""This module draws a measurement as a picture."""

from typing import Any, Dict, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def save_plot(path: str, report: Dict[str, Any], latencies_s: Sequence[float]) -> None:
    figure = Figure(figsize=(13, 4))
    FigureCanvasAgg(figure)
    over_time, latency, stages = figure.subplots(1, 3)
    figure.suptitle("{fps:.0f} FPS, {precision} on {backend}, {dropped} dropped, {peak_rss_mb:.0f} MB".format(**report))

    per_second = report["fps_over_time"] or [report["fps"]]
    over_time.plot(range(1, len(per_second) + 1), per_second, marker="." if len(per_second) < 100 else None)
    over_time.set(xlabel="seconds", ylabel="frames per second", ylim=(0, 1.1 * max(per_second)))

    heat = [each for each in (report["board"] or {}).get("over_time", []) if "celsius" in each]
    if heat:
        temperature = over_time.twinx()
        temperature.plot([each["time_s"] for each in heat], [each["celsius"] for each in heat], color="tab:red")
        temperature.set_ylabel("hottest sensor, C", color="tab:red")

    longest = 1.25 * report["latency_ms"]["p99"]
    latency.hist(np.minimum(np.asarray(latencies_s) * 1000, longest), bins=50, range=(0, longest))
    for (name, value), style in zip(report["latency_ms"].items(), ("-", "--", ":")):
        latency.axvline(value, color="black", linestyle=style, label=f"{name} {value:.1f} ms")
    latency.set(xlabel="capture to verdict, ms", ylabel="frames")
    latency.legend()

    rows = range(len(report["stages_ms"]))
    stages.barh(rows, list(report["stages_ms"].values()))
    stages.set_yticks(rows)
    stages.set_yticklabels(list(report["stages_ms"]))
    stages.invert_yaxis()
    stages.set(xlabel="ms per frame")

    figure.tight_layout(rect=(0, 0, 1, 0.94))
    figure.savefig(path, dpi=100)
