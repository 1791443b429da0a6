"""This module groups a survey's defects into jobs. Near findings of one class on one rail are one job."""

import collections
import math
from typing import Dict, List, NamedTuple, Optional, Tuple

from edge.core.fix import offset_m
from edge.core.records import Finding
from edge.output.report.wording import urgency
from edge.survey.mark import FramePosition
from edge.survey.reader import Survey
from edge.survey.severity import NO_ALARM

_POINT_M = 1.0  # a shorter finding is placed by its best frame alone


class RepairJob(NamedTuple):
    """A job runs from `start` to `end`: with the chainage, or failing that in the order of filming."""

    start: FramePosition
    end: FramePosition
    findings: List[Finding]

    @property
    def worst(self) -> Finding:
        return min(self.findings, key=urgency)


def repair_jobs(survey: Survey, reach_m: float) -> List[RepairJob]:
    """Returns the jobs in order along the line. A finding joins a job if it lies within `reach_m` of that job's end."""
    alike: Dict[Tuple[str, ...], List[RepairJob]] = collections.defaultdict(list)
    singles = (_job_of(survey, finding) for finding in survey.unrejected if finding.severity != NO_ALARM)
    tile_m = {each.name: each.tile_m for each in survey.account.cameras}
    # Two cameras are known to show the same rail only if the user has named it for both.
    rail_named = {each["name"] for each in survey.cameras if each["rail"]}
    for single in sorted(singles, key=_along):
        finding = single.findings[0]
        jobs = alike[finding.final_label, finding.rail, "" if finding.camera in rail_named else finding.camera]
        if jobs and _gap_m(jobs[-1].end, single.start, tile_m[finding.camera]) <= reach_m:
            jobs[-1].findings.append(finding)
            jobs[-1] = jobs[-1]._replace(end=max(jobs[-1].end, single.end, key=_place))
        else:
            jobs.append(single)
    return sorted((job for jobs in alike.values() for job in jobs), key=_along)


def _job_of(survey: Survey, finding: Finding) -> RepairJob:
    mark = survey.marks[finding.uid]
    frames = (mark.first, mark.best, mark.last) if (finding.length_m or 0) > _POINT_M else (mark.best,)
    ends = sorted([frame for frame in frames if frame.chainage is not None] or frames, key=_place)
    return RepairJob(ends[0], ends[-1], [finding])


def _place(frame: FramePosition) -> Tuple[float, Tuple[int, int, float]]:
    return math.inf if frame.chainage is None else frame.chainage, frame.order


def _along(job: RepairJob) -> Tuple[float, Tuple[int, int, float]]:
    return _place(job.start)


def _gap_m(end: FramePosition, start: FramePosition, tile_m: Optional[float]) -> float:
    """Returns the metres between them, or infinity if nothing measured that: a gang must not be sent by a guess."""
    if (end.chainage is None) != (start.chainage is None):
        return math.inf
    by_chainage = None if end.chainage is None or start.chainage is None else start.chainage - end.chainage
    if end.point and start.point:  # a chainage can jump back, and then name two places
        return math.hypot(*offset_m(end.point, start.point)) + min(by_chainage or 0, 0)
    if by_chainage is not None:
        return by_chainage
    if end.leg == start.leg and end.odometer is not None and start.odometer is not None and tile_m:
        return abs(start.odometer - end.odometer) * tile_m
    return math.inf
