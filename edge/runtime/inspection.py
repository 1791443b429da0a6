"""In an inspection, each stream's frames go through the tasks, and the results go to the sinks."""

import contextlib
import logging
import threading
from typing import Callable, Dict, Optional, Sequence, Tuple

from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.inspector import Inspector
from edge.runtime.fasteners import FastenerTask
from edge.runtime.merging import Batches, Following, as_they_come, in_turn
from edge.runtime.pipeline import Pipeline
from edge.runtime.stream import Stream
from edge.runtime.task import Task
from edge.runtime.watchdog import Watchdog
from engines.errors import UsageError

log = logging.getLogger(__name__)


class Inspection:
    """An inspection is one pass over one or more streams, which are all cameras or all recordings.

    `inspector` judges the rails, or whole pictures, and `tasks` judge further regions. It borrows all that it is given,
    and leaves closing to the caller. Setting `stop`, from any thread, ends it after the frames already taken.
    `fasteners` makes each stream's fastener task.
    """

    def __init__(
        self,
        streams: Sequence[Stream],
        inspector: Inspector,
        sinks: Sequence[Sink],
        tasks: Sequence[Task] = (),
        stop: Optional[threading.Event] = None,
        fasteners: Optional[Callable[[Stream], FastenerTask]] = None,
    ) -> None:
        self._streams, self._inspector, self._sinks, self._tasks = streams, inspector, sinks, tasks
        self._stop = stop or threading.Event()
        self._new_fastener_task = fasteners
        self._fastener_tasks: Dict[str, FastenerTask] = {}  # of each stream
        self._is_live = streams[0].is_live
        self._latest_errors: Dict[str, Tuple[str, Optional[str]]] = {}  # of each stream
        self.reached_the_end = False  # a camera's end is whenever it is stopped

    @property
    def failed(self) -> bool:
        """Tells whether some input went unread or unplaced, or a sink could not deliver.

        Ask once the sinks are closed.
        """
        is_unplaced = any(stream.locator.failed for stream in self._streams)
        has_fault = self._latest_errors or is_unplaced or any(sink.failed for sink in self._sinks)
        return bool(has_fault) or not self.reached_the_end

    def run(self) -> None:
        """Runs in the calling thread until the input ends or `stop` is set."""
        pipelines, watchdog = [self._pipeline(stream) for stream in self._streams], Watchdog()
        watchdog.ready()
        with contextlib.closing(self._merged(pipelines)) as batches:
            for results in batches:
                for result in results:
                    if result.frame.error:
                        self._report(result)
                    else:
                        watchdog.frame_judged()
                for sink in self._sinks:
                    sink.add_all(results)
        for name, task in self._fastener_tasks.items() if self._is_live else ():
            left = task.finish()
            for sink in self._sinks:
                sink.fastenings_left(name, left)
        self.reached_the_end = self._is_live or all(pipeline.complete for pipeline in pipelines)
        was_limited = any(stream.was_limited for stream in self._streams)
        # Last to first, so that the others still hear of the findings that a survey saves as it finishes.
        for sink in reversed(self._sinks):
            sink.finish(complete=self.reached_the_end and not was_limited)

    def _merged(self, pipelines: Sequence[Pipeline]) -> Batches:
        streams = list(map(self._results, self._streams, pipelines))
        try:
            if len(streams) == 1:
                yield from streams[0]
            else:
                yield from as_they_come(streams, self._stop.set) if self._is_live else in_turn(streams)
        finally:
            self._stop.set()

    def _results(self, stream: Stream, pipeline: Pipeline) -> Batches:
        batches = _located(stream, pipeline)
        if self._new_fastener_task is None:
            return batches
        task = self._fastener_tasks[stream.name] = self._new_fastener_task(stream)
        return task.following(batches, None if stream.is_live else lambda: pipeline.complete and not stream.was_limited)

    def announce(self, finding: Finding) -> None:
        """Tells every sink of a finding that has been saved."""
        for sink in self._sinks:
            sink.finding_saved(finding)

    def _pipeline(self, stream: Stream) -> Pipeline:
        needs_motion = any(sink.needs_motion for sink in self._sinks)
        stop = self._stop if len(self._streams) == 1 else Following(self._stop)  # one may end before the others
        inspectors = [self._inspector, *(task.inspector for task in self._tasks)]
        items = stream.items(stop, all(each.bundle.manifest.input.grey for each in inspectors), needs_motion)
        pipeline = Pipeline(
            self._inspector, items, stop, stream.rois, needs_motion, stream.is_live, self._tasks, stream.share
        )
        state = stream.resumption.state if stream.resumption else None
        if state and state.tiler:  # it needs the rails, numbers and tiles that it had
            pipeline.tiler.state = state.tiler
        return pipeline

    def _report(self, result: Result) -> None:
        frame = result.frame
        if frame.picture and self._is_live:  # a region that will never fit
            raise UsageError(str(frame.error))
        error = frame.source, frame.error
        if not frame.picture or self._latest_errors.get(result.stream) != error:  # not for each frame of a video
            log.error("%s: %s", *error)
        self._latest_errors[result.stream] = error


def _located(stream: Stream, pipeline: Pipeline) -> Batches:
    locate, left = stream.locator.locate, stream.max_frames
    with contextlib.closing(pipeline.batches()) as batches:
        for whole in batches:
            batch = whole[:left]  # a camera's spare frames were not counted as they were taken
            left = left and left - len(batch)
            yield [result._replace(geotag=locate(result.frame), stream=stream.name) for result in batch]
            if left == 0 and stream.is_live:
                return
