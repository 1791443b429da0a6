"""This module defines what a survey reports, as plain typed records. A list of them goes straight into a DataFrame."""

from typing import Any, Dict, NamedTuple, Optional, Tuple, Union

from edge.core.classes import TrackClass
from edge.core.main_stream import MAIN_STREAM
from edge.core.tiling import RAIL

NOT_INSPECTED = "not inspected"


class Finding(NamedTuple):
    """A finding is one physical defect, however many frames showed it. What is not known is None.

    The position is that of the camera at the best picture. Lengths are in metres, and `utc` is an ISO 8601 text.
    """

    id: Union[int, str]  # a text for a defect that only a reviewer saw
    label: str  # the model's class; the exports call it `class`
    severity: str
    code: str
    confidence: float
    line: str
    track: str
    rail: str
    latitude: Optional[float]
    longitude: Optional[float]
    chainage: Optional[str]
    chainage_m: Optional[float]
    utc: Optional[str]
    position_quality: Optional[str]
    length_m: Optional[float]
    source: str
    first_frame: int
    last_frame: Optional[int]
    best_frame: Optional[int]
    frames: int
    time_s: Optional[float]
    continues_in: Optional[str]
    picture: Optional[str]  # relative to the survey's folder
    model: str
    survey: str
    review: str
    merged_ids: str
    reviewed_class: str
    note: str
    heat_map: Optional[str]
    uid: str
    length_mm: Optional[float] = None  # along the rail; the sizes are known only if the model outlines marks
    width_mm: Optional[float] = None
    offset_mm: Optional[float] = None  # from the head's centre line to the mark's middle; right in `picture` is plus
    outline: str = ""  # corners as `x,y x,y`, in shares of the width and the height of `picture`
    whole_frame: Optional[str] = None  # the frame that `picture` was cut from, unless they are the same
    camera: str = MAIN_STREAM
    task: str = RAIL

    @property
    def final_label(self) -> str:
        """Gives the reviewer's class if there is one, and otherwise the model's."""
        return self.reviewed_class or self.label

    @property
    def shown_frame(self) -> int:
        """Gives the best frame, or the first one if the best lies in the next file."""
        return self.first_frame if self.best_frame is None else self.best_frame

    def to_json(self) -> Dict[str, Any]:
        """Returns the finding under the column names of the exports."""
        return dict(zip(FINDING_COLUMNS, self))


FINDING_COLUMNS = tuple("class" if name == "label" else name for name in Finding._fields)


class Stretch(NamedTuple):
    """A stretch is a piece of rail that is uncertain, was not inspected, or was inspected for only some classes.

    Its ends are the camera's, at its first and last frame. `length_m` is what it adds to its rail's total. It is None
    where that is not known.
    """

    id: str
    kind: str  # `uncertain`, `not inspected` or `partly inspected`
    reason: str
    line: str
    track: str
    rail: str
    latitude: Optional[float]
    longitude: Optional[float]
    chainage: Optional[str]
    chainage_m: Optional[float]
    utc: Optional[str]
    end_latitude: Optional[float]
    end_longitude: Optional[float]
    end_chainage: Optional[str]
    end_chainage_m: Optional[float]
    end_utc: Optional[str]
    length_m: Optional[float]
    source: Optional[str]
    first_frame: int
    last_frame: Optional[int]
    time_s: Optional[float]
    end_time_s: Optional[float]
    picture: Optional[str]
    camera: str = MAIN_STREAM
    task: str = RAIL  # what the first task did not see, no task saw


class RailCoverage(NamedTuple):
    """This is the coverage of one rail by one camera, in metres."""

    rail: str
    inspected_m: Optional[float]
    uncertain_m: Optional[float]
    not_inspected_m: Optional[float]
    camera: str = MAIN_STREAM


class Coverage(NamedTuple):
    """Coverage says how much track was inspected, in metres. Track counts only if every rail was judged there.

    The three lengths add up to `track_m`. If some track of unknown length was missed, `not_inspected_m` is None, and
    `track_m` is only the part that is known. Photos cover no known length, so for them all are None.
    """

    inspected_m: Optional[float] = None
    uncertain_m: Optional[float] = None
    not_inspected_m: Optional[float] = None
    track_m: Optional[float] = None
    measured_by: Optional[str] = None  # `positions`, `pictures`, or `positions and pictures`
    rails: Tuple[RailCoverage, ...] = ()
    partly_inspected_m: Optional[float] = None  # of `inspected_m`, where a rail was too narrow for some classes

    def to_json(self) -> Dict[str, Any]:
        return {**self._asdict(), "rails": [dict(rail._asdict()) for rail in self.rails]}


class TaskCoverage(NamedTuple):
    """This says what one task looked at, with which model and for which classes, and over how much track."""

    task: str
    region: str  # `rail` for rail heads, or `whole` for whole pictures
    model: str
    classes: Tuple[TrackClass, ...]
    coverage: Coverage

    def to_json(self) -> Dict[str, Any]:
        return {**self._asdict(), "classes": dict(self.classes), "coverage": self.coverage.to_json()}
