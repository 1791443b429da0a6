"""This module writes the work list for a gang: as a page to print, or as CSV."""

import base64
import collections
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, NamedTuple, Optional

from edge.core.records import Finding
from edge.output.report.axis import ChartAxis
from edge.output.report.exports import csv_table
from edge.output.report.illustration import close_up, surroundings
from edge.output.report.repair_jobs import RepairJob, repair_jobs
from edge.output.report.wording import filmed, in_the_recording, map_link, origin, size_text, urgency
from edge.output.web.pages import render
from edge.survey.reader import Survey
from edge.survey.severity import SEVERITIES
from engines.base import usable_cores

# So many of the most urgent jobs get a close-up and surroundings this large. The file then suits a browser.
_SIDES = ((100, 768, 960), (500, 256, 480), (2000, 128, 240), (float("inf"), 96, 0))
_MOST_PLACES = 8
_OF_THE_WORST = (
    *("severity", "code", "confidence", "length_mm", "width_mm", "length_m", "latitude", "longitude"),
    *("line", "track", "rail", "camera", "task", "survey"),
)


class WorkItem(NamedTuple):
    """This is one job as the work list gives it. Its size, place on the map and picture are its worst finding's."""

    job: int
    severity: str
    label: str
    code: str
    line: str
    track: str
    rail: str
    camera: str
    task: str
    start: str
    end: str
    from_m: Optional[float]
    to_m: Optional[float]
    length_mm: Optional[float]
    width_mm: Optional[float]
    length_m: Optional[float]
    confidence: float
    latitude: Optional[float]
    longitude: Optional[float]
    map: Optional[str]
    findings: str
    review: str
    note: str
    recording: str
    picture: Optional[str]
    survey: str
    work_done: str = ""  # these three are for the gang to fill in
    done_by: str = ""
    done_on: str = ""


_COLUMNS = [{"label": "class", "start": "from", "end": "to"}.get(name, name) for name in WorkItem._fields]


class WorkList:
    """A work list numbers a survey's jobs along the line, and lists the most urgent first."""

    def __init__(self, survey: Survey, reach_m: float) -> None:
        self._survey, self._reach_m, self._axis = survey, reach_m, ChartAxis(survey)
        numbered = sorted(enumerate(repair_jobs(survey, reach_m), 1), key=lambda each: urgency(each[1].worst))
        self._jobs = [job for _, job in numbered]
        self.items = [self._item(number, job) for number, job in numbered]

    def _item(self, number: int, job: RepairJob) -> WorkItem:
        worst, reviews = job.worst, collections.Counter(each.review for each in job.findings)
        from_m, to_m = (None if end.chainage is None else round(end.chainage, 2) for end in (job.start, job.end))
        return WorkItem(
            job=number,
            label=worst.final_label,
            start=self._axis.describe(job.start).text,
            end=self._axis.describe(job.end).text,
            from_m=from_m,
            to_m=to_m,
            map=map_link(worst.latitude, worst.longitude),
            findings=" ".join(str(each.id) for each in sorted(job.findings, key=urgency)),
            review=", ".join(f"{count} {verdict}" for verdict, count in sorted(reviews.items())),
            note="; ".join(each.note for each in job.findings if each.note),
            recording=in_the_recording(worst),
            picture=worst.whole_frame or worst.picture,
            **{name: getattr(worst, name) for name in _OF_THE_WORST},
        )

    def csv(self) -> bytes:
        return csv_table(_COLUMNS, self.items)

    def page(self) -> bytes:
        with ThreadPoolExecutor(usable_cores()) as pool:
            entries = list(pool.map(self._entry, range(len(self.items))))
        counts = collections.Counter(item.severity for item in self.items)
        return render(
            "work-list.html",
            survey=self._survey,
            summary=self._survey.summary(),
            axis=self._axis,
            filmed=filmed(self._survey),
            entries=entries,
            severities=[(name, counts[name]) for name in reversed(SEVERITIES) if counts[name]],
            reach_m=self._reach_m,
            csv=base64.b64encode(self.csv()).decode(),
            data={},
        ).encode()

    def _where_and_size(self, finding: Finding) -> str:
        place = self._axis.describe(self._survey.marks[finding.uid].best).text
        return ", ".join(filter(None, (f"no. {finding.id} at {place}", size_text(finding.length_mm, finding.width_mm))))

    def _entry(self, rank: int) -> Dict[str, Any]:
        item, worst = self.items[rank], self._jobs[rank].worst
        findings = self._jobs[rank].findings
        urgent = {each.uid for each in sorted(findings, key=urgency)[:_MOST_PLACES]}
        _, side, frame_side = next(sides for sides in _SIDES if rank < sides[0])
        return {
            "item": item,
            "places": [self._where_and_size(each) for each in findings if each.uid in urgent],
            "origin": origin(self._survey, item.camera, item.task),
            "size": size_text(item.length_mm, item.width_mm),
            "close_up": close_up(self._survey, worst, side),
            "surroundings": surroundings(self._survey, worst, frame_side),
        }
