"""This module gives the chainage of a position, from a line of known points."""

import logging
from typing import List, Optional, Tuple

import numpy as np

from edge.core.chainage import ChainageForm, names_a_unit, readings
from edge.core.fix import PositionError, checked
from edge.input.centreline.files import read_line_file
from edge.input.centreline.geometry import Vertex, degrees_of, distances_along, nearest_segment
from edge.input.centreline.gis import NAME
from edge.input.centreline.joining import joined
from edge.input.centreline.posts import read_posts
from edge.input.centreline.projection import AS_WGS_84

log = logging.getLogger(__name__)

MAX_OFFSET_M = 100.0
_PAST_THE_END_M = 10.0
_NEARBY = 32
_MOST_POSTS_BY_VERTICES = 2e8  # each separate post is compared with each vertex


class Centreline:
    """Chainage in metres is interpolated between posts, so it follows their jumps and errors, as the railway's does.

    It remembers where the last position lay, so one thread uses it. `form` is that of its posts, if it has any.
    """

    def __init__(self, path: str, points: np.ndarray, chainages: np.ndarray, form: Optional[ChainageForm]) -> None:
        self._path, self._points, self._chainages, self.form = path, points, chainages, form
        self._last = 0
        self._has_warned = False

    def chainage(self, latitude: float, longitude: float) -> Optional[float]:
        """Returns None for a position that is too far from the line, and warns of the first."""
        first = max(0, self._last - _NEARBY)
        segment, share, offset = nearest_segment(self._points[first : self._last + _NEARBY], latitude, longitude)
        segment += first
        if offset > _PAST_THE_END_M or abs(segment - self._last) >= _NEARBY - 2:
            segment, share, offset = nearest_segment(self._points, latitude, longitude)
        past_an_end = (segment == 0 and share < 0) or (segment == len(self._points) - 2 and share > 1)
        if offset > (_PAST_THE_END_M if past_an_end else MAX_OFFSET_M):
            self._warn(latitude, longitude, offset)
            return None
        self._last = segment
        start, end = self._chainages[segment : segment + 2]
        return float(start + (share if past_an_end else min(max(share, 0), 1)) * (end - start))

    def _warn(self, latitude: float, longitude: float, offset_m: float) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        is_swapped = offset_m > 10_000 > nearest_segment(self._points[:, ::-1], latitude, longitude)[2]
        log.warning(
            "The position %.6f, %.6f is %s from the centreline %s, so it has no chainage. %s",
            *(
                latitude,
                longitude,
                f"{offset_m:.0f} m" if offset_m < 10_000 else f"{offset_m / 1000:.0f} km",
                self._path,
            ),
            "The file's latitudes and longitudes are swapped: GeoJSON and KML put longitude first."
            if is_swapped
            else "Check that the line covers this stretch.",
        )


def read_centreline(path: str, start_m: float, direction: int) -> Centreline:
    """Where the file has no posts, chainage runs from `start_m` at its first point, and rises if `direction` is 1."""
    try:
        lines, points = read_line_file(path)
        posts = [point for point in points if point.chainage]
        for vertex in (vertex for line in [*lines, posts] for vertex in line):
            if checked(None, vertex.latitude, vertex.longitude) is None:
                raise PositionError(
                    f"{vertex[0]:g}, {vertex[1]:g} is not a latitude and longitude in degrees. {AS_WGS_84}"
                )
        line = joined(lines or [_through(posts)])
        if points and not any(vertex.chainage for vertex in (*line, *posts)):
            log.warning(
                "No point in %s is known as a post, so chainage counts from the start of its line. "
                "If one of their attributes (%s) gives the chainage, name it `chainage`, and write it like 12+345.",
                *(path, ", ".join(sorted({point.heading for point in points}))[:200]),
            )
        if posts and all(post.heading == NAME and not names_a_unit(post.chainage) for post in posts):
            try:
                return _charted(path, _with_posts(path, line, posts), start_m, direction)
            except PositionError:
                log.warning("The numbers that name the points in %s are no chainages, so they are not used.", path)
                posts = []
        posts = [post for post in posts if post.heading != NAME or names_a_unit(post.chainage)]
        return _charted(path, _with_posts(path, line, posts), start_m, direction)
    except PositionError as error:
        raise PositionError(f"Cannot use the centreline {path}: {error}.") from error


def _through(posts: List[Vertex]) -> List[Vertex]:
    """Makes a line of posts that came without one, in the order of their chainages."""
    posts = [post for post in posts if post.heading != NAME or names_a_unit(post.chainage)]
    return sorted(posts, key=lambda post: next(iter(readings(post.chainage, post.heading).values())).metres)


def _with_posts(path: str, line: List[Vertex], posts: List[Vertex]) -> List[Vertex]:
    """Puts each post into the line, at the point nearest to it. The line's own chainages go before them."""
    if not posts or any(vertex.chainage for vertex in line):
        return line
    if len(posts) * len(line) > _MOST_POSTS_BY_VERTICES:
        raise PositionError(f"it has too many posts ({len(posts)}). Cut out the stretch that was inspected")
    points = degrees_of(line)
    placed: List[Tuple[float, Vertex]] = list(enumerate(line))
    for post in posts:
        segment, share, offset = nearest_segment(points, post.latitude, post.longitude)
        is_past_an_end = (segment == 0 and share < 0) or (segment == len(line) - 2 and share > 1)
        if offset <= MAX_OFFSET_M:
            share = share if is_past_an_end else min(max(share, 0), 1)  # the line is then drawn on to it
            latitude, longitude = points[segment] + share * (points[segment + 1] - points[segment])
            placed.append((segment + share, post._replace(latitude=latitude, longitude=longitude)))
    left_out = len(line) + len(posts) - len(placed)
    if left_out:
        log.warning(
            "%d of the posts in %s are over %.0f m from its line, and are not used.", left_out, path, MAX_OFFSET_M
        )
    return [vertex for _, vertex in sorted(placed, key=lambda pair: pair[0])]


def _charted(path: str, line: List[Vertex], start_m: float, direction: int) -> Centreline:
    line = _without_doubles(line)
    points = degrees_of(line)
    along = distances_along(points)
    indexes = [index for index, vertex in enumerate(line) if vertex.chainage]
    if not indexes:
        log.info("%s has no posts, so chainage counts from its first point, at %.6f, %.6f.", path, *points[0])
        return Centreline(path, points, start_m + direction * along, None)
    at = along[indexes]
    values, form = read_posts(path, [line[index] for index in indexes], at)
    if len(indexes) > 1:
        direction = 1 if np.median(np.diff(values)) >= 0 else -1
    chainages = np.interp(along, at, values) + direction * (along - along.clip(at[0], at[-1]))
    chainages[indexes] = values  # two posts at one point are a jump
    return Centreline(path, points, chainages, form)


def _without_doubles(line: List[Vertex]) -> List[Vertex]:
    """Lines that were joined share a vertex, and a post often stands on one. Only a jump needs two at one point."""
    kept = line[:1]
    for vertex in line[1:]:
        last = kept[-1]
        is_same_point = abs(vertex.latitude - last.latitude) + abs(vertex.longitude - last.longitude) < 1e-9
        if not is_same_point or ("" != last.chainage != vertex.chainage != ""):
            kept.append(vertex)
        elif vertex.chainage:
            kept[-1] = vertex
    if len(kept) < 2:
        raise PositionError("it has no line of two points or more. Give a line")
    return kept
