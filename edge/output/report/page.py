"""This module renders a survey as one HTML file."""

import bisect
import collections
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, Iterator, List, Optional, Union

from edge.core.encode import data_url
from edge.core.records import Finding, Stretch
from edge.output.report.axis import ChartAxis
from edge.output.report.compare import Comparison
from edge.output.web.pages import render
from edge.survey.pictures import stored_preview
from edge.survey.reader import Survey
from edge.survey.route import frame_key
from edge.survey.severity import SEVERITIES
from engines.base import usable_cores

# Up to so many findings, a picture is this large. The file then stays small enough for a browser.
_SIDES = ((300, 384), (2000, 192), (float("inf"), 96))
_QUALITY = 70
_TRAIL_POINTS = 5000
_SHOWN = ("id", "severity", "code", "confidence", "rail", "chainage", "latitude", "longitude", "review", "note")


def report_page(survey: Survey, comparison: Optional[Comparison]) -> bytes:
    axis, summary = ChartAxis(survey), survey.summary()
    changes = {row.id: row for row in comparison.rows} if comparison else {}
    side = next(side for most, side in _SIDES if len(survey.findings) <= most)

    def entry(finding: Finding) -> Dict[str, Any]:
        frame, change = survey.marks[finding.uid].best, changes.get(finding.id)
        return {
            **{key: getattr(finding, key) for key in _SHOWN},
            "class": finding.final_label,
            "called": finding.label,
            "change": change and change.change,
            "change_note": change and change.explanation,
            "at": round(axis.at(frame), 2) if axis.can_draw(frame) else None,
            "place": axis.describe(frame)._asdict(),
            "where": _in_the_recording(finding),
            "picture": _preview(survey, finding.picture, side),
            "heat_map": _preview(survey, finding.heat_map, side),
        }

    with ThreadPoolExecutor(usable_cores()) as pool:
        findings = list(pool.map(entry, survey.findings))
    counts = collections.Counter(each.severity for each in survey.unrejected)
    return render(
        "report.html",
        survey=survey,
        summary=summary,
        axis=axis,
        coverage=survey.coverage,
        has_video=any(frame.time_s is not None for frame in survey.trail),
        severities=[(name, counts[name]) for name in reversed(SEVERITIES)],
        start=min((frame.utc for frame in survey.trail if frame.utc is not None), default=None),
        comparison=comparison and comparison.summary(),
        data={
            "findings": findings,
            "stretches": list(_stretches(survey, axis)),
            "trail": _trail(axis),
            "unit": axis.unit,
            "chainage": {"unit": axis.form.unit, "metres": axis.form.large_m},
            "passages": axis.passages,
        },
    ).encode()


def _trail(axis: ChartAxis) -> List[Any]:
    """Returns the camera's way, thinned, and broken between recordings and wherever the position was lost."""
    points: List[Any] = []
    step = 1 + len(axis.located) // _TRAIL_POINTS
    for (_, is_located), part in itertools.groupby(axis.trail, lambda frame: (frame.source, bool(frame.point))):
        way = [frame.point for frame in part]
        points += [*way[:-1:step], way[-1], (None, None)] if is_located else []
    return points


def _in_the_recording(row: Union[Finding, Stretch]) -> str:
    name = os.path.basename(row.source or "")
    return name if row.time_s is None else "{}, {:.0f}:{:04.1f}".format(name, *divmod(round(row.time_s, 1), 60))


def _stretches(survey: Survey, axis: ChartAxis) -> Iterator[Dict[str, Any]]:
    keys = [frame_key(frame) for frame in axis.located]
    for row in survey.stretches:
        mark = survey.marks[row.id]
        # An end with no position, as in a tunnel, is drawn from the nearest frame that has one.
        first = max(0, bisect.bisect(keys, frame_key(mark.first)) - (mark.first.point is None))
        last = bisect.bisect(keys, frame_key(mark.last)) + (mark.last.point is None)
        between = [frame for frame in axis.located[first:last] if mark.first.source <= frame.source <= mark.last.source]
        ends = axis.describe(mark.first).text, axis.describe(mark.last).text
        yield {
            **{key: getattr(row, key) for key in ("kind", "reason", "rail", "length_m")},
            "span": axis.span(mark, row.length_m) if axis.can_draw(mark.first) else None,
            "way": [frame.point for frame in (mark.first, *between, mark.last) if frame.point],
            "place": ends[0] if ends[0] == ends[1] else " to ".join(ends),
            "where": _in_the_recording(row),
        }


def _preview(survey: Survey, name: Optional[str], side: int) -> Optional[str]:
    content = name and stored_preview(survey.folder / name, side, _QUALITY)
    return data_url(content) if content else None
