"""This module writes an inspection to the terminal: JSON lines for programs, or news and totals for people."""

import collections
import contextlib
import errno
import json
import logging
import os
import shutil
import sys
import time
from typing import Counter, Dict, Iterator, Sequence, Tuple

from edge.core.fastenings import BAD, FASTENERS, TOO_FEW, FastenerReport
from edge.core.frame import Frame
from edge.core.main_stream import MAIN_STREAM
from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.core.terminal import clear_status_line, discard_stdout, printable, table
from edge.core.verdict import FINDING, HEALTHY, OUTCOMES, UNCERTAIN, UNUSABLE, Verdict

log = logging.getLogger(__name__)

_TERMINAL_STATUS_S = 0.2
_LOG_STATUS_S = 10.0
_encode = json.JSONEncoder(check_circular=False).encode


class _StdoutSink(Sink):
    def __init__(self, keeps_survey: bool) -> None:
        self._keeps_survey = keeps_survey

    @contextlib.contextmanager
    def _despite_a_full_disk(self) -> Iterator[None]:
        """A survey goes on when the file that stdout leads to cannot grow."""
        try:
            yield
        except OSError as error:
            if error.errno != errno.ENOSPC or not self._keeps_survey:
                raise
            log.error("The disk that stdout leads to is full. The survey goes on without it.")
            discard_stdout()
            self.failed = True


class JsonLinesSink(_StdoutSink):
    """Writes a line of JSON to stdout for each frame, and announces saved findings on stderr."""

    def add_all(self, results: Sequence[Result]) -> None:
        lines = "".join([_encode(result.to_json()) + "\n" for result in results])
        with self._despite_a_full_disk():
            sys.stdout.write(lines)

    def finding_saved(self, finding: Finding) -> None:
        with self._despite_a_full_disk():
            print(_finding_line(finding), file=sys.stderr, flush=True)


class TextSink(_StdoutSink):
    """Prints a line for all that is not healthy, a status line, and totals. A survey's findings replace the lines."""

    def __init__(self, keeps_survey: bool) -> None:
        super().__init__(keeps_survey)
        self._counts: Counter[Tuple[str, str, str]] = collections.Counter()
        self._dropped = self._judged = self._placed = 0
        self._previous: Dict[Tuple[str, str], Tuple[str, str, str]] = {}  # by stream and task
        self._start = self._status_at = time.monotonic()
        self._has_ground = False
        self._not_looked_for: Dict[str, None] = {}
        self._is_terminal = sys.stderr.isatty()

    def add(self, result: Result) -> None:
        frame = result.frame
        self._dropped += frame.dropped
        self._judged += not frame.error
        self._placed += not frame.error and result.geotag.fix is not None
        self._note(result, "", result.verdict)
        for other in result.other_tasks:
            self._note(result, other.task, other.verdict)
        if result.fasteners.fastenings:
            self.fastenings_left(result.stream, result.fasteners)
        self._has_ground |= result.fasteners.not_inspected == TOO_FEW
        self._show_status()

    def fastenings_left(self, stream: str, report: FastenerReport) -> None:
        for each in report.fastenings:
            self._counts[FASTENERS, each.outcome, each.label if each.state in BAD else each.state] += 1
            if each.state in BAD and not self._keeps_survey:
                clear_status_line()
                origin = f"{each.frame.source}, frame {each.frame.number}, {each.side} of the rail"
                print(printable(f"{FINDING:<9}  {each.label} {each.confidence:.0%}  {origin}"))

    def _note(self, result: Result, task: str, verdict: Verdict) -> None:
        frame, detail = (
            result.frame,
            (verdict.reason if verdict.outcome in (UNCERTAIN, UNUSABLE) else verdict.label) or "",
        )
        if task and verdict.outcome == UNUSABLE and not verdict.tiles:  # it had nothing to look at
            return
        self._counts[task, verdict.outcome, detail] += 1
        if verdict.not_looked_for:
            self._not_looked_for.update(dict.fromkeys(verdict.not_looked_for))
        # In a video, say it once when it starts, not on every frame that shows it.
        current, key = (frame.source, verdict.outcome, detail), (result.stream, task)
        is_news = frame.time_s is None or current != self._previous.get(key)
        if is_news and verdict.outcome != HEALTHY and not frame.error and not self._keeps_survey:
            clear_status_line()
            print(_frame_line(frame, verdict) + (f", task {task}" if task else ""))
        self._previous[key] = current

    def finding_saved(self, finding: Finding) -> None:
        with self._despite_a_full_disk():
            clear_status_line()
            print(_finding_line(finding), flush=True)

    def finish(self, complete: bool) -> None:
        clear_status_line()
        if self._keeps_survey:
            print(self._speed())
            return
        ordered = sorted(self._counts.items(), key=lambda item: (item[0][0], -OUTCOMES.index(item[0][1]), -item[1]))
        rows = [
            ((f"task {task}, " if task else "") + (outcome if detail == outcome else f"{outcome}: {detail}"), count)
            for (task, outcome, detail), count in ordered
        ]
        if self._dropped:
            rows.append(("dropped, never seen", self._dropped))
        if 0 < self._placed < self._judged:
            rows.append(("without a position", self._judged - self._placed))
        if self._has_ground and not any(task == FASTENERS for task, _, _ in self._counts):
            print(f"Fasteners were not inspected: {TOO_FEW}.")
        if self._not_looked_for:
            print(printable(f"In some frames the rail was too narrow to look for {', '.join(self._not_looked_for)}."))
        print(f"\n{table(rows)}\n{self._speed()}")

    def _speed(self) -> str:
        seconds = max(time.monotonic() - self._start, 1e-3)
        frames = "1 frame" if self._judged == 1 else f"{self._judged} frames"
        return f"{frames} in {seconds:.{1 if seconds >= 1 else 2}f} s, {self._judged / seconds:.0f} FPS"

    def _show_status(self) -> None:
        now = time.monotonic()
        if now - self._status_at < (_TERMINAL_STATUS_S if self._is_terminal else _LOG_STATUS_S):
            return
        self._status_at = now
        totals = (
            f"{sum(count for key, count in self._counts.items() if key[:2] == ('', outcome))} {outcome}"
            for outcome in (FINDING, UNCERTAIN, UNUSABLE)
        )
        status = " | ".join([self._speed(), *totals, f"{self._dropped} dropped"])
        clear_status_line()
        sys.stderr.write(status[: shutil.get_terminal_size().columns - 1] if self._is_terminal else status + "\n")
        sys.stderr.flush()


def _finding_line(finding: Finding) -> str:
    severity = "no alarm" if finding.severity == "none" else f"{finding.severity} severity"
    parts = [f"{finding.label} {finding.confidence:.0%}", severity]
    if finding.length_mm is not None:
        parts.append(f"{finding.length_mm:.0f} mm long and {finding.width_mm:.0f} mm wide")
    if finding.chainage is not None:
        parts.append(finding.chainage)
    if finding.latitude is not None:
        parts.append(f"{finding.latitude:.6f} {finding.longitude:.6f}")
    if finding.camera != MAIN_STREAM and os.path.isabs(finding.source):  # a live camera's source names it
        parts.append(f"camera {finding.camera}")
    name = os.path.basename(finding.source) if os.path.isabs(finding.source) else finding.source
    parts.append(name if finding.time_s is None else f"{name} frame {finding.shown_frame}")
    return printable(f"saved finding {finding.id}: {', '.join(parts)}")


def _frame_line(frame: Frame, verdict: Verdict) -> str:
    detail = f"{verdict.label} {verdict.confidence:.0%}" if verdict.label else ""
    if verdict.reason:
        detail = f"{verdict.reason} ({detail})" if detail else verdict.reason
    origin = frame.source
    if frame.time_s is not None:
        minutes, seconds = divmod(round(frame.time_s, 2), 60)
        origin += f", frame {frame.number} at {minutes:.0f}:{seconds:05.2f}"
    return printable(f"{verdict.outcome:<9}  {detail:<12}  {origin}")
