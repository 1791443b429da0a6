"""This module holds the functions of `import railedge`, which turn plain values into an inspection's settings."""

import datetime
import os
import threading
from pathlib import Path
from typing import Iterable, Optional, Sequence, Union

import cv2

from edge.core.fix import MAX_GAP_S
from edge.core.sink import Sink
from edge.input.position.settings import PositionSettings, read_chainage, read_start_time
from edge.runtime.assembly import run_inspection
from edge.runtime.settings import CameraSettings, InspectionSettings, ModelSettings, Region, SourceSettings
from edge.survey.reader import Survey
from edge.survey.settings import STRIP_MM, SurveySettings
from engines.errors import UsageError

PathName = Union[str, "os.PathLike[str]"]


class _Following(threading.Event):
    """This event counts as set once the caller's is. An inspection sets its own as it ends, and the caller's stays."""

    def __init__(self, callers: threading.Event) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or self._callers.is_set()


def open_survey(path: PathName) -> Survey:
    """Reads the survey in the folder `path`, of this or any earlier version. Raises RailedgeError if it cannot."""
    return Survey(Path(path))


def survey(
    inputs: Union[PathName, Iterable[PathName]] = (),
    out: Optional[PathName] = None,
    *,
    camera: Union[str, int, None] = None,
    model: Optional[PathName] = None,
    precision: Optional[str] = None,
    backend: Optional[str] = None,
    rois: Sequence[Region] = (),
    frames: Optional[int] = None,
    positions: Optional[PathName] = None,
    start_time: Union[str, datetime.datetime, None] = None,
    clock_offset: Optional[float] = None,
    max_gap: float = MAX_GAP_S,
    line: Optional[str] = None,
    track: Optional[str] = None,
    rail: Optional[str] = None,
    centreline: Optional[PathName] = None,
    start_chainage: Union[str, float, None] = None,
    direction: Optional[str] = None,
    severity: Optional[PathName] = None,
    view_length: Optional[float] = None,
    strip: float = STRIP_MM,
    sinks: Sequence[Sink] = (),
    stop: Optional[threading.Event] = None,
) -> Survey:
    """Inspects photos, videos or folders, saves a survey in the folder `out`, and returns it.

    The keywords are the options of `edge-infer`, in seconds and metres. `start_chainage` is a text like `12+345`, or
    metres. `strip` is in millimetres, and 0 keeps none. A survey in `out` that was cut short is resumed. `sinks` get
    each result as it comes, and are closed at the end. Setting `stop` from another thread ends it early, and is
    how a `camera` is ended.

    A file that cannot be read is logged and listed in the survey, whose `state` is then `partly unread`. Anything that
    stops the whole inspection raises RailedgeError.
    """
    if out is None:
        raise UsageError("survey() needs out=, the folder to save the survey in.")
    paths = [inputs] if isinstance(inputs, (str, os.PathLike)) else list(inputs)
    if bool(paths) == (camera is not None):
        raise UsageError("survey() needs either inputs, which are photos, videos or folders, or else camera=.")
    if not all(isinstance(sink, Sink) for sink in sinks):
        raise UsageError("Each of survey()'s sinks must be an instance of a subclass of railedge.Sink.")
    settings = InspectionSettings(
        source=SourceSettings(
            paths=[os.fspath(path) for path in paths],
            camera=None if camera is None else CameraSettings(str(camera)),
            rois=rois,
            max_frames=frames,
        ),
        model=ModelSettings(_text(model), precision, backend),
        positions=PositionSettings(
            _text(positions), None if start_time is None else read_start_time(start_time), clock_offset, max_gap
        ),
        survey=SurveySettings(
            folder=Path(out),
            line=_text(line),
            track=_text(track),
            rail=rail,
            centreline=_text(centreline),
            start_chainage=None if start_chainage is None else read_chainage(start_chainage),
            direction=direction,
            severity=_text(severity),
            view_length_m=view_length,
            strip_mm=strip,
        ),
    )
    threads = cv2.getNumThreads()
    try:
        run_inspection(settings, sinks, stop=_Following(stop) if stop else None)
    finally:
        cv2.setNumThreads(threads)  # the caller's own use of OpenCV stays as it was
    return open_survey(out)


def _text(value: object) -> Optional[str]:
    return None if value is None else os.fspath(value) if isinstance(value, os.PathLike) else str(value)
