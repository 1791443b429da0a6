"""A task is a kind of region and the bundle that judges it."""

import abc
from typing import List, Sequence

from edge.core.result import Result, TaskVerdict
from edge.core.view import View
from edge.inspector import Inspector
from edge.runtime.settings import ModelSettings


class Task(abc.ABC):
    """Judges regions of its own in frames whose rails are found and judged already. Several threads call it at once.

    It borrows `inspector`, and leaves closing that to the caller. `name` is the key of its tiles in the JSON.
    """

    def __init__(self, name: str, inspector: Inspector) -> None:
        self.name, self.inspector = name, inspector

    @abc.abstractmethod
    def regions(self, result: Result) -> View:
        """Returns what to judge in a frame that has a picture. `result.view` tells where its rails are."""

    def judge(self, results: Sequence[Result]) -> List[TaskVerdict]:
        """Returns a verdict for each frame. All their regions go through the trunk together."""
        views = [self.regions(result) if result.frame.picture else result.view for result in results]
        judgements = self.inspector.judge_all([(result.frame.picture, view) for result, view in zip(results, views)])
        reasons = (result.frame.reason for result in results)
        return [
            TaskVerdict(self.name, each.verdict.as_unreliable(reason) if reason else each.verdict)
            for each, reason in zip(judgements, reasons)
        ]


def open_inspector(settings: ModelSettings) -> Inspector:
    """Opens an inspector for the pipeline. It stops OpenCV's own threads, since a worker runs on each core already."""
    import cv2

    cv2.setNumThreads(1)
    return Inspector(settings.bundle, settings.precision, settings.backend)
