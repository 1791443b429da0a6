"""A task is a kind of region and the bundle that judges it."""

import abc
from typing import List, Optional, Sequence

from edge.core.result import Result, TaskVerdict
from edge.core.view import View
from edge.inspector import Inspector
from edge.model.bundle import Bundle
from edge.runtime.settings import ModelSettings


class Task(abc.ABC):
    """Judges regions of its own in frames whose rails are found and judged already. Several threads call it at once.

    It borrows `inspector`, and leaves closing that to the caller. `name` is the key of its tiles in the JSON,
    and names it in a survey.
    """

    def __init__(self, name: str, inspector: Inspector) -> None:
        self.name, self.inspector = name, inspector

    @abc.abstractmethod
    def regions(self, result: Result) -> View:
        """Returns what to judge in a frame that has a picture. `result.view` tells where its rails are.

        For a survey to place the regions, the view has to span the same track as `result.view`.
        """

    def judge(self, results: Sequence[Result]) -> List[TaskVerdict]:
        """Returns a verdict for each frame. All their regions go through the trunk together."""
        views = [self.regions(result) if result.frame.picture else result.view for result in results]
        judgements = self.inspector.judge_all([(result.frame.picture, view) for result, view in zip(results, views)])
        reasons = (result.frame.reason for result in results)
        return [
            TaskVerdict(self.name, each.verdict.as_unreliable(reason) if reason else each.verdict, each.view)
            for each, reason in zip(judgements, reasons)
        ]


def open_inspector(
    settings: ModelSettings, bundle: Optional[Bundle] = None, beside: Optional[Inspector] = None
) -> Inspector:
    """Opens an inspector for the pipeline, by default of the first bundle.

    It stops OpenCV's own threads, since a worker runs on each core already.
    """
    import cv2

    cv2.setNumThreads(1)
    model = bundle or settings.bundles[0]
    return Inspector(model, settings.precision, settings.backend, jointed=settings.jointed, beside=beside)
