"""This module tells how far an archive has got, and sums it up."""

import datetime
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from edge.core.terminal import clear_status_line, counted, printable

log = logging.getLogger(__name__)

MADE, SKIPPED, FAILED = "made", "skipped", "failed"
_LOG_EVERY_S = 60.0


class Outcome(NamedTuple):
    """An outcome is what became of one recording. A survey that is made or skipped may have errors too."""

    recording: str
    outcome: str
    survey: Optional[Path] = None
    errors: Sequence[str] = ()
    frames: Optional[int] = None
    frames_by_partners: int = 0
    findings: Optional[int] = None
    reviews_carried: int = 0

    def to_json(self) -> Dict[str, Any]:
        return {**self._asdict(), "survey": self.survey and str(self.survey)}


class Progress:
    """Prints a line for each recording that is judged. The time left goes by the bytes that have been."""

    def __init__(self, count: int, size: int, as_json: bool) -> None:
        self._count, self._size, self._as_json = count, size, as_json
        self._done = self._bytes_done = 0
        self._began = self._said_at = time.monotonic()
        self._outcomes: List[Outcome] = []

    @property
    def has_errors(self) -> bool:
        return any(each.errors for each in self._outcomes)

    def add(self, outcome: Outcome, size: int = 0) -> None:
        self._outcomes.append(outcome)
        for error in outcome.errors:
            log.error("%s", error)
        clear_status_line()
        if self._as_json:
            print(json.dumps(outcome.to_json()), flush=True)
        if outcome.outcome != SKIPPED:
            self._done, self._bytes_done, self._said_at = self._done + 1, self._bytes_done + size, time.monotonic()
            log.info("[%d/%d] %s: %s%s", self._done, self._count, outcome.recording, _described(outcome), self._left())

    def tick(self) -> None:
        """Shows that the work goes on, while no recording finishes."""
        now = time.monotonic()
        text = f"{self._done} of {self._count} done after {_clock(now - self._began)}.{self._left()}"
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif now - self._said_at >= _LOG_EVERY_S:
            self._said_at = now
            log.info("%s", text)

    def _left(self) -> str:
        left_s = (time.monotonic() - self._began) * (self._size - self._bytes_done) / max(self._bytes_done, 1)
        return f" About {_clock(left_s)} left." if self._bytes_done and self._done < self._count else ""

    def sum_up(self, surveys: Path) -> None:
        if self._as_json:
            return
        counts = [sum(each.outcome == name for each in self._outcomes) for name in (MADE, SKIPPED, FAILED)]
        lines = ["Surveys in {}: {} made, {} skipped as done with this model, {} failed.".format(surveys, *counts)]
        for each in self._outcomes:
            if each.errors:
                lines.append(f"  {'No new survey' if each.outcome == FAILED else 'With errors'}: {each.recording}")
        print("\n".join(map(printable, lines)))


def _described(outcome: Outcome) -> str:
    if outcome.outcome == FAILED:
        return "failed."
    shared = f" ({outcome.frames_by_partners} judged by other workers)" if outcome.frames_by_partners else ""
    reviews = f", {counted(outcome.reviews_carried, 'review')} carried over" if outcome.reviews_carried else ""
    return f"{counted(outcome.frames or 0, 'frame')}{shared}, {counted(outcome.findings or 0, 'finding')}{reviews}."


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))
