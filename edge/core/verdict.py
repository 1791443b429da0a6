"""This module defines the verdicts on a tile, on an outlined mark and on their frame."""

from typing import Any, Dict, NamedTuple, Optional, Tuple

from engines.patch import Patch, Point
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


class Defect(NamedTuple):
    """A defect is one outlined mark on a rail head in one frame. A harmless mark, such as dirt, is listed too."""

    label: str
    confidence: float
    outcome: str  # a harmless mark's is `healthy`
    probabilities: Dict[str, float]
    rail: int  # the number of its rail in the frame's view
    along: Tuple[float, float]  # from and to, in tile lengths from the edge of the view, as `Rail.starts` counts
    across: Tuple[float, float]  # from and to, as shares of a tile's breadth
    outline: Tuple[Point, ...]  # a polygon in the upright picture's pixels
    length_mm: float  # both sizes take the head to be 70 mm wide
    width_mm: float
    offset_mm: float  # from the head's centre line to the mark's middle, in the direction of `across`

    @property
    def rect(self) -> Rect:
        """Gives the upright box around the outline, as x, y, width and height in pixels."""
        columns, rows = ([round(value) for value in values] for values in zip(*self.outline))
        return Rect(min(columns), min(rows), max(max(columns) - min(columns), 1), max(max(rows) - min(rows), 1))

    def to_json(self) -> Dict[str, Any]:
        return {
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "outcome": self.outcome,
            **self.rect._asdict(),
            "outline": [[round(x, 1), round(y, 1)] for x, y in self.outline],
            "length_mm": round(self.length_mm, 1),
            "width_mm": round(self.width_mm, 1),
            "offset_mm": round(self.offset_mm, 1),
        }


class Verdict(NamedTuple):
    """A frame's verdict is that of its most serious tile."""

    outcome: str
    label: Optional[str]
    confidence: float
    reason: Optional[str]
    tiles: Tuple[TileVerdict, ...] = ()
    defects: Optional[Tuple[Defect, ...]] = None  # None unless the bundle outlines marks
    not_looked_for: Tuple[str, ...] = ()  # the classes for which the rail has too few pixels
    is_marked: bool = False  # the trunk saw some mark, even if the forest took it for nothing

    @classmethod
    def unusable(cls, reason: str) -> "Verdict":
        return cls(UNUSABLE, None, 0.0, reason)

    def as_unreliable(self, reason: str) -> "Verdict":
        """Returns the verdict for a picture that may not be what the camera saw. Only its findings are kept."""
        tiles = tuple(
            t if t.outcome == FINDING else TileVerdict(t.patch, UNUSABLE, None, 0.0, {}, reason) for t in self.tiles
        )
        defects = self.defects and tuple(each for each in self.defects if each.outcome == FINDING)
        return (self if self.outcome == FINDING else self.unusable(reason))._replace(tiles=tiles, defects=defects)
