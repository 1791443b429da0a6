"""A frame with all that the pipeline found out about it."""

from typing import Any, Dict, NamedTuple, Optional

from edge.inspector import StageTimes
from edge.position.fix import Fix
from edge.sources.frame import Frame
from edge.tiling.motion import Texture
from edge.tiling.tiler import View
from edge.verdict import Verdict


class Result(NamedTuple):
    frame: Frame
    verdict: Verdict
    stages: StageTimes = StageTimes()
    view: View = View()
    texture: Optional[Texture] = None  # only when motion is followed

    def to_json(self, fix: Optional[Fix]) -> Dict[str, Any]:
        frame, verdict = self.frame, self.verdict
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
            "tiles": [tile.to_json() for tile in verdict.tiles],
        }
        return {**line, "error": frame.error} if frame.error else line
