"""edge-infer for people: a line for all that is not healthy, a status line, and totals."""

import collections
import os
import shutil
import sys
import time
from typing import TYPE_CHECKING, Counter, Mapping, Optional, Tuple

from edge.core.result import Result
from edge.core.terminal import clear_status_line, printable, table
from edge.core.verdict import FINDING, HEALTHY, OUTCOMES, UNCERTAIN, UNUSABLE

if TYPE_CHECKING:
    from edge.survey.mark import Mark
    from edge.survey.severity import Rule

_TERMINAL_STATUS_S = 0.2
_LOG_STATUS_S = 10.0


class LiveSummary:
    def __init__(self, quiet: bool, rules: "Optional[Mapping[str, Rule]]") -> None:
        """With a survey's `rules`, its findings are told in place of single frames."""
        self._quiet, self._rules = quiet, rules
        self._counts: Counter[Tuple[str, str]] = collections.Counter()
        self._dropped = 0
        self._judged = 0
        self._previous: Optional[Tuple[str, str, str]] = None
        self._start = self._status_at = time.monotonic()
        self._terminal = sys.stderr.isatty()

    def add(self, result: Result) -> None:
        if self._quiet:
            return
        frame, verdict = result.frame, result.verdict
        what = (verdict.reason if verdict.outcome in (UNCERTAIN, UNUSABLE) else verdict.label) or ""
        self._counts[verdict.outcome, what] += 1
        self._dropped += frame.dropped
        self._judged += not frame.error
        # In a video, say it once when it starts, not on every frame that shows it.
        current = frame.source, verdict.outcome, what
        is_news = verdict.outcome != HEALTHY and not frame.error and (frame.time_s is None or current != self._previous)
        if is_news and self._rules is None:
            clear_status_line()
            print(_line(result))
        self._previous = current
        self._show_status()

    def saved(self, number: int, mark: "Mark", source: str) -> None:
        from edge.input.position.centreline import format_chainage

        best, severity = mark.best, (self._rules or {})[mark.what].severity
        parts = [f"{mark.what} {mark.confidence:.0%}", "no alarm" if severity == "none" else f"{severity} severity"]
        if best.chainage is not None:
            parts.append(format_chainage(best.chainage))
        if best.latitude is not None:
            parts.append(f"{best.latitude:.6f} {best.longitude:.6f}")
        name = os.path.basename(source) if os.path.isabs(source) else source
        parts.append(name if best.time_s is None else f"{name} frame {best.frame}")
        clear_status_line()
        line = printable(f"saved finding {number}: {', '.join(parts)}")
        print(line, file=sys.stderr if self._quiet else sys.stdout, flush=True)

    def close(self) -> None:
        if self._quiet:
            return
        clear_status_line()
        if self._rules is not None:
            print(self._speed())
            return
        ordered = sorted(self._counts.items(), key=lambda item: (-OUTCOMES.index(item[0][0]), -item[1]))
        rows = [(outcome if what == outcome else f"{outcome}: {what}", count) for (outcome, what), count in ordered]
        if self._dropped:
            rows.append(("dropped, never seen", self._dropped))
        print(f"\n{table(rows)}\n{self._speed()}")

    def _speed(self) -> str:
        seconds = max(time.monotonic() - self._start, 1e-3)
        frames = "1 frame" if self._judged == 1 else f"{self._judged} frames"
        return f"{frames} in {seconds:.{1 if seconds >= 1 else 2}f} s, {self._judged / seconds:.0f} FPS"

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
