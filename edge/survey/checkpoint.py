"""A survey that was cut short goes on from its checkpoint, which is stored as JSON with every field under its name."""

from typing import Any, Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Tuple

from edge.core.fastenings import Bookmark
from edge.survey.chainage import ChainageCounter, PictureCount, ScaleFit
from edge.survey.distance import DistanceCounter
from edge.survey.evidence import CellKey
from edge.survey.following import NamedPlace
from edge.survey.mark import FramePosition
from edge.survey.odometer import OdometerReading
from edge.survey.rails import RailsInView, SeenRail
from edge.vision.tiler import TilerState


class FrameCounts(NamedTuple):
    """These say how many frames a stream has given."""

    frames: int = 0
    dropped: int = 0
    video_frames: int = 0  # judged frames that have a time, and the seconds that they cover
    video_s: float = 0.0
    without_position: int = 0


class StreamState(NamedTuple):
    """The state is all that is known of a stream after one frame."""

    path: str = ""
    position: FramePosition = FramePosition(source=0, frame=0)
    reading: Optional[OdometerReading] = None  # None if the frame showed no track
    chainage: ChainageCounter = ChainageCounter()
    rails: RailsInView = RailsInView()
    counts: FrameCounts = FrameCounts()
    video_start: Optional[float] = None
    tiler: Optional[TilerState] = None  # as it was before this frame, which is read again

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "StreamState":
        chainage, rails = data["chainage"], data["rails"]
        parts = {"positions": DistanceCounter, "pictures": PictureCount, "scale": ScaleFit}
        counters = {name: from_named(kind, chainage[name]) for name, kind in parts.items()}
        return cls(
            path=data["path"],
            position=from_named(FramePosition, data["position"]),
            reading=data["reading"] and from_named(OdometerReading, data["reading"]),
            chainage=from_named(ChainageCounter, {**chainage, **counters}),
            rails=from_named(RailsInView, {**rails, "seen": tuple(from_named(SeenRail, r) for r in rails["seen"])}),
            counts=from_named(FrameCounts, data["counts"]),
            video_start=data["video_start"],
            tiler=TilerState.from_json(data["tiler"]) if data.get("tiler") else None,
        )


class StreamCheckpoint(NamedTuple):
    """To resume, the frames from `state` to `until` are read again, but only for the cells that were still open."""

    state: StreamState
    until: FramePosition
    open_cells: FrozenSet[CellKey]
    task_cells: Mapping[str, FrozenSet[CellKey]] = {}  # those of each further task
    named: Tuple[NamedPlace, ...] = ()  # the latest outlined findings, whose classes hold if more of them is seen
    counted_to: Tuple[Tuple[int, Bookmark], ...] = ()  # each rail, with its last fastening that is saved

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "StreamCheckpoint":
        return cls(
            state=StreamState.from_json(data["state"]),
            until=from_named(FramePosition, data["until"]),
            open_cells=_cells_from_json(data["open_cells"]),
            task_cells={task: _cells_from_json(cells) for task, cells in data.get("task_cells", {}).items()},
            named=tuple(map(NamedPlace.from_json, data.get("named", ()))),
            counted_to=tuple((rail, from_named(Bookmark, each)) for rail, each in data.get("counted_to", ())),
        )

    def to_json(self) -> Dict[str, Any]:
        return {
            "state": to_named(self.state),
            "until": to_named(self.until),
            "open_cells": _cells_to_json(self.open_cells),
            "task_cells": {task: _cells_to_json(cells) for task, cells in self.task_cells.items()},
            "named": to_named(self.named),
            "counted_to": to_named(self.counted_to),
        }

    @property
    def last_frame(self) -> Tuple[int, int]:
        """Gives the source and the number of the last frame that is read again."""
        return self.until.source, self.until.frame


def _cells_to_json(cells: FrozenSet[CellKey]) -> List[Dict[str, int]]:
    return [{"rail": rail, "index": index} for rail, index in sorted(cells)]


def _cells_from_json(cells: List[Dict[str, int]]) -> FrozenSet[CellKey]:
    return frozenset((cell["rail"], cell["index"]) for cell in cells)


def to_named(value: Any) -> Any:
    """Turns named tuples into dictionaries, at any depth."""
    if hasattr(value, "_asdict"):
        return {name: to_named(each) for name, each in value._asdict().items()}
    return [to_named(each) for each in value] if isinstance(value, (tuple, list)) else value


def from_named(kind: Any, values: Dict[str, Any]) -> Any:
    """Makes a named tuple. A field that has been added since takes its default, and one that has gone is left out."""
    return kind(**{name: value for name, value in values.items() if name in kind._fields})
