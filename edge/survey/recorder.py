"""This module turns one stream's results into a survey's marks. It saves once a second, with a checkpoint."""

import time
from typing import Dict, Mapping, Optional, Sequence

from edge.core.fastenings import FastenerReport
from edge.core.fix import Geotag
from edge.core.result import Result
from edge.core.verdict import UNUSABLE
from edge.survey.batch import Batch
from edge.survey.checkpoint import StreamCheckpoint, StreamState
from edge.survey.evidence import EvidenceGrid
from edge.survey.fastening_marks import FasteningMarks
from edge.survey.gaps import GapFinder
from edge.survey.mark import FramePosition
from edge.survey.progress import Progress
from edge.survey.sampler import Sampler
from edge.survey.severity import Rule
from edge.survey.sources import SourceNumbers
from edge.survey.strip import StripCutter
from edge.survey.task_marks import TaskMarks
from edge.survey.tracker import StreamTracker
from edge.survey.trail import TrailThinner
from edge.survey.writer import BackgroundWriter
from engines.picture import Picture

_COMMIT_S = 1.0
_MOST_PENDING, _MOST_PENDING_BYTES = 64, 200_000_000  # each may hold a picture, and the frame that it was cut from


class MarkMaker:
    """Makes the marks of one stream. While a `checkpoint` is replayed, it makes only those that were not saved."""

    def __init__(
        self,
        rules: Mapping[str, Rule],
        samples_kept: int,
        checkpoint: Optional[StreamCheckpoint],
        tasks: Sequence[TaskMarks] = (),
        is_live: bool = False,
    ) -> None:
        self._evidence = EvidenceGrid(rules, checkpoint.named if checkpoint else ())
        self._gaps, self._sampler = GapFinder(), Sampler(samples_kept)
        self._replaying, self._tasks, self._is_live = checkpoint, tasks, is_live
        self.fastenings = FasteningMarks(dict(checkpoint.counted_to) if checkpoint else None)

    def add(self, result: Result, state: StreamState, batch: Batch) -> None:
        frame, position = result.frame, state.position
        if self._replaying and position.order[:2] == self._replaying.last_frame:
            batch.trail.append(position)  # the two parts of the survey meet here
        elif self._replaying and position.order[:2] > self._replaying.last_frame:
            self._replaying = None
        if state.reading:
            batch.add_marks(self._gaps.seen(position, state.reading, result.view))
            only = self._replaying.open_cells if self._replaying else None
            if not result.is_carried:  # or else its verdict would be weighed twice
                batch.add_marks(self._evidence.add(result, state.reading, position, state, only))
        else:
            batch.add_marks(self._gaps.unseen(position, result.verdict.reason or UNUSABLE, bool(frame.error)))
        for task in self._tasks:
            only = self._replaying.task_cells.get(task.name, frozenset()) if self._replaying else None
            batch.add_marks(task.add(result, state.reading, position, state, only))
        self.fastenings.add(result, state, batch)
        if not (self._replaying or result.is_carried):
            batch.add_marks(self._sampler.consider(result, position))
        # After an error, the next frame may be long in coming.
        if frame.error or frame.time_s is None or (not state.reading and self._evidence.is_stale(position)):
            self.settle(batch)

    def settle(self, batch: Batch) -> None:
        """Weighs the evidence for the rail that is still in view."""
        batch.add_marks(self._evidence.settle_all())

    def finish(self, batch: Batch, will_resume: bool) -> None:
        """Rail that a resumed survey will see again is not weighed on half of its evidence."""
        batch.add_marks(self._evidence.certain_findings() if will_resume else self._evidence.settle_all())
        for task in self._tasks:
            batch.add_marks(task.finish(will_resume))

    def checkpoint(self, state: StreamState) -> Optional[StreamCheckpoint]:
        counted_to = tuple(self.fastenings.counted_to.items())
        if self._replaying or not state.path:  # until the replay is over, the old checkpoint still holds
            return self._replaying and self._replaying._replace(counted_to=counted_to)
        cells, defects = self._evidence.unsettled(), self._evidence.defects
        of_tasks = {task.name: task.unsettled() for task in self._tasks}
        origins = [*cells.values(), *(origin for task in self._tasks for origin in task.origins())]
        origins += [] if self._is_live else self.fastenings.origins()
        earliest = min([state, *origins, *defects.origins()], key=lambda each: each.position.order)
        task_cells = {name: frozenset(each) for name, each in of_tasks.items()}
        return StreamCheckpoint(
            earliest, state.position, frozenset(cells), task_cells, tuple(defects.named), counted_to
        )


class Recorder:
    """Records one stream in a survey. The recorders of a survey share one thread, a writer and its progress."""

    def __init__(
        self,
        stream: str,
        sources: SourceNumbers,
        progress: Progress,
        writer: BackgroundWriter,
        tracker: StreamTracker,
        marks: MarkMaker,
        strip: StripCutter,
    ) -> None:
        self._stream, self._writer, self._tracker, self._marks = stream, writer, tracker, marks
        self._strip, self._progress = strip, progress
        self._sources, self._trail = sources, TrailThinner()
        self._batch, self._committed_at = Batch(), time.monotonic()
        self._latest_of_leg: Dict[int, StreamState] = {}  # the rails are named from these at each commit
        self._latest_of_source: Dict[int, StreamState] = {}
        self._camera_clock: Optional[float] = None  # of the survey's first file

    def add(self, result: Result) -> None:
        for fix in result.geotag.lost_way:  # the gap then runs from the one end of it to the other
            self._add(result._replace(frame=result.frame._replace(time_s=fix.time), geotag=Geotag(fix)))
        if not result.geotag.lost_way:
            self._add(result)

    def add_fastenings(self, report: FastenerReport) -> None:
        self._marks.fastenings.save(report, self._batch)

    def add_to_trail(self, position: FramePosition) -> None:
        self._batch.trail.append(position)

    def save_if_due(self) -> None:
        """Saves what is left of a stream that has ended or fallen silent, while others go on."""
        is_due = self._latest_of_source and time.monotonic() - self._committed_at >= _COMMIT_S
        if is_due and self._writer.collect(wait=False):
            self._commit(self._marks.checkpoint(self._tracker.state), complete=False)

    def _add(self, result: Result) -> None:
        frame = result.frame
        state = self._tracker.advance(result, *self._sources.look_up(frame.source))
        self._latest_of_source[state.position.source] = state
        if state.position.source == 1:
            self._camera_clock = result.geotag.clock or self._camera_clock
        if state.reading:
            self._latest_of_leg[state.reading.leg] = state
            self._strip.add(result, state.reading, state.position)
        else:
            self._strip.cut_the_rest()
        self._batch.trail.extend(self._trail.add(state))
        self._marks.add(result, state, self._batch)
        is_interrupted = bool(frame.error) and frame.time_s is not None
        is_idle = self._writer.collect(wait=False)
        is_urgent = (is_interrupted or _is_full(self._batch, frame.picture)) and not self._writer.is_holding
        if is_urgent or (is_idle and time.monotonic() - self._committed_at >= _COMMIT_S):
            self._commit(self._marks.checkpoint(state), complete=False)
            self._writer.collect(wait=is_interrupted)

    def finish(self, complete: bool) -> None:
        """Saves all that is left, and waits until it is on the disk."""
        checkpoint = None if complete else self._marks.checkpoint(self._tracker.state)
        self._marks.finish(self._batch, will_resume=checkpoint is not None)
        self._strip.cut_the_rest()
        self._commit(checkpoint, complete)
        self._writer.collect(wait=True, may_hold=False)

    def _commit(self, checkpoint: Optional[StreamCheckpoint], complete: bool) -> None:
        batch, state, names = self._batch, self._tracker.state, self._tracker.rail_names
        batch.sources, batch.chunks = self._sources.take_new(), self._strip.take_chunks()
        batch.leg_rails = {leg: names(latest) for leg, latest in self._latest_of_leg.items()}
        batch.source_rails = {source: names(latest) for source, latest in self._latest_of_source.items()}
        batch.meta = self._progress.meta_after(self._stream, state, checkpoint, complete)
        if self._camera_clock:
            batch.meta["camera_clock"] = self._camera_clock
        self._writer.start(batch)
        self._batch, self._committed_at = Batch(), time.monotonic()
        self._latest_of_leg, self._latest_of_source = {}, {}


def _is_full(batch: Batch, picture: Optional[Picture]) -> bool:
    pending = len(batch.marks)
    return pending >= _MOST_PENDING or (picture is not None and pending * picture.pixels.nbytes >= _MOST_PENDING_BYTES)
