"""This module puts a survey's records into the words that the report and the work list share."""

import datetime
import os
from typing import Optional, Tuple, Union

from edge.core.records import Finding, Stretch
from edge.survey.reader import Survey
from edge.survey.severity import SEVERITIES


def urgency(finding: Finding) -> Tuple[int, float]:
    """Sorts the most severe findings first, and among them the surest."""
    return -SEVERITIES.index(finding.severity), -finding.confidence


def in_the_recording(row: Union[Finding, Stretch]) -> str:
    name = os.path.basename(row.source or "")
    return name if row.time_s is None else "{}, {:.0f}:{:04.1f}".format(name, *divmod(round(row.time_s, 1), 60))


def origin(survey: Survey, camera: str, task: str) -> str:
    """Names the camera if there were several, and the task unless it is the first."""
    named = (("camera", camera, len(survey.cameras) > 1), ("task", task, task != survey.tasks[0].task))
    return ", ".join(f"{kind} {name}" for kind, name, is_needed in named if is_needed)


def size_text(length_mm: Optional[float], width_mm: Optional[float]) -> Optional[str]:
    return None if length_mm is None or width_mm is None else f"{length_mm:.0f} \u00d7 {width_mm:.0f} mm"


def map_link(latitude: Optional[float], longitude: Optional[float]) -> Optional[str]:
    if latitude is None or longitude is None:
        return None
    return "https://www.openstreetmap.org/?mlat={0:.6f}&mlon={1:.6f}#map=19/{0:.6f}/{1:.6f}".format(latitude, longitude)


def filmed(survey: Survey) -> Optional[str]:
    """Returns when the survey begins: in UTC, or failing that by the camera's clock, whose zone is not known."""
    start = min((frame.utc for frame in survey.trail if frame.utc is not None), default=None)
    seconds, clock = (survey.meta.get("camera_clock"), "on the camera's clock") if start is None else (start, "UTC")
    if seconds is None:
        return None
    return f"{datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds):%Y-%m-%d %H:%M} {clock}"
