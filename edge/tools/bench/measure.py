"""This module measures throughput, latency and the time of each stage, after a warm-up."""

import logging
import time
from array import array
from typing import Any, Dict, Iterator, List, Optional, Set

import numpy as np

from edge.core.result import Result, StageTimes
from edge.tools.bench.memory import peak_rss_mb
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_PERCENTILES = (50, 90, 99)


class Measurement:
    """A measurement counts the frames whose verdicts arrive after the warm-up. Unread input counts for nothing."""

    def __init__(self, warmup_s: float, seconds: float) -> None:
        self._warmup_s, self._seconds = warmup_s, seconds
        self._warm_at: Optional[float] = None
        self._start = self._end = 0.0
        self._stage_totals = [0.0] * len(StageTimes._fields)
        self._tiles = self._dropped = 0
        self.tiles_in_view = 0.0
        self.latencies_s = array("f")
        self.frames_per_second: List[int] = []
        self.unread: Set[str] = set()

    def take(self, results: Iterator[Result]) -> None:
        for result in results:
            now = time.perf_counter()
            if result.frame.error:
                self._note_unread(result)
            elif self._warm_at is None or self._start < self._warm_at:
                self._warm_at = self._warm_at or now + self._warmup_s
                self._start = now
            else:
                self._add(result, now)
            if self.latencies_s and now - self._start >= self._seconds:
                return

    def _note_unread(self, result: Result) -> None:
        if result.frame.source not in self.unread:
            log.error("%s: %s", result.frame.source, result.frame.error)
        elif self._warm_at is None:
            raise RailedgeError("Nothing could be read, so nothing was measured. Give a good photo or video.")
        self.unread.add(result.frame.source)

    def _add(self, result: Result, now: float) -> None:
        self._end = now
        self.latencies_s.append(now - result.frame.captured)
        self._stage_totals = [total + seconds for total, seconds in zip(self._stage_totals, result.stages)]
        self._tiles += len(result.verdict.tiles)
        self.tiles_in_view = result.view.tiles_long if result.view.rails else self.tiles_in_view
        self._dropped += result.frame.dropped
        second = int(now - self._start)
        self.frames_per_second += [0] * (second + 1 - len(self.frames_per_second))
        self.frames_per_second[second] += 1

    def report(self) -> Dict[str, Any]:
        frames, seconds = len(self.latencies_s), self._end - self._start
        if not frames:
            raise RailedgeError("Stopped during the warm-up, so nothing was measured. Let it run longer.")
        latencies_ms = np.percentile(self.latencies_s, _PERCENTILES) * 1000
        return {
            "fps": frames / seconds,
            "tiles_per_s": self._tiles / seconds,
            "latency_ms": {f"p{rank}": float(value) for rank, value in zip(_PERCENTILES, latencies_ms)},
            "stages_ms": {name: 1000 * total / frames for name, total in zip(StageTimes._fields, self._stage_totals)},
            "dropped": self._dropped,
            "peak_rss_mb": peak_rss_mb(),
            "frames": frames,
            "seconds": seconds,
            "fps_over_time": self.frames_per_second[: int(seconds)],
        }
