"""The pipeline turns frames into results, in order. Each worker takes a frame through all stages, so they overlap."""

import contextlib
import queue
import threading
import time
from concurrent.futures import Future
from typing import Generator, Iterable, List, Optional, Sequence, Union

from edge.core.classes import sound_class
from edge.core.frame import Frame, Item, PhotoFile
from edge.core.result import Result, StageTimes
from edge.core.view import View
from edge.inspector import Inspector
from edge.runtime.backlog import Backlog
from edge.runtime.carrying import Before, Carrier, groups_of, is_sound, leaves_group_open
from edge.runtime.share import BLOCK_FRAMES, TiledFrame, WorkShare
from edge.runtime.task import Task
from edge.runtime.uploads import shared_box
from edge.vision.finder import CloseUp
from edge.vision.motion import texture_of
from edge.vision.shadows import shadowed_parts
from edge.vision.tiler import Tiler
from edge.vision.tiles import RegionError
from engines.errors import RailedgeError, brief
from engines.picture import Rect

HANG_S = 20.0
_HANG_FACTOR, _LAST_WAIT_S, _POLL_S = 10, 3.0, 0.1
_WAITING_PER_WORKER = 2
_JOB_ITEMS, _JOB_BYTES, _COMPRESSION, _HEAVY_S = 16, 3_500_000, 8, 0.5


class WorkerError(RailedgeError):
    """A worker thread has failed or hangs."""


class _Job:
    """A job is a few frames or photos, whose tiles go through the trunk together."""

    def __init__(self) -> None:
        self.results: List[Result] = []  # stays empty at the end of the input
        self.error: Optional[BaseException] = None
        self.taken = False  # its items have come from the source
        self.pending = threading.Lock()  # the cheapest thing to wait on
        self.pending.acquire()


def _giving(result: Result) -> Before:
    return lambda: result


class Pipeline:
    """Makes one pass over `items`, with a thread for each of the engine's workers.

    Setting `stop` ends it after the frames already taken. It sets `stop` itself when it ends.
    """

    def __init__(
        self,
        inspector: Inspector,
        items: Iterable[Item],
        stop: threading.Event,
        rois: Sequence[Rect] = (),
        follow_motion: bool = False,
        live: bool = False,
        tasks: Sequence[Task] = (),
        share: Optional[WorkShare] = None,
    ) -> None:
        """A `live` source may keep us waiting for as long as it likes."""
        self._inspector, self._tasks = inspector, tasks
        self._share = share or WorkShare()
        self._threads = min(inspector.engine.workers, self._share.threads or inspector.engine.workers)
        self._box_to_share = shared_box(inspector, tasks)
        self._items = iter(items)
        self._stop, self._live = stop, live
        self._rois, self._follow_motion = rois, follow_motion
        self.tiler = inspector.tiler(rois)  # follows the rails from one frame of a video to the next
        self._taking = threading.Lock()
        self._room = threading.Semaphore(_WAITING_PER_WORKER * self._threads)
        self._backlog = Backlog()
        self._in_order: queue.Queue[_Job] = queue.Queue()
        self._most_items, self._latest_s, self._slowest_s = 1, 0.0, 0.0
        self._sound_class = sound_class(inspector.bundle.manifest.classes)
        self._carrier = Carrier(self._judged, self._sound_class)
        self._latest: Before = lambda: None  # gives the last result of the job that was taken last
        self._has_begun = self._ended = False
        self.complete = False  # every frame was delivered

    def results(self) -> Generator[Result, None, None]:
        with contextlib.closing(self.batches()) as batches:
            for batch in batches:
                yield from batch

    def batches(self) -> Generator[List[Result], None, None]:
        """Yields the results that became ready together."""
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(self._threads)]
        for worker in workers:
            worker.start()
        try:
            while True:
                results = self._wait_for(self._in_order.get())
                if not results:
                    return
                self._backlog.remove(results)
                self._room.release()
                yield results
        finally:
            self._stop.set()
            self._backlog.close()
            for _ in workers:
                self._room.release()
            # A worker still inside native code would crash the interpreter as it exits.
            deadline = time.monotonic() + _LAST_WAIT_S
            for worker in workers:
                worker.join(max(0.0, deadline - time.monotonic()))
            self._items = iter(())  # which closes the source now, and not in some thread as the interpreter exits

    def _wait_for(self, job: _Job) -> List[Result]:
        stuck_s, busy_s = 0.0, time.process_time()  # counted in polls, so that a laptop's sleep is no hang
        while not job.pending.acquire(timeout=_POLL_S):  # Windows delivers Ctrl-C only between waits
            before_s, busy_s = busy_s, time.process_time()
            # A source may be skipping to where a survey was cut short.
            may_be_slow = not job.taken and (self._live or busy_s - before_s > _POLL_S / 10)
            stuck_s = 0.0 if may_be_slow and not self._stop.is_set() else stuck_s + _POLL_S
            if stuck_s > max(_LAST_WAIT_S if self._stop.is_set() else HANG_S, _HANG_FACTOR * self._slowest_s):
                raise WorkerError(f"A worker has hung for {stuck_s:.0f} s. Check the disk, then start again.")
        if isinstance(job.error, (RailedgeError, OSError)):
            raise job.error
        if job.error:
            cause = f"{type(job.error).__name__}: {brief(job.error)}"
            raise WorkerError(f"A worker failed ({cause}). Start again; if it recurs, report it.") from job.error
        return job.results

    def _work(self) -> None:
        while self._room.acquire() and self._do_a_job():
            pass

    def _do_a_job(self) -> bool:
        """Tells whether there may be another. A worker that waits for that keeps none of this one's frames."""
        job = _Job()
        last: Future[Optional[Result]] = Future()
        try:
            with self._taking:
                self._backlog.wait_for_room()
                self._in_order.put(job)
                before, self._latest = self._latest, last.result
                taken = self._take()
            job.taken, start = True, time.perf_counter()
            job.results = self._results(self._with_photos_tiled(taken), before, last)
            self._latest_s = time.perf_counter() - start
            self._slowest_s = max(self._slowest_s, self._latest_s)
        except BaseException as error:  # raised again where the results are read
            job.error = error
        if not last.done():
            last.set_result(None)
        self._backlog.add(job.results)
        job.pending.release()
        return bool(job.results)

    def _results(self, tiled: List[TiledFrame], before: Before, last: "Future[Optional[Result]]") -> List[Result]:
        """The last frame of each group is judged first, since the next job may be waiting for this job's `last`."""
        groups = list(groups_of(tiled, self._live))
        ends = self._judged([group[-1] for group in groups])
        results: List[Result] = []
        last.set_result(ends[-1] if ends else None)
        for group, end in zip(groups, ends):
            results += self._carrier.results(before, group[:-1], end)
            before = _giving(end)
        return results

    def _judged(self, tiled: List[TiledFrame]) -> List[Result]:
        return self._share.results(tiled, self._inspect)

    def _take(self) -> List[Union[PhotoFile, TiledFrame]]:
        """A video's frames have to be tiled in their turn. Photos are decoded later, side by side."""
        taken: List[Union[PhotoFile, TiledFrame]] = []
        size, is_open = 0, False
        while not self._ended and (is_open or self._has_room(len(taken), size)):
            item = next(self._items, None)
            if item is None:
                self._ended, self.complete = True, not self._stop.is_set()
            elif isinstance(item, Frame):
                taken.append(self._tile(item, self.tiler))
                size += item.picture.pixels.nbytes if item.picture else 0
            else:
                taken.append(item)
                size += _COMPRESSION * item.size
            is_open = item is not None and leaves_group_open(item, self._live) and (self._live or self._has_begun)
            if isinstance(item, Frame) and not self._live and (item.number + 1) % BLOCK_FRAMES == 0:
                break
        # It starts small for an early first verdict, and stays small for a camera or a heavy trunk.
        self._has_begun = True
        self._most_items = 1 if self._live or self._latest_s > _HEAVY_S else min(2 * self._most_items, _JOB_ITEMS)
        return taken

    def _has_room(self, items: int, size: int) -> bool:
        return items < self._most_items and size < _JOB_BYTES and not self._stop.is_set()

    def _with_photos_tiled(self, taken: List[Union[PhotoFile, TiledFrame]]) -> List[TiledFrame]:
        items = [each.read() if isinstance(each, PhotoFile) else each for each in taken]
        pictures = [each.picture for each in items if isinstance(each, Frame) and each.picture and not self._rois]
        close_ups = iter(self._inspector.close_ups(pictures))
        tiled = []
        for each in items:
            if isinstance(each, Frame):
                close_up = next(close_ups, None) if each.picture else None
                each = self._tile(each, self._inspector.tiler(each.regions or self._rois), close_up)
            tiled.append(each)
        return tiled

    def _tile(self, frame: Frame, tiler: Tiler, close_up: Optional[CloseUp] = None) -> TiledFrame:
        if frame.is_spare:  # it is carried or dropped, and never judged
            return TiledFrame(frame, View(), 0.0)
        start = time.perf_counter()
        try:
            view = View(problem=frame.reason) if frame.picture is None else tiler.view(frame.picture, close_up)
        except RegionError as error:
            frame, view = frame._replace(error=f"{error}. Move the --roi."), View(problem="region outside the picture")
        return TiledFrame(frame, view, time.perf_counter() - start)

    def _inspect(self, tiled: List[TiledFrame]) -> List[Result]:
        """Another process may do this for any frame, so it keeps no state, and its results must pickle."""
        if not self._box_to_share:
            return self._judge(tiled)
        results = []
        for each in tiled:
            picture = each.frame.picture
            box = picture and self._box_to_share(picture, each.view)
            with self._inspector.engine.uploaded(picture, box) if picture and box else contextlib.ExitStack():
                results += self._judge([each])
        return results

    def _judge(self, tiled: List[TiledFrame]) -> List[Result]:
        judgements = self._inspector.judge_all([(frame.picture, view) for frame, view, _ in tiled])
        results = []
        for (frame, _, tiling_s), (verdict, view, stages, tiles) in zip(tiled, judgements):
            verdict = verdict.as_unreliable(frame.reason) if frame.reason else verdict
            is_video = frame.time_s is not None
            may_carry = is_video and view.along_rail and not self._tasks and is_sound(verdict, self._sound_class)
            result = Result(frame, verdict, StageTimes(frame.decode_s, tiling_s, *stages[2:]), view)
            if frame.picture and tiles is not None and (self._follow_motion or may_carry):
                texture = texture_of(frame.picture, view, tiles) if is_video else None
                result = result._replace(texture=texture, shadows=shadowed_parts(tiles) if view.along_rail else ())
            results.append(result)
        for task in self._tasks:
            verdicts = zip(results, task.judge(results))
            results = [result._replace(other_tasks=(*result.other_tasks, each)) for result, each in verdicts]
        return results
