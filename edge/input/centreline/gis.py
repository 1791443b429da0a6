"""This module reads lines and posts from GeoJSON, OpenStreetMap's exports, KML and GPX."""

import json
import re
from typing import Any, Dict, Iterator, List, Mapping, Optional, Sequence
from xml.etree import ElementTree

from edge.core.chainage import names_a_unit, readings
from edge.core.fix import PositionError
from edge.input.centreline.geometry import LineFile, Vertex
from edge.input.centreline.projection import in_degrees
from engines.errors import brief

CHAINAGE_HEADING = re.compile(
    r"(railway:position(:exact)?|(chainage|kilomet[a-z]*|km|miles?)([ _]?(post|marker|value|val))?|kp|pk|post"
    r"|station(ing)?|sta|measure|m|mp|mileage|yards|chains|feet)"
    r"([ _(\[]*(m|km|mi|miles|ft|feet|yd|yds|yards|ch|chains)[)\]]?)?",
    re.IGNORECASE,
)
NAME = "name"  # the heading of a post that is known only by its name, and so may be any other point
_TRACKS = ("rail", "light_rail", "narrow_gauge", "tram", "subway", "preserved", "disused", "funicular", "miniature")
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError, RecursionError)


def post_at(latitude: float, longitude: float, attributes: Mapping[str, Any]) -> List[Vertex]:
    """Returns the point as a post if an attribute gives its chainage, or might under another heading."""
    texts = {key: str(value).strip() for key, value in attributes.items() if value is not None}
    keys = sorted(
        filter(CHAINAGE_HEADING.fullmatch, texts), key=lambda key: ("exact" not in key, "chainage" not in key.lower())
    )
    for key in keys:
        if key.startswith("railway:position"):  # in kilometres, unless it starts with mi:
            text = texts[key].split(";")[0]
            return (
                [Vertex(latitude, longitude, text if names_a_unit(text) else f"{text} km", key)]
                if readings(text)
                else []
            )
        if readings(texts[key]):
            return [Vertex(latitude, longitude, texts[key], key)]
    name = next((text for key, text in texts.items() if key.lower() in (NAME, "label", "ref") and readings(text)), "")
    if name:
        return [Vertex(latitude, longitude, name, NAME)]
    return [Vertex(latitude, longitude, "", key) for key, text in texts.items() if re.search(r"\d", text)]


def read_json(text: str) -> LineFile:
    found = LineFile([], [])
    try:
        data = json.loads(text)
        if "elements" in data:
            return _from_osm(data["elements"])
        if "spatialReference" in data:
            raise PositionError(
                "it is Esri's JSON, and no GeoJSON. Export it as GeoJSON, or ask its server for f=geojson"
            )
        for feature in data.get("features", [data]):
            attributes = feature.get("properties") or {}
            _add_geometry(found, feature.get("geometry", feature) or {}, {**attributes, **attributes.get("tags", {})})
        system = (data.get("crs") or {}).get("properties", {}).get("name", "")
    except _MALFORMED as error:
        raise PositionError(f"it is not valid GeoJSON ({brief(error)}). Export it again") from error
    return found if re.search("^$|CRS84|[:/]4326$", str(system)) else in_degrees(found, str(system))


def _add_geometry(found: LineFile, geometry: Dict[str, Any], attributes: Mapping[str, Any]) -> None:
    kind = geometry.get("type")
    if kind == "GeometryCollection":
        for part in geometry["geometries"]:
            _add_geometry(found, part, attributes)
    elif kind in ("LineString", "MultiLineString") and not _is_other_osm_feature(attributes):
        for line in [geometry["coordinates"]] if kind == "LineString" else geometry["coordinates"]:
            measures = [point[3] if len(point) > 3 else None for point in line]
            found.lines.append(measured([(point[1], point[0]) for point in line], measures))
    elif kind in ("Point", "MultiPoint"):
        longitude, latitude = (geometry["coordinates"] if kind == "Point" else geometry["coordinates"][0])[:2]
        found.posts.extend(post_at(float(latitude), float(longitude), attributes))


def measured(points: Sequence[Sequence[float]], measures: Sequence[Optional[float]]) -> List[Vertex]:
    """Returns a line whose M values are posts. A program that has none writes the same one everywhere."""
    texts = [f"{each:f}" if each is not None and abs(each) < 1e9 else "" for each in measures]
    texts = texts if len(set(texts)) > 1 else [""] * len(points)
    return [Vertex(float(north), float(east), text, "measure") for (north, east), text in zip(points, texts)]


def _is_other_osm_feature(tags: Mapping[str, Any]) -> bool:
    """An export of an area holds platforms, roads and sidings too."""
    is_from_osm = "@id" in tags or "osm_id" in tags
    return is_from_osm and "railway" in tags and tags["railway"] not in _TRACKS


def _from_osm(elements: List[Dict[str, Any]]) -> LineFile:
    nodes = {each["id"]: each for each in elements if each["type"] == "node"}
    ways = [each for each in elements if each["type"] == "way"]
    found = LineFile([], [])
    for way in [each for each in ways if each.get("tags", {}).get("railway") in _TRACKS] or ways:
        points = way.get("geometry") or [nodes[reference] for reference in way["nodes"]]
        found.lines.append([Vertex(float(point["lat"]), float(point["lon"])) for point in points])
    for node in nodes.values():
        tags = {key: value for key, value in node.get("tags", {}).items() if key.startswith("railway:position")}
        found.posts.extend(post_at(float(node["lat"]), float(node["lon"]), tags))
    return found


def read_xml(text: str) -> LineFile:
    """Reads KML or OpenStreetMap's XML."""
    if "<!ENTITY" in text:
        raise PositionError("it defines XML entities, which are not read. Export it again")
    if "xmlns:xsi" not in text:  # ArcGIS leaves this prefix undeclared
        text = text.replace(" xsi:schemaLocation", " schemaLocation")
    try:
        root = ElementTree.fromstring(text.lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return _from_osm(list(_osm_elements(root))) if root.tag == "osm" else _from_kml(root)
    except (ElementTree.ParseError, LookupError, *_MALFORMED) as error:
        raise PositionError(f"it is not whole KML or OpenStreetMap XML ({brief(error)}). Export it again") from error


def _osm_elements(root: ElementTree.Element) -> Iterator[Dict[str, Any]]:
    for element in root:
        tags = {tag.get("k", ""): tag.get("v") for tag in element.findall("tag")}
        references = element.findall("nd")
        geometry = [each.attrib for each in references if "lat" in each.attrib]
        nodes = [each.get("ref") for each in references]
        yield {**element.attrib, "type": element.tag, "tags": tags, "nodes": nodes, "geometry": geometry}


def _from_kml(root: ElementTree.Element) -> LineFile:
    found = LineFile([], [])
    for placemark in root.iter("Placemark"):
        found.lines.extend(_kml_points(line.findtext("coordinates", "")) for line in placemark.iter("LineString"))
        for track in placemark.iter("Track"):
            found.lines.append(
                _kml_points(" ".join(",".join((each.text or "").split()) for each in track.iter("coord")))
            )
        attributes = {each.get(NAME, ""): each.findtext("value") for each in placemark.iter("Data")}
        attributes.update({each.get(NAME, ""): each.text for each in placemark.iter("SimpleData")})
        attributes.setdefault(NAME, placemark.findtext(NAME))
        for point in placemark.iter("Point"):
            for vertex in _kml_points(point.findtext("coordinates", "")):
                found.posts.extend(post_at(vertex.latitude, vertex.longitude, attributes))
    if not found.lines and next(root.iter("NetworkLink"), None) is not None:
        raise PositionError("it is KML that only links to its data. Save the line itself as KML")
    return found


def _kml_points(coordinates: str) -> List[Vertex]:
    tuples = (each.split(",") for each in re.sub(r" ?, ?", ",", " ".join(coordinates.split())).split())
    return [Vertex(float(numbers[1]), float(numbers[0])) for numbers in tuples]


def read_gpx_line(text: str) -> LineFile:
    from edge.input.position.gpx import parse_gpx

    gpx = parse_gpx(text)
    tracks = [[point for part in track.segments for point in part.points] for track in gpx.tracks]
    lines = tracks or [route.points for route in gpx.routes]
    # A receiver numbers its waypoints by itself, so only a name with a unit or a plus makes a post.
    named = (each for each in gpx.waypoints if names_a_unit(each.name or ""))
    posts = [Vertex(each.latitude, each.longitude, each.name, NAME) for each in named]
    return LineFile([[Vertex(point.latitude, point.longitude) for point in line] for line in lines], posts)
