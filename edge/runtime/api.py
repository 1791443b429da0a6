"""This module holds the functions of `import railedge`, which turn plain values into an inspection's settings."""

import datetime
import os
import threading
from pathlib import Path
from typing import Any, Iterable, List, NamedTuple, Optional, Sequence, Union

import cv2

from edge.core.fix import MAX_GAP_S
from edge.core.sink import Sink
from edge.input.position.settings import PositionSettings, read_chainage, read_start_time
from edge.runtime.assembly import run_inspection
from edge.runtime.camera_names import with_names
from edge.runtime.merging import Following
from edge.runtime.settings import CameraSettings, InspectionSettings, ModelSettings, Region, SourceSettings
from edge.survey.reader import Survey
from edge.survey.settings import STRIP_MM, SurveySettings
from engines.errors import UsageError

PathName = Union[str, "os.PathLike[str]"]


class Camera(NamedTuple):
    """This is one of several live cameras. `source` is what `camera=` takes for a lone one.

    `offset` is how many metres its view lies ahead of the receiver. `rois` replace those of the survey.
    """

    source: Union[str, int]
    name: Optional[str] = None
    rail: Optional[str] = None
    offset: float = 0.0
    rois: Sequence[Region] = ()


class Recordings(NamedTuple):
    """These are the photos, videos or folders of one of several cameras. The other fields are those of `Camera`.

    `start_time` and `clock_offset` replace those of the survey.
    """

    paths: Union[PathName, Sequence[PathName]]
    name: Optional[str] = None
    rail: Optional[str] = None
    offset: float = 0.0
    rois: Sequence[Region] = ()
    start_time: Union[str, datetime.datetime, None] = None
    clock_offset: Optional[float] = None


def open_survey(path: PathName) -> Survey:
    """Reads the survey in the folder `path`, of this or any earlier version. Raises RailedgeError if it cannot."""
    return Survey(Path(path))


def survey(
    inputs: Union[PathName, Iterable[PathName], Recordings, Iterable[Recordings]] = (),
    out: Optional[PathName] = None,
    *,
    camera: Union[str, int, Camera, Sequence[Union[str, int, Camera]], None] = None,
    model: Union[PathName, Sequence[Optional[PathName]], None] = None,
    precision: Optional[str] = None,
    backend: Optional[str] = None,
    jointed: bool = False,
    fasteners: bool = True,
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

    For several cameras, `inputs` is a list of `Recordings`, or `camera` is a list. `model` may be a list too.

    A file that cannot be read is logged and listed in the survey, whose `state` is then `partly unread`. Anything that
    stops the whole inspection raises RailedgeError.
    """
    if out is None:
        raise UsageError("survey() needs out=, the folder to save the survey in.")
    source, *further = (each._replace(rois=each.rois or rois, max_frames=frames) for each in _sources(inputs, camera))
    bundle, *further_bundles = map(_text, _listed(model) or [None])
    if not all(isinstance(sink, Sink) for sink in sinks):
        raise UsageError("Each of survey()'s sinks must be an instance of a subclass of railedge.Sink.")
    settings = InspectionSettings(
        source=source,
        further_sources=further,
        fasteners=bool(fasteners),
        model=ModelSettings(bundle, precision, backend, further_bundles, jointed=bool(jointed)),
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
        run_inspection(settings, sinks, stop=Following(stop) if stop else None)
    finally:
        cv2.setNumThreads(threads)  # the caller's own use of OpenCV stays as it was
    return open_survey(out)


def _sources(inputs: Any, camera: Any) -> List[SourceSettings]:
    paths, cameras = _listed(inputs), _listed(camera)
    if bool(paths) == bool(cameras):
        raise UsageError("survey() needs either inputs, which are photos, videos or folders, or else camera=.")
    sets = [each for each in paths if isinstance(each, Recordings)]
    if sets and len(sets) < len(paths):
        raise UsageError("survey()'s inputs mix paths with Recordings. Put each camera's paths in a Recordings.")
    sources = []
    for each in [each if isinstance(each, Camera) else Camera(each) for each in cameras] or sets or [Recordings(paths)]:
        source = SourceSettings(name=each.name, rail=each.rail, offset_m=each.offset, rois=each.rois)
        if isinstance(each, Camera):
            sources.append(source._replace(camera=CameraSettings(str(each.source))))
        else:
            start = None if each.start_time is None else read_start_time(each.start_time)
            files = [os.fspath(path) for path in _listed(each.paths)]
            sources.append(source._replace(paths=files, start_time=start, clock_offset=each.clock_offset))
    return with_names(sources)


def _listed(value: Any) -> List[Any]:
    return (
        []
        if value is None
        else [value]
        if isinstance(value, (str, int, os.PathLike, Camera, Recordings))
        else list(value)
    )


def _text(value: object) -> Optional[str]:
    return None if value is None else os.fspath(value) if isinstance(value, os.PathLike) else str(value)
