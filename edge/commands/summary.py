"""edge-infer for people: a line for all that is not healthy, a status line, and totals."""

import collections
import shutil
import sys
import time
from typing import Counter, Optional, Tuple

from edge.commands.shell import clear_status_line, printable, table
from edge.pipeline import Result
from edge.verdict import FINDING, HEALTHY, OUTCOMES, UNCERTAIN, UNUSABLE

_TERMINAL_STATUS_S = 0.2
_LOG_STATUS_S = 10.0


class LiveSummary:
    def __init__(self) -> None:
        self._counts: Counter[Tuple[str, str]] = collections.Counter()
        self._dropped = 0
        self._judged = 0
        self._previous: Optional[Tuple[str, str, str]] = None
        self._start = self._status_at = time.monotonic()
        self._terminal = sys.stderr.isatty()

    def add(self, result: Result) -> None:
        frame, verdict = result.frame, result.verdict
        what = (verdict.reason if verdict.outcome in (UNCERTAIN, UNUSABLE) else verdict.label) or ""
        self._counts[verdict.outcome, what] += 1
        self._dropped += frame.dropped
        self._judged += not frame.error
        # In a video, say it once when it starts, not on every frame that shows it.
        current = frame.source, verdict.outcome, what
        if verdict.outcome != HEALTHY and not frame.error and (frame.time_s is None or current != self._previous):
            clear_status_line()
            print(_line(result))
        self._previous = current
        self._show_status()

    def close(self) -> None:
        clear_status_line()
        ordered = sorted(self._counts.items(), key=lambda item: (-OUTCOMES.index(item[0][0]), -item[1]))
        rows = [(outcome if what == outcome else f"{outcome}: {what}", count) for (outcome, what), count in ordered]
        if self._dropped:
            rows.append(("dropped, never seen", self._dropped))
        print(f"\n{table(rows)}\n{self._speed()}")

    def _speed(self) -> str:
        seconds = max(time.monotonic() - self._start, 1e-3)
        frames = "1 frame" if self._judged == 1 else f"{self._judged} frames"
        return f"{frames} in {seconds:.1f} s, {self._judged / seconds:.0f} FPS"

    def _show_status(self) -> None:
        now = time.monotonic()
        if now - self._status_at < (_TERMINAL_STATUS_S if self._terminal else _LOG_STATUS_S):
            return
        self._status_at = now
        totals = (
            f"{sum(count for (kind, _), count in self._counts.items() if kind == outcome)} {outcome}"
            for outcome in (FINDING, UNCERTAIN, UNUSABLE)
        )
        status = " | ".join([self._speed(), *totals, f"{self._dropped} dropped"])
        clear_status_line()
        sys.stderr.write(status[: shutil.get_terminal_size().columns - 1] if self._terminal else status + "\n")
        sys.stderr.flush()


def _line(result: Result) -> str:
    frame, verdict = result.frame, result.verdict
    what = f"{verdict.label} {verdict.confidence:.0%}" if verdict.label else ""
    if verdict.reason:
        what = f"{verdict.reason} ({what})" if what else verdict.reason
    where = frame.source
    if frame.time_s is not None:
        minutes, seconds = divmod(round(frame.time_s, 2), 60)
        where += f", frame {frame.number} at {minutes:.0f}:{seconds:05.2f}"
    return printable(f"{verdict.outcome:<9}  {what:<12}  {where}")
