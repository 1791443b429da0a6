"""Chainage from a line of known points."""

import json
import re
from typing import Iterator, List, Optional, Tuple

import numpy as np

from edge.core.fix import PositionError, checked, metres_per_degree
from edge.core.text import Row, read_table, read_text
from engines.errors import brief

MAX_OFFSET_M = 100.0
_PAST_THE_END_M = 10.0
_NEARBY = 32
_COLUMNS = {
    "latitude": ("latitude", "lat", "latitudedeg", "latdeg"),
    "longitude": ("longitude", "lon", "long", "lng", "longitudedeg", "londeg"),
    "chainage": (
        "chainage",
        "chainagem",
        "chainagekm",
        "km",
        "m",
        "kilometre",
        "kilometer",
        "kilometrage",
        "kp",
        "post",
        "station",
    ),
}
Point = Tuple[float, float]


def parse_chainage(text: str) -> Optional[float]:
    """`12+345` or `12+345.6`, in metres."""
    match = re.fullmatch(r"(-?)(\d+)\s*\+\s*(\d+(?:[.,]\d+)?)", text.strip())
    if not match:
        return None
    return (-1 if match.group(1) else 1) * (1000 * int(match.group(2)) + float(match.group(3).replace(",", ".")))


def format_chainage(metres: float) -> str:
    kilometres, rest = divmod(abs(round(metres)), 1000)
    return f"{'-' if round(metres) < 0 else ''}{kilometres}+{rest:03d}"


class Centreline:
    """Chainage is interpolated between posts, so it follows their jumps and errors, as the railway's does."""

    def __init__(self, points: np.ndarray, chainages: np.ndarray) -> None:
        self._points, self._chainages = points, chainages
        self._last = 0

    def chainage(self, latitude: float, longitude: float) -> Optional[float]:
        first = max(0, self._last - _NEARBY)
        segment, share, offset = self._nearest(latitude, longitude, first, self._last + _NEARBY)
        if offset > _PAST_THE_END_M or abs(segment - self._last) >= _NEARBY - 2:
            segment, share, offset = self._nearest(latitude, longitude, 0, len(self._points))
        past_an_end = (segment == 0 and share < 0) or (segment == len(self._points) - 2 and share > 1)
        if offset > (_PAST_THE_END_M if past_an_end else MAX_OFFSET_M):
            return None
        self._last = segment
        start, end = self._chainages[segment : segment + 2]
        return float(start + (share if past_an_end else min(max(share, 0), 1)) * (end - start))

    def _nearest(self, latitude: float, longitude: float, first: int, last: int) -> Tuple[int, float, float]:
        degrees = (self._points[first:last] - (latitude, longitude) + 180) % 360 - 180
        points = degrees * metres_per_degree(latitude)[::-1]
        starts, steps = points[:-1], np.diff(points, axis=0)
        shares = -(starts * steps).sum(axis=1) / np.maximum((steps * steps).sum(axis=1), 1e-9)
        offsets = np.linalg.norm(starts + steps * shares.clip(0, 1)[:, None], axis=1)
        best = int(offsets.argmin())
        return first + best, float(shares[best]), float(offsets[best])


def read_centreline(path: str, start_m: float, direction: int) -> Centreline:
    """CSV, GPX or GeoJSON. Where it has no posts, chainage runs from `start_m` at its first point."""
    text = read_text(path)
    rows: List[Row] = []
    try:
        if "<gpx" in text[:2000]:
            points = list(_gpx_points(text))
        elif text.lstrip().startswith("{"):
            points = list(_geojson_points(text))
        else:
            rows = list(read_table(path, text, _COLUMNS, ("latitude", "longitude")))
            points = [(row.number("latitude"), row.number("longitude")) for row in rows]
        for point in points:
            if checked(None, *point) is None:
                raise PositionError("{:g}, {:g} is not a latitude and longitude in degrees. Convert it".format(*point))
        if len(set(points)) < 2:
            raise PositionError("it has fewer than two points. Give a line")
        array = np.array(points)
        scales = np.array([metres_per_degree(latitude)[::-1] for latitude, _ in points[1:]])
        steps = np.linalg.norm(((np.diff(array, axis=0) + 180) % 360 - 180) * scales, axis=1)
        along = np.concatenate([[0], steps.cumsum()])
        posts = [(index, row) for index, row in enumerate(rows) if row.cells.get("chainage")]
        return Centreline(array, _from_posts(along, posts, direction) if posts else start_m + direction * along)
    except PositionError as error:
        raise PositionError(f"Cannot use the centreline {path}: {error}.") from error


def _from_posts(along: np.ndarray, posts: List[Tuple[int, Row]], direction: int) -> np.ndarray:
    indexes = [index for index, _ in posts]
    at, written = along[indexes], [parse_chainage(row.cells["chainage"]) for _, row in posts]
    values = np.array([row.number("chainage") if m is None else m for m, (_, row) in zip(written, posts)])
    plain = np.array([metres is None for metres in written])
    if plain.any():
        values[plain] *= _unit(at, values, plain)
    if len(posts) > 1:
        direction = 1 if np.median(np.diff(values)) >= 0 else -1
    chainages = np.interp(along, at, values) + direction * (along - along.clip(at[0], at[-1]))
    chainages[indexes] = values  # two posts at one point are a jump
    return chainages


def _unit(at: np.ndarray, values: np.ndarray, plain: np.ndarray) -> int:
    """Whether plain numbers are metres or kilometres: the distance between the posts tells."""
    apart = np.diff(at) > 0
    for unit in (1, 1000) if apart.any() else ():
        rates = np.abs(np.diff(np.where(plain, values * unit, values)))[apart] / np.diff(at)[apart]
        if 0.8 < np.median(rates) < 1.25:
            return unit
    raise PositionError("its chainages fit the distances neither as metres nor as kilometres. Write them like 12+345")


def _gpx_points(text: str) -> Iterator[Point]:
    from edge.input.position.gpx import parse_gpx

    gpx = parse_gpx(text)
    lines = [[point for part in track.segments for point in part.points] for track in gpx.tracks]
    lines = [line for line in lines or [route.points for route in gpx.routes] if line]
    _only_one(lines)
    return ((point.latitude, point.longitude) for point in lines[0])


def _geojson_points(text: str) -> List[Point]:
    try:
        data = json.loads(text)
        lines: list = []
        for feature in data.get("features", [data]):
            geometry = feature.get("geometry", feature) or {"type": None}
            if geometry["type"] in ("LineString", "MultiLineString"):
                lines += [geometry["coordinates"]] if geometry["type"] == "LineString" else geometry["coordinates"]
        _only_one(lines)
        return [(float(point[1]), float(point[0])) for point in lines[0]]
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise PositionError(f"it is not valid GeoJSON ({brief(error)}). Export it again") from error


def _only_one(lines: list) -> None:
    if len(lines) != 1:
        raise PositionError(f"it holds {len(lines)} lines. Give a file with the one track that was inspected")
