"""This module reads a centreline file of any kind, which is known by what it holds."""

import io
import logging
import os
import re
import zipfile
import zlib
from typing import Callable, Iterator, List, Optional, Tuple

from edge.core.chainage import readings
from edge.core.fix import PositionError
from edge.core.text import MAX_TABLE_BYTES, Row, read_bytes, read_table, read_text
from edge.input import formats
from edge.input.centreline import gis
from edge.input.centreline.geometry import LineFile, Vertex
from engines.errors import brief

log = logging.getLogger(__name__)

_COLUMNS = {
    "latitude": ("latitude", "lat", "latitudedeg", "latdeg", "y", "pointy", "ycoord"),
    "longitude": ("longitude", "lon", "long", "lng", "longitudedeg", "londeg", "x", "pointx", "xcoord"),
}
# Pairs of columns that make one chainage.
_PAIRS = (
    ("miles?|mileage", "yards|yds?", "{}m {}y"),
    ("miles?|mileage", "chains|ch", "{}m {}ch"),
    ("miles?|mile ?post|mp", "feet|ft", "{}mi {}ft"),
)
_EXPORT_IT = "Export the line as GeoJSON, KML or CSV"
_REMEDIES = {
    formats.SPREADSHEET: "Save it as CSV",
    formats.GZIP: "Unpack it",
    formats.UTF_16: "Save it as UTF-8; in a spreadsheet, as `CSV UTF-8`",
}


def read_line_file(path: str) -> LineFile:
    stem, ending = os.path.splitext(path)
    is_a_part = ending.lower() in (".dbf", ".shx", ".prj")
    real_format = formats.format_at(path)
    if real_format == formats.SHAPEFILE or is_a_part:
        return _shapefile(lambda wanted: _beside(stem, wanted, path if wanted == ".shp" and not is_a_part else ""))
    if real_format == formats.ZIP:
        return _from_zip(read_bytes(path, MAX_TABLE_BYTES))
    if real_format == formats.KML:
        return _from_kml(read_bytes(path, MAX_TABLE_BYTES))
    if real_format:
        raise PositionError(f"it is {real_format}. {_REMEDIES.get(str(real_format), _EXPORT_IT)}")
    text = read_text(path)
    if not text.strip():
        raise PositionError(f"it is empty. {_EXPORT_IT}")
    if "<gpx" in text[:2000]:
        return gis.read_gpx_line(text)
    if "<osm" in text[:2000]:
        return gis.read_xml(text)
    if text.lstrip().startswith("{") or '"coordinates":' in text:
        return gis.read_json(text)
    if text.lstrip().startswith("<"):
        raise PositionError(f"it is XML of a kind that is not read, such as LandXML or GML. {_EXPORT_IT}")
    return LineFile([_from_table(path, text)], [])


def _from_kml(content: bytes) -> LineFile:
    """Coordinates and chainages are ASCII, so the encoding of its names does not matter."""
    return gis.read_xml(content.decode("utf-8-sig", "replace"))


def _shapefile(part: Callable[[str], Optional[bytes]]) -> LineFile:
    from edge.input.centreline.shapefiles import read_shapefile

    return read_shapefile(part)


def _beside(stem: str, ending: str, known: str) -> Optional[bytes]:
    path = next(filter(os.path.isfile, (known, stem + ending, stem + ending.upper())), None)
    return read_bytes(path, MAX_TABLE_BYTES) if path else None


def _from_zip(content: bytes) -> LineFile:
    """Reads every KML and shapefile in a KMZ or zip. Posts may be in another of them than the line."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {
                each.filename.lower(): each
                for each in archive.infolist()
                if re.search(r"(^|/)(?!\._)[^/]*\.(kml|shp|dbf|prj)$", each.filename.lower())
            }
            if sum(each.file_size for each in members.values()) > MAX_TABLE_BYTES:
                raise PositionError(f"unpacked, it is past the limit of {MAX_TABLE_BYTES / 1e6:g} MB. Split it")
            parts = {name: archive.open(each).read(each.file_size) for name, each in members.items()}
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise PositionError(f"it is a KMZ or zip that cannot be unpacked ({brief(error)}). Export it again") from error

    def layers() -> Iterator[LineFile]:
        for name, part in parts.items():
            if name.endswith(".kml"):
                yield _from_kml(part)
            elif name.endswith(".shp"):
                yield _shapefile({other[-4:]: each for other, each in parts.items() if other[:-4] == name[:-4]}.get)

    found = list(layers())
    if not found:
        raise PositionError("it is a zip archive with no KML or shapefile in it. Unpack it, and give the line's file")
    return LineFile([line for each in found for line in each.lines], [post for each in found for post in each.posts])


def _from_table(path: str, text: str) -> List[Vertex]:
    rows = list(read_table(path, text, _COLUMNS, tuple(_COLUMNS), keep_others=True))
    if not rows:
        return []
    chainage_of = _chainage_reader(rows[0])
    vertices = [Vertex(row.number("latitude"), row.number("longitude"), *chainage_of(row)) for row in rows]
    for row, vertex in zip(rows, vertices):
        if vertex.chainage and not readings(vertex.chainage):
            raise row.error(f"`{vertex.chainage}` is not a chainage. Write it like 12+345, 12m 345y or Sta 100+50")
    return vertices


def _plain(cell: str) -> str:
    """A spreadsheet may write 1320 yards as 1,320, and 12 miles as 12.0."""
    is_grouped = re.fullmatch(r"[1-5][,.\s]\d{3}", cell) and not cell.endswith(".000")
    return re.sub(r"\D", "", cell) if is_grouped else re.sub(r"[.,]0+$", "", cell) or "0"


def _chainage_reader(first: Row) -> Callable[[Row], Tuple[str, str]]:
    """Returns a function that gives a row's chainage, and the heading that it stands under."""
    others = [heading for heading in first.cells if heading not in _COLUMNS]
    for large, small, template in _PAIRS:
        pair = [each for words in (large, small) for each in others if re.fullmatch(words, each, re.IGNORECASE)]
        if len(pair) == 2:
            return lambda row: (row.cells[pair[0]] and template.format(*(_plain(row.cells[each]) for each in pair)), "")
    found = [each for each in others if gis.CHAINAGE_HEADING.fullmatch(re.sub(r"\s*[(\[].*", "", each))]
    found = [each for each in found if each.lower().startswith("chainage")] or found
    if len(found) > 1:
        raise PositionError(f"it has two columns for the chainage, {found[0]} and {found[1]}. Keep one")
    if others and not found:
        log.warning("%s has no column `chainage`. These are not read: %s.", first.path, ", ".join(others))
    return (lambda row: (row.cells[found[0]], found[0])) if found else (lambda row: ("", ""))
