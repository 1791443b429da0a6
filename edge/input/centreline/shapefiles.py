"""This module reads lines and posts from a shapefile, through pyshp."""

import io
import warnings
from typing import Any, Callable, Iterator, List, Optional

import shapefile

from edge.core.fix import PositionError
from edge.input.centreline.geometry import LineFile, Vertex
from edge.input.centreline.gis import measured, post_at
from edge.input.centreline.projection import in_degrees
from engines.errors import brief

_LINES = (shapefile.POLYLINE, shapefile.POLYLINEM, shapefile.POLYLINEZ)
_POINTS = (shapefile.POINT, shapefile.POINTM, shapefile.POINTZ)


def read_shapefile(part: Callable[[str], Optional[bytes]]) -> LineFile:
    """`part` returns the content of the file with an ending such as `.prj`, or None if there is none."""
    system, shapes, table = part(".prj"), part(".shp"), part(".dbf")
    if system is None:
        raise PositionError(
            "it is a shapefile without its .prj, so its coordinate system is not known. "
            "Put the .prj beside it, or export it as GeoJSON"
        )
    found = LineFile([], [])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # it only warns of a file that is cut short
            reader = shapefile.Reader(shp=io.BytesIO(shapes or b""))
            for shape, attributes in zip(reader.iterShapes(), _records(table, reader.shapeType in _POINTS)):
                if shape.shapeType in _LINES:
                    found.lines.extend(_lines(shape))
                elif shape.shapeType in _POINTS:
                    found.posts.extend(post_at(shape.points[0][1], shape.points[0][0], attributes))
    except Exception as error:  # pyshp raises whatever its parsing runs into
        raise PositionError(f"it is a shapefile that is damaged ({brief(error)}). Export it again") from error
    return in_degrees(found, system.decode("utf-8-sig", "replace"))


def _records(table: Optional[bytes], are_needed: bool) -> Iterator[dict]:
    if table and are_needed:
        reader = shapefile.Reader(dbf=io.BytesIO(table), encodingErrors="replace")
        for index in range(len(reader)):
            record = reader.record(index)
            yield {} if record is None else record.as_dict()
    while True:
        yield {}


def _lines(shape: Any) -> Iterator[List[Vertex]]:
    measures = getattr(shape, "m", None) or [None] * len(shape.points)
    vertices = measured([(point[1], point[0]) for point in shape.points], measures)
    for start, end in zip(shape.parts, [*shape.parts[1:], len(vertices)]):
        yield vertices[start:end]
