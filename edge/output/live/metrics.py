"""This module gives an inspection's counters in the form that Prometheus reads."""

from typing import Any, Iterator, Sequence, Tuple

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from edge.output.live.status import Status

CONTENT_TYPE = CONTENT_TYPE_LATEST
_OF_EACH_CAMERA: Sequence[Tuple[Any, str, str, str]] = (
    (GaugeMetricFamily, "fps", "fps", "A camera's frames judged a second"),
    (GaugeMetricFamily, "seconds_since_frame", "seconds_since_frame", "Since a camera's frame was last judged"),
    (CounterMetricFamily, "dropped", "dropped_frames", "A camera's frames that were never judged"),
)


class _Collector:
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        health = self._status.health()
        for name, meaning, label, counts in (
            ("frames", "Frames by outcome", "outcome", health["frames"]),
            ("findings", "Findings by class", "class", self._status.findings),
        ):
            family = CounterMetricFamily(f"railedge_{name}", meaning, labels=[label])
            for key, count in counts.items():
                family.add_metric([key], count)
            yield family
        yield CounterMetricFamily("railedge_dropped_frames", "Frames that were never judged", health["dropped"])
        for name, meaning, value in (
            ("fps", "Frames judged a second", health["fps"]),
            ("seconds_since_frame", "Since a frame was last judged", health["seconds_since_frame"]),
            ("position_fix", "1 while there is a position", float(bool(health["fix"]))),
            ("disk_free_bytes", "On the survey's disk", health["disk_free_bytes"]),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"railedge_{name}", meaning, value)
        for kind, key, name, meaning in _OF_EACH_CAMERA if "cameras" in health else ():
            of_cameras = kind(f"railedge_camera_{name}", meaning, labels=["camera"])
            for camera, own in health["cameras"].items():
                of_cameras.add_metric([camera], own[key])
            yield of_cameras


def metrics_text(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
