"""This module defines a result, which is a frame with all that the pipeline found out about it."""

from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from edge.core.fastenings import FASTENERS, FastenerReport
from edge.core.fix import Geotag
from edge.core.frame import Frame
from edge.core.main_stream import MAIN_STREAM
from edge.core.texture import Shift, Texture
from edge.core.verdict import Verdict
from edge.core.view import View


class StageTimes(NamedTuple):
    """These are the seconds that one frame spent in each stage."""

    decode: float = 0.0
    tiling: float = 0.0
    preprocess: float = 0.0
    trunk: float = 0.0
    forest: float = 0.0  # with the checks of quality and novelty


class TaskVerdict(NamedTuple):
    """This is what a task other than the first says of its own regions in a frame."""

    task: str
    verdict: Verdict
    view: View = View()  # the very view of the result, if it judged the same tiles


class Result(NamedTuple):
    """A result is a frame with its verdict. `verdict` and `view` are those of the inspection's first task."""

    frame: Frame
    verdict: Verdict
    stages: StageTimes = StageTimes()
    view: View = View()
    texture: Optional[Texture] = None  # only for a survey, or if the verdict may be carried
    shadows: Tuple[List[bool], ...] = ()  # for each part of each tile, if there are any; likewise
    other_tasks: Tuple[TaskVerdict, ...] = ()
    geotag: Geotag = Geotag()
    stream: str = MAIN_STREAM
    fasteners: FastenerReport = FastenerReport()
    is_carried: bool = False  # the frames around it showed its rail to be sound, and it has the earlier one's verdict
    shift: Optional[Shift] = None  # since the frame before: its part of what was measured across carried frames

    def to_json(self) -> Dict[str, Any]:
        """Returns the line that `edge-infer --json` writes."""
        frame, verdict, fix = self.frame, self.verdict, self.geotag.fix
        width, height = frame.picture.size if frame.picture else (None, None)
        line = {
            "source": frame.source,
            "frame": frame.number,
            "time_s": None if frame.time_s is None else round(frame.time_s, 4),
            "width": width,
            "height": height,
            "label": verdict.label,
            "confidence": round(verdict.confidence, 4),
            "outcome": verdict.outcome,
            "reason": verdict.reason,
            "latitude": fix and round(fix.latitude, 8),
            "longitude": fix and round(fix.longitude, 8),
            "dropped": frame.dropped,
            "carried": self.is_carried,
            "rails": [rail.to_json() for rail in self.view.found],
            "tiles": [tile.to_json() for tile in verdict.tiles],
            "defects": [defect.to_json() for defect in verdict.defects or ()],
            "not_looked_for": list(verdict.not_looked_for),
            FASTENERS: [each.to_json() for each in self.fasteners.fastenings],
            "fasteners_not_inspected": self.fasteners.not_inspected,
        }
        if self.stream != MAIN_STREAM:
            line["camera"] = self.stream
        for other in self.other_tasks:
            line[other.task] = [tile.to_json() for tile in other.verdict.tiles]
        return {**line, "error": frame.error} if frame.error else line
