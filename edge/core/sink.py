"""This module defines the interface of anything that takes an inspection's results as they come."""

from typing import TYPE_CHECKING, Sequence

from edge.core.records import Finding

if TYPE_CHECKING:
    from edge.core.fastenings import FastenerReport
    from edge.core.result import Result


class Sink:
    """Takes an inspection's results. Override the methods that you need.

    All are called in the thread that runs the inspection, so a slow sink slows it down. An exception ends the
    inspection, and leaves its survey ready to resume. A result's pixels are shared: copy them before changing them.
    """

    needs_motion = False  # True makes the pipeline measure each frame's texture, and keep its colours
    failed = False  # set it if something could not be delivered; a command then exits with 1

    def add(self, result: "Result") -> None:
        """Takes one frame's result. Frames come in the order of the input."""

    def add_all(self, results: Sequence["Result"]) -> None:
        """Takes the results that became ready together."""
        for result in results:
            self.add(result)

    def fastenings_left(self, stream: str, report: "FastenerReport") -> None:
        """Takes the fastenings that were still to be judged when a live camera was stopped."""

    def finding_saved(self, finding: Finding) -> None:
        """Takes a new finding once it is on the disk. It may still grow as more frames show it."""

    def finish(self, complete: bool) -> None:
        """The inspection calls this after the last result, unless an error came first.

        `complete` is False if input was left.
        """

    def close(self) -> None:
        """The inspection calls this last, whatever has happened."""
