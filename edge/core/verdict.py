"""This module defines the verdicts on a tile and on its frame."""

from typing import Any, Dict, NamedTuple, Optional, Tuple

from engines.patch import Patch
from engines.picture import Rect

HEALTHY, UNUSABLE, UNCERTAIN, FINDING = OUTCOMES = ("healthy", "unusable", "uncertain", "finding")  # ever more serious
UNFAMILIAR, LOW_CONFIDENCE = "unfamiliar", "low confidence"  # why a tile is uncertain


class TileVerdict(NamedTuple):
    """This is the verdict on one tile, which was cut from the `patch` of the upright picture."""

    patch: Patch
    outcome: str
    label: Optional[str]  # None when the tile is unusable
    confidence: float
    probabilities: Dict[str, float]
    reason: Optional[str] = None  # why it is uncertain or unusable

    @property
    def rect(self) -> Rect:
        """Gives the upright box around the tile, as x, y, width and height in pixels."""
        return self.patch.box

    def to_json(self) -> Dict[str, Any]:
        x, y, width, height = self.rect
        return {
            "x": x,
            "y": y,
            "width": width,
            "height": height,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "outcome": self.outcome,
            "reason": self.reason,
            "probabilities": {name: round(value, 4) for name, value in self.probabilities.items()},
        }


class Verdict(NamedTuple):
    """A frame's verdict is that of its most serious tile."""

    outcome: str
    label: Optional[str]
    confidence: float
    reason: Optional[str]
    tiles: Tuple[TileVerdict, ...] = ()

    @classmethod
    def unusable(cls, reason: str) -> "Verdict":
        return cls(UNUSABLE, None, 0.0, reason)

    def as_unreliable(self, reason: str) -> "Verdict":
        """Returns the verdict for a picture that may not be what the camera saw. Only its findings are kept."""
        tiles = tuple(
            t if t.outcome == FINDING else TileVerdict(t.patch, UNUSABLE, None, 0.0, {}, reason) for t in self.tiles
        )
        return (self if self.outcome == FINDING else self.unusable(reason))._replace(tiles=tiles)
