"""A survey as one HTML file."""

import bisect
import collections
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional

from edge.core.encode import data_url
from edge.output.report.compare import Comparison
from edge.output.web.pages import render
from edge.survey.pictures import stored_preview
from edge.survey.reader import Survey
from edge.survey.route import Route, key_of, point_of
from edge.survey.rows import NOT_INSPECTED, Row, standing_class
from edge.survey.severity import SEVERITIES
from engines.base import usable_cores

# Up to so many findings, a picture is this large. The file then stays small enough for a browser.
_SIDES = ((300, 384), (2000, 192), (float("inf"), 96))
_QUALITY = 70
_TRAIL_POINTS = 5000
_SHOWN = ("id", "severity", "code", "confidence", "rail", "chainage", "latitude", "longitude", "review", "note")


def report_page(survey: Survey, comparison: Optional[Comparison]) -> bytes:
    route = Route(survey)
    changes = {row["id"]: row["change"] for row in comparison.rows} if comparison else {}
    side = next(side for most, side in _SIDES if len(survey.findings) <= most)

    def entry(finding: Row) -> Row:
        return {
            **{key: finding[key] for key in _SHOWN},
            **{"class": standing_class(finding), "called": finding["class"], "change": changes.get(finding["id"])},
            **{"at": round(route.at(survey.marks[finding["uid"]].best), 2), "where": _where(finding)},
            **{key: _preview(survey, finding[key], side) for key in ("picture", "heat_map")},
        }

    with ThreadPoolExecutor(usable_cores()) as pool:
        findings = list(pool.map(entry, survey.findings))
    stretches = _stretches(survey, route)
    counts = collections.Counter(each["severity"] for each in survey.standing)
    times = sorted(place.utc for place in survey.trail if place.utc is not None)
    return render(
        "report.html",
        survey=survey,
        summary=survey.summary(),
        route=route,
        coverage=route.coverage(),
        unmeasured=sum(each["kind"] == NOT_INSPECTED and each["from"] == each["to"] for each in stretches),
        severities=[(name, counts[name]) for name in reversed(SEVERITIES)],
        start=times[0] if times else None,
        comparison=comparison and comparison.summary(),
        data={
            **{"findings": findings, "stretches": stretches, "trail": _trail(route)},
            **{"unit": route.unit, "extent": route.extent, "filmed": route.filmed},
        },
    ).encode()


def _trail(route: Route) -> List[Any]:
    """Thinned, and broken between recordings and wherever the position was lost."""
    points: List[Any] = []
    step = 1 + len(route.located) // _TRAIL_POINTS
    for (_, is_located), part in itertools.groupby(route.trail, lambda p: (p.source, p.latitude is not None)):
        places = list(part)
        points += [*map(point_of, places[:-1:step] + places[-1:]), (None, None)] if is_located else []
    return points


def _where(row: Row) -> str:
    name = os.path.basename(row["source"] or "")
    return name if row["time_s"] is None else "{}, {:.0f}:{:04.1f}".format(name, *divmod(round(row["time_s"], 1), 60))


def _stretches(survey: Survey, route: Route) -> List[Dict[str, Any]]:
    keys = [key_of(place) for place in route.located]
    stretches = []
    for row in survey.stretches:
        mark, (start, end) = survey.marks[row["id"]], route.span(row)
        # An end with no position, as in a tunnel, is drawn from the nearest place that has one.
        first = max(0, bisect.bisect(keys, key_of(mark.first)) - (mark.first.latitude is None))
        last = bisect.bisect(keys, key_of(mark.last)) + (mark.last.latitude is None)
        between = [
            place for place in route.located[first:last] if mark.first.source <= place.source <= mark.last.source
        ]
        way = [point_of(place) for place in (mark.first, *between, mark.last) if place.latitude is not None]
        shown = {key: row[key] for key in ("kind", "reason", "rail")}
        stretches.append({**shown, "from": start, "to": end, "way": way, "where": _where(row)})
    between_recordings = {"kind": NOT_INSPECTED, "reason": "between recordings", "rail": "", "way": [], "where": ""}
    return stretches + [{**between_recordings, "from": start, "to": end} for start, end in route.between_recordings()]


def _preview(survey: Survey, name: Optional[str], side: int) -> Optional[str]:
    content = name and stored_preview(survey.folder / name, side, _QUALITY)
    return data_url(content) if content else None
