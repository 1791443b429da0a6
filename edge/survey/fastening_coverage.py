"""This module works out along which track a survey saw the fastenings, on both sides of each rail."""

import collections
import functools
import math
from typing import Any, Dict, Iterator, List, NamedTuple, Sequence, Tuple

import numpy as np

from edge.core.fastenings import HIDDEN, SIDES
from edge.survey.cameras import CameraAccount, leading
from edge.survey.fastenings import CountedFastening, count_fastenings
from edge.survey.route import Span, overlap, union

_WIDEST_SPACING_M, _HALF_SPACING_M = 1.0, 0.3


class CameraFastenings(NamedTuple):
    """These are the fastenings that one camera counted. `seen` is in the metres of its own route."""

    camera: CameraAccount
    fastenings: List[CountedFastening]
    seen: List[Span]


def fastenings_by_camera(
    fastenings: Sequence[CountedFastening], cameras: Sequence[CameraAccount]
) -> Iterator[CameraFastenings]:
    for camera in cameras:
        sources = {frame.source for frame in camera.trail}
        own = [each for each in fastenings if each.source in sources]
        yield CameraFastenings(camera, own, _seen_spans(own, camera) if own and camera.has_lengths else [])


def fasteners_summary(by_camera: Sequence[CameraFastenings]) -> Dict[str, Any]:
    """Returns the counts and the metres of all cameras together, and of each. As for rail, all have to see a place."""
    shared = functools.reduce(overlap, map(_on_the_shared_route, by_camera))
    is_measured = leading([each.camera for each in by_camera]).has_lengths
    return {
        **count_fastenings([fastening for each in by_camera for fastening in each.fastenings]),
        "inspected_m": _length(shared) if is_measured else None,
        "cameras": [
            {
                "camera": camera.name,
                **count_fastenings(fastenings),
                "inspected_m": _length(seen) if camera.has_lengths else None,
            }
            for camera, fastenings, seen in by_camera
        ],
    }


def _seen_spans(fastenings: Sequence[CountedFastening], camera: CameraAccount) -> List[Span]:
    """Each rail needs its fastenings one after another on both sides, with none hidden."""
    metres = camera.route.at_frames([(each.source, each.frame) for each in fastenings]).tolist()
    along: Dict[Tuple[int, str], List[float]] = collections.defaultdict(list)
    for each, place in zip(fastenings, metres):
        along[each.rail, each.side].append(place)
    # A fastening has the place of a frame that shows it, and such frames may lie half a view apart.
    longest_m = _WIDEST_SPACING_M + camera.tiles_in_view * (camera.tile_m or 0.0) / 2
    rails = {each.rail for each in fastenings}
    counted = [_unbroken(along[rail, side], longest_m) for rail in rails for side in SIDES]
    hidden = union(
        (place - _HALF_SPACING_M, place + _HALF_SPACING_M)
        for each, place in zip(fastenings, metres)
        if each.state == HIDDEN
    )
    ends = [-math.inf, *(end for span in hidden for end in span), math.inf]
    return functools.reduce(overlap, counted, list(zip(ends[::2], ends[1::2])))


def _unbroken(places: List[float], longest_m: float) -> List[Span]:
    steps = zip(places, places[1:])
    return union((min(step), max(step)) for step in steps if abs(step[1] - step[0]) <= longest_m)


def _on_the_shared_route(own: CameraFastenings) -> List[Span]:
    ends = np.sort(own.camera.alignment.metres(np.reshape(own.seen, (-1, 2))), axis=1)
    return union((start, end) for start, end in ends.tolist())


def _length(spans: List[Span]) -> float:
    return round(sum((end - start for start, end in spans), 0.0), 2)
