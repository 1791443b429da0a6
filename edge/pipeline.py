"""Frames in, results out, in order. Each worker takes a frame through all stages, so the stages overlap."""

import queue
import threading
import time
from concurrent.futures import Future, TimeoutError
from typing import Any, Dict, Generator, Iterable, NamedTuple, Optional, Sequence

from edge.inspector import Inspector, StageTimes
from edge.sources.frame import Frame, FrameLoader
from edge.verdict import Verdict
from engines.picture import Rect

_POLL_S = 0.1
_WAITING_PER_WORKER = 2


class Result(NamedTuple):
    frame: Frame
    verdict: Verdict
    stages: StageTimes = StageTimes()

    def to_json(self) -> Dict[str, Any]:
        frame, verdict = self.frame, self.verdict
        width, height = frame.picture.size if frame.picture else (None, None)
        line = {
            "source": frame.source,
            "frame": frame.number,
            "time_s": None if frame.time_s is None else round(frame.time_s, 4),
            "width": width,
            "height": height,
            "label": verdict.label,
            "confidence": round(verdict.confidence, 4),
            "outcome": verdict.outcome,
            "reason": verdict.reason,
            "latitude": None,
            "longitude": None,
            "dropped": frame.dropped,
            "tiles": [tile.to_json() for tile in verdict.tiles],
        }
        return {**line, "error": frame.error} if frame.error else line


class Pipeline:
    """One pass over `loaders`. Setting `stop` ends it after the frames already taken."""

    def __init__(
        self, inspector: Inspector, loaders: Iterable[FrameLoader], stop: threading.Event, rois: Sequence[Rect] = ()
    ) -> None:
        self._inspector = inspector
        self._loaders = iter(loaders)
        self._stop = stop
        self._rois = rois
        self._taking = threading.Lock()
        self._room = threading.Semaphore(_WAITING_PER_WORKER * inspector.engine.workers)
        self._in_order: queue.Queue[Future[Optional[Result]]] = queue.Queue()
        self._ended = False
        self.complete = False  # every frame was delivered

    def results(self) -> Generator[Result, None, None]:
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(self._inspector.engine.workers)]
        for worker in workers:
            worker.start()
        try:
            while True:
                result = self._next_result()
                if result is None:
                    return
                self._room.release()
                yield result
        finally:
            self._stop.set()
            for _ in workers:
                self._room.release()
            # A worker still inside native code would crash the interpreter as it exits.
            deadline = time.monotonic() + 5
            for worker in workers:
                worker.join(max(0.0, deadline - time.monotonic()))

    def _next_result(self) -> Optional[Result]:
        future = self._in_order.get()
        while True:
            try:
                # Windows delivers Ctrl-C only between waits.
                return future.result(_POLL_S)
            except TimeoutError:
                if future.done():
                    return future.result()

    def _work(self) -> None:
        while self._room.acquire():
            future: Future[Optional[Result]] = Future()
            try:
                with self._taking:
                    self._in_order.put(future)
                    load = self._take()
                future.set_result(None if load is None else self._inspect(load()))
            except BaseException as error:  # raised again where the results are read
                future.set_exception(error)
                return
            if load is None:
                return

    def _take(self) -> Optional[FrameLoader]:
        if self._ended or self._stop.is_set():
            return None
        load = next(self._loaders, None)
        if load is None:
            self._ended = True
            self.complete = not self._stop.is_set()
        return load

    def _inspect(self, frame: Frame) -> Result:
        picture = frame.picture
        if picture is None:
            return Result(frame, Verdict.unusable(frame.reason))
        for roi in self._rois:
            if not picture.holds(roi):
                error = "--roi {},{},{},{} is not inside the {}x{} picture. Move it.".format(*roi, *picture.size)
                return Result(frame._replace(error=error), Verdict.unusable("region outside the picture"))
        verdict, stages = self._inspector.judge(picture, self._rois or [picture.whole])
        return Result(frame, verdict, stages._replace(decode=frame.decode_s))
