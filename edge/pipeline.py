"""Frames in, results out, in order. Each worker takes a frame through all stages, so the stages overlap."""

import queue
import threading
import time
from concurrent.futures import Future, TimeoutError
from typing import Any, Dict, Generator, Iterable, NamedTuple, Optional, Sequence, Tuple

from edge.inspector import Inspector, StageTimes
from edge.position.fix import Fix
from edge.sources.frame import Frame, Item
from edge.tiling.motion import Texture, texture_of
from edge.tiling.tiler import RegionError, Tiler, View
from edge.verdict import Verdict
from engines.picture import Rect

_POLL_S = 0.1
_WAITING_PER_WORKER = 2


class Result(NamedTuple):
    frame: Frame
    verdict: Verdict
    stages: StageTimes = StageTimes()
    view: View = View()
    texture: Optional[Texture] = None  # only when motion is followed

    def to_json(self, fix: Optional[Fix]) -> Dict[str, Any]:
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
            "latitude": fix and round(fix.latitude, 8),
            "longitude": fix and round(fix.longitude, 8),
            "dropped": frame.dropped,
            "tiles": [tile.to_json() for tile in verdict.tiles],
        }
        return {**line, "error": frame.error} if frame.error else line


class Pipeline:
    """One pass over `items`. Setting `stop` ends it after the frames already taken."""

    def __init__(
        self,
        inspector: Inspector,
        items: Iterable[Item],
        stop: threading.Event,
        rois: Sequence[Rect] = (),
        follow_motion: bool = False,
    ) -> None:
        self._inspector = inspector
        self._items = iter(items)
        self._stop = stop
        self._rois, self._follow_motion = rois, follow_motion
        self.tiler = inspector.tiler(rois)  # follows the rails from one frame of a video to the next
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
                    item = self._take()
                    tiled = self._tile(item, self.tiler) if isinstance(item, Frame) else None
                if callable(item):
                    photo = item()
                    tiled = self._tile(photo, self._inspector.tiler(photo.regions or self._rois))
                future.set_result(tiled and self._inspect(*tiled))
            except BaseException as error:  # raised again where the results are read
                future.set_exception(error)
                return
            if item is None:
                return

    def _take(self) -> Optional[Item]:
        if self._ended or self._stop.is_set():
            return None
        item = next(self._items, None)
        if item is None:
            self._ended = True
            self.complete = not self._stop.is_set()
        return item

    def _tile(self, frame: Frame, tiler: Tiler) -> Tuple[Frame, View, float]:
        start = time.perf_counter()
        try:
            view = View(problem=frame.reason) if frame.picture is None else tiler.view(frame.picture)
        except RegionError as error:
            frame, view = frame._replace(error=f"{error}. Move the --roi."), View(problem="region outside the picture")
        return frame, view, time.perf_counter() - start

    def _inspect(self, frame: Frame, view: View, tiling_s: float) -> Result:
        if frame.picture is None:
            return Result(frame, Verdict.unusable(frame.reason))
        verdict, stages, tiles = self._inspector.judge(frame.picture, view)
        moving = self._follow_motion and frame.time_s is not None
        texture = texture_of(view, tiles) if moving and tiles is not None else None
        return Result(frame, verdict, stages._replace(decode=frame.decode_s, tiling=tiling_s), view, texture)
