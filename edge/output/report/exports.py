"""This module writes CSV, GeoJSON and KML. An unknown position stays empty, and users' text stays text."""

import csv
import io
import json
import re
from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple
from xml.etree import ElementTree

from edge.core.records import FINDING_COLUMNS, Finding, Stretch
from edge.output.report.notes import notes_beside_findings
from edge.output.report.source_names import short_names
from edge.survey.reader import Survey
from edge.survey.sources import source_paths

# In much of Europe, a spreadsheet starts a new cell at each semicolon.
_FORMULA = re.compile(r"""(^|[;\n])(?=[\s"]*[=+\-@]|[\t\r])""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# KML's order is opacity, blue, green, red.
_COLOURS = {
    **{"critical": "ff800080", "high": "ff0000ff", "medium": "ff0080ff", "low": "ff00ffff", "none": "ffc0c0c0"},
    **{"not inspected": "ff000000", "uncertain": "ffff8000", "partly inspected": "ff5ac9b5", "note": "ffffffff"},
}


def findings_csv(survey: Survey) -> bytes:
    return csv_table(FINDING_COLUMNS, _findings(survey))


def coverage_csv(survey: Survey) -> bytes:
    return csv_table(Stretch._fields, _stretches(survey))


def _findings(survey: Survey) -> List[Finding]:
    names = short_names(source_paths(survey.folder))
    return [
        each._replace(source=names.get(each.source, ""), continues_in=names.get(each.continues_in or ""))
        for each in survey.findings
    ]


def _stretches(survey: Survey) -> List[Stretch]:
    names = short_names(source_paths(survey.folder))
    return [each._replace(source=names.get(each.source or "")) for each in survey.stretches]


def csv_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row)
    # Excel needs the byte-order mark to read anything but ASCII; other readers are better off without it.
    return text.getvalue().encode("utf-8-sig" if re.search(r"[^\x00-\x7f]", text.getvalue()) else "ascii")


def _shapes(survey: Survey) -> Iterator[Tuple[Dict[str, Any], Optional[str], List[List[Any]]]]:
    """Yields findings and other notes as points and stretches as lines, longitude first."""
    for finding in _findings(survey):
        shape = None if finding.latitude is None else "Point"
        yield {**finding.to_json(), "kind": "finding"}, shape, [[finding.longitude, finding.latitude]]
    for row in _stretches(survey):
        ends = [
            end for end in ([row.longitude, row.latitude], [row.end_longitude, row.end_latitude]) if None not in end
        ]
        yield row._asdict(), "LineString" if ends else None, ends[:1] + ends[-1:]
    for note in notes_beside_findings(survey):
        shape = None if note.latitude is None else "Point"
        yield {**note._asdict(), "kind": "note"}, shape, [[note.longitude, note.latitude]]


def geojson(survey: Survey) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": shape and {"type": shape, "coordinates": points[0] if shape == "Point" else points},
            "properties": row,
        }
        for row, shape, points in _shapes(survey)
    ]
    return json.dumps(
        {"type": "FeatureCollection", "coverage": survey.coverage.to_json(), "features": features}
    ).encode()


def kml(survey: Survey) -> bytes:
    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document")
    _add(document, "name", f"{survey.name} ({survey.state})")
    for name, colour in _COLOURS.items():
        style = _add(document, "Style", id=name.replace(" ", "-"))
        _add(_add(style, "IconStyle"), "color", colour)
        line = _add(style, "LineStyle")
        _add(line, "color", colour)
        _add(line, "width", 6)
    _add_data(document, {name: value for name, value in survey.coverage._asdict().items() if name != "rails"})
    folders: Dict[str, ElementTree.Element] = {}
    for row, shape, points in _shapes(survey):
        if row["kind"] not in folders:
            folders[row["kind"]] = _add(document, "Folder")
            _add(folders[row["kind"]], "name", row["kind"])
        # No description: viewers render that as HTML.
        mark = _add(folders[row["kind"]], "Placemark")
        what = row["note"] if row["kind"] == "note" else row.get("reviewed_class") or row.get("class") or row["reason"]
        _add(mark, "name", f"{row['id']} {what}")
        _add(mark, "styleUrl", "#" + (row.get("severity") or row["kind"]).replace(" ", "-"))
        _add_data(mark, row)
        if shape:
            _add(_add(mark, shape), "coordinates", " ".join("{:.8f},{:.8f}".format(*point) for point in points))
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode").encode()


def _add_data(parent: ElementTree.Element, values: Dict[str, Any]) -> None:
    data = _add(parent, "ExtendedData")
    for name, value in values.items():
        if value not in (None, ""):
            _add(_add(data, "Data", name=name), "value", value)


def _add(parent: ElementTree.Element, tag: str, text: Any = None, **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, attributes)
    element.text = None if text is None else _NOT_IN_XML.sub("\ufffd", str(text))
    return element
