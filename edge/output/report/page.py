"""This module renders a survey as one HTML file."""

import bisect
import collections
import functools
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, Iterator, List, Optional

from edge.core.records import Finding
from edge.core.tiling import REGION_NAMES
from edge.output.report.axis import ChartAxis
from edge.output.report.compare import Comparison
from edge.output.report.illustration import Illustration, close_up, heat_map, surroundings
from edge.output.report.notes import notes_beside_findings
from edge.output.report.wording import filmed, in_the_recording, map_link, origin, size_text, urgency
from edge.output.web.pages import render
from edge.survey.reader import Survey
from edge.survey.route import frame_key
from edge.survey.severity import SEVERITIES
from engines.base import usable_cores

# So many of the most urgent findings get a close-up, a heat map and a frame this large. The file then suits a browser.
_SIDES = ((50, 768, 768, 1280), (300, 384, 384, 640), (2000, 192, 192, 0), (float("inf"), 96, 0, 0))
_TRAIL_POINTS = 5000
_SHOWN = ("id", "severity", "code", "confidence", "rail", "chainage", "review", "note", "camera", "task")


def report_page(survey: Survey, comparison: Optional[Comparison]) -> bytes:
    axis, summary = ChartAxis(survey), survey.summary()
    changes = {row.id: row for row in comparison.rows} if comparison else {}

    def entry(rank: int, finding: Finding) -> Dict[str, Any]:
        _, side, heat_side, frame_side = next(sides for sides in _SIDES if rank < sides[0])
        frame, change = survey.marks[finding.uid].best, changes.get(finding.id)
        return {
            **{key: getattr(finding, key) for key in _SHOWN},
            "class": finding.final_label,
            "called": finding.label,
            "change": change and change.change,
            "change_note": change and change.explanation,
            "at": round(axis.at(frame), 2) if axis.can_draw(frame) else None,
            "place": axis.describe(frame)._asdict(),
            "position": _position(finding.latitude, finding.longitude),
            "where": in_the_recording(finding),
            "origin": origin(survey, finding.camera, finding.task),
            "size": size_text(finding.length_mm, finding.width_mm),
            "picture": _as_json(close_up(survey, finding, side)),
            "heat_map": _as_json(heat_map(survey, finding, heat_side)),
            "frame": _as_json(surroundings(survey, finding, frame_side)),
        }

    with ThreadPoolExecutor(usable_cores()) as pool:
        findings = list(pool.map(entry, itertools.count(), sorted(survey.findings, key=urgency)))
    counts = collections.Counter(each.severity for each in survey.unrejected)
    return render(
        "report.html",
        survey=survey,
        summary=summary,
        axis=axis,
        coverage=survey.coverage,
        has_video=any(frame.time_s is not None for frame in survey.trail),
        severities=[(name, counts[name]) for name in reversed(SEVERITIES)],
        filmed=filmed(survey),
        origin=functools.partial(origin, survey),
        region_names=REGION_NAMES,
        notes=notes_beside_findings(survey),
        comparison=comparison and comparison.summary(),
        data={
            "findings": findings,
            "stretches": list(_stretches(survey, axis)),
            "trail": _trail(axis),
            "unit": axis.unit,
            "chainage_form": axis.form._asdict(),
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


def _stretches(survey: Survey, axis: ChartAxis) -> Iterator[Dict[str, Any]]:
    keys = [frame_key(frame) for frame in axis.located]
    for row in survey.stretches:
        mark = survey.marks[row.id]
        # An end with no position, as in a tunnel, is drawn from the nearest frame that has one.
        first = max(0, bisect.bisect(keys, frame_key(mark.first)) - (mark.first.point is None))
        last = bisect.bisect(keys, frame_key(mark.last)) + (mark.last.point is None)
        between = [frame for frame in axis.located[first:last] if mark.first.source <= frame.source <= mark.last.source]
        is_drawn = row.task == survey.tasks[0].task  # as in the totals
        ends = axis.describe(mark.first).text, axis.describe(mark.last).text
        yield {
            **{key: getattr(row, key) for key in ("kind", "reason", "rail", "length_m")},
            "span": axis.span(mark, row.length_m) if is_drawn and axis.can_draw(mark.first) else None,
            "way": [frame.point for frame in (mark.first, *between, mark.last) if is_drawn and frame.point],
            "origin": origin(survey, row.camera, row.task),
            "place": ends[0] if ends[0] == ends[1] else " to ".join(ends),
            "ends": [_position(row.latitude, row.longitude), _position(row.end_latitude, row.end_longitude)],
            "seconds": (row.end_time_s or 0) - (row.time_s or 0) if mark.first.source == mark.last.source else None,
            "where": in_the_recording(row),
        }


def _position(latitude: Optional[float], longitude: Optional[float]) -> Optional[Dict[str, Any]]:
    link = map_link(latitude, longitude)
    return {"point": [latitude, longitude], "map": link} if link else None


def _as_json(illustration: Optional[Illustration]) -> Optional[Dict[str, Any]]:
    return illustration._asdict() if illustration else None
