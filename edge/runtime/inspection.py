"""In an inspection, a stream's frames go through the tasks, and the results go to the sinks."""

import contextlib
import logging
import threading
from typing import Optional, Sequence, Tuple

from edge.core.frame import Frame
from edge.core.records import Finding
from edge.core.sink import Sink
from edge.inspector import Inspector
from edge.runtime.pipeline import Pipeline
from edge.runtime.stream import Stream
from edge.runtime.task import Task
from edge.runtime.watchdog import Watchdog
from engines.errors import UsageError

log = logging.getLogger(__name__)


class Inspection:
    """An inspection is one pass over a stream.

    `inspector` judges the rails, or whole pictures, and `tasks` judge further regions. It borrows all that it is given,
    and leaves closing to the caller. Setting `stop`, from any thread, ends it after the frames already taken.
    """

    def __init__(
        self,
        stream: Stream,
        inspector: Inspector,
        sinks: Sequence[Sink],
        tasks: Sequence[Task] = (),
        stop: Optional[threading.Event] = None,
    ) -> None:
        self._stream, self._inspector, self._sinks, self._tasks = stream, inspector, sinks, tasks
        self._stop = stop or threading.Event()
        self._latest_error: Optional[Tuple[str, Optional[str]]] = None
        self.reached_the_end = False  # a camera's end is whenever it is stopped

    @property
    def failed(self) -> bool:
        """Tells whether some input went unread or unplaced, or a sink could not deliver.

        Ask once the sinks are closed.
        """
        has_fault = self._latest_error or self._stream.locator.failed or any(sink.failed for sink in self._sinks)
        return bool(has_fault) or not self.reached_the_end

    def run(self) -> None:
        """Runs in the calling thread until the input ends or `stop` is set."""
        stream, pipeline, watchdog = self._stream, self._pipeline(), Watchdog()
        locate = stream.locator.locate
        watchdog.ready()
        with contextlib.closing(pipeline.batches()) as batches:
            for batch in batches:
                results = [result._replace(geotag=locate(result.frame), stream=stream.name) for result in batch]
                for result in results:
                    if result.frame.error:
                        self._report(result.frame)
                    else:
                        watchdog.frame_judged()
                for sink in self._sinks:
                    sink.add_all(results)
        self.reached_the_end = pipeline.complete or stream.is_live
        # Last to first, so that the others still hear of the findings that a survey saves as it finishes.
        for sink in reversed(self._sinks):
            sink.finish(complete=self.reached_the_end and not stream.was_limited)

    def announce(self, finding: Finding) -> None:
        """Tells every sink of a finding that has been saved."""
        for sink in self._sinks:
            sink.finding_saved(finding)

    def _pipeline(self) -> Pipeline:
        stream, needs_motion = self._stream, any(sink.needs_motion for sink in self._sinks)
        inspectors = [self._inspector, *(task.inspector for task in self._tasks)]
        items = stream.items(self._stop, all(each.bundle.manifest.input.grey for each in inspectors), needs_motion)
        pipeline = Pipeline(self._inspector, items, self._stop, stream.rois, needs_motion, stream.is_live, self._tasks)
        state = stream.resumption.state if stream.resumption else None
        if state and state.tiler:  # it needs the rails, numbers and tiles that it had
            pipeline.tiler.state = state.tiler
        return pipeline

    def _report(self, frame: Frame) -> None:
        if frame.picture and self._stream.is_live:  # a region that will never fit
            raise UsageError(str(frame.error))
        if not frame.picture or self._latest_error != (frame.source, frame.error):  # not for each frame of a video
            log.error("%s: %s", frame.source, frame.error)
        self._latest_error = frame.source, frame.error
