"""This module brings coordinates from a national grid to latitude and longitude."""

import importlib.util
import re
from typing import List

from edge.core.fix import PositionError
from edge.input.centreline.geometry import LineFile, Vertex
from engines.errors import brief

AS_WGS_84 = "Export it in WGS 84 (EPSG:4326)"
# These datums are within two metres of WGS 84, so they need no pyproj.
_PLAIN_DEGREES = re.compile(r'\s*GEOGC(S|RS)\["[^"]*(WGS.?(19)?84|ETRS.?(19)?89|North_American_1983|NAD.?83|GDA)')


def in_degrees(found: LineFile, system: str) -> LineFile:
    """Takes northings for latitudes and eastings for longitudes. `system` is an EPSG code or a .prj's text."""
    if _PLAIN_DEGREES.match(system):
        return found
    if not importlib.util.find_spec("pyproj"):
        raise PositionError(f"it is in a grid or datum that this installation cannot convert. {AS_WGS_84}")
    import pyproj

    def converted(vertices: List[Vertex]) -> List[Vertex]:
        east, north = transformer.transform([each.longitude for each in vertices], [each.latitude for each in vertices])
        return [each._replace(latitude=y, longitude=x) for each, x, y in zip(vertices, east, north)]

    try:
        transformer = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
        return LineFile([converted(line) for line in found.lines], converted(found.posts))
    except (pyproj.exceptions.ProjError, ValueError) as error:
        raise PositionError(f"its coordinate system is not known ({brief(error)[:100]}). {AS_WGS_84}") from error
