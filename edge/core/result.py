"""A frame with all that the pipeline found out about it."""

from typing import Any, Dict, NamedTuple, Optional

from edge.core.fix import Fix
from edge.core.frame import Frame
from edge.core.verdict import Verdict
from edge.vision.motion import Texture
from edge.vision.tiler import View


class StageTimes(NamedTuple):
    """Seconds that one frame spent in each stage."""

    decode: float = 0.0
    tiling: float = 0.0
    preprocess: float = 0.0
    trunk: float = 0.0
    forest: float = 0.0  # with the checks of quality and novelty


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
