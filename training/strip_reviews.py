"""This module lays a rail's tiles over a picture that a survey has cut from the rail, so that it needs no finder."""

from pathlib import Path

import numpy as np

from edge.core.view import View
from edge.input.photo.reader import photo_frame
from edge.model.manifest import Manifest
from edge.survey.whole_frame import place_in_frame, whole_frame_of
from edge.tools.dataset.sample import Box, LabelledFile
from edge.vision.tiles import view_of_regions
from engines.patch import Patch
from engines.picture import Picture, Rect
from training.strip_rows import Focus

_MIDDLE = Patch(0, 0.25, 1, 0, 0, 0.5)  # of a reviewed picture
_STEPS = 256


def reviewed_rail(picture: Picture, sample: LabelledFile, manifest: Manifest) -> tuple[Picture, View, Focus] | None:
    """Return the picture to learn from, its rail, and where the mark lies. It is None for a whole photo.

    The finding's whole frame is taken where it has pixels enough, since the trunk also saw what lies beside the head.
    """
    path = Path(sample.path)
    path = path.with_name(whole_frame_of(path.name))
    place, (width, height) = place_in_frame(path), picture.size
    if not (place or sample.recording or abs(width - height) <= 2):
        return None
    patch, shown = Patch.of(picture.whole), _inside_the_frame(place) if place else (0.0, 1.0)
    frame = photo_frame(str(path), True).picture if place else None
    if place and frame is not None:
        in_frame = Patch(*(share * side for share, side in zip(place[:6], frame.size * 3)))  # type: ignore[arg-type]
        if in_frame.breadth >= min(width - 1, manifest.input.width):
            picture, patch = frame, in_frame
    corners = np.array([patch.at(*corner) for corner in sample.outline or _MIDDLE.corners]) / picture.size
    focus = Focus(Box("", *corners.min(axis=0), *corners.max(axis=0)), bool(sample.outline))
    return picture, _view_along(patch.part((0, 1), shown), manifest.tiling.rail_share), focus


def _inside_the_frame(place: Patch) -> tuple[float, float]:
    """Return from where to where a finding's picture shows the frame. The rest is black, and looks like a gap."""
    steps = np.linspace(0, 1, _STEPS + 1).tolist()
    inside = [each for each in steps if all(0 <= share <= 1 for side in (0.1, 0.9) for share in place.at(side, each))]
    return (inside[0], inside[-1]) if len(inside) > 1 else (0.0, 1.0)


def _view_along(patch: Patch, rail_share: float) -> View:
    breadth, length = (max(1, round(side)) for side in (patch.breadth, patch.length))
    view = view_of_regions([Rect(0, 0, breadth, length)], rail_share, turned=False)
    (rail,) = view.rails
    tiles = tuple(patch.part((0, 1), (each.y / length, (each.y + each.length) / length)) for each in rail.tiles)
    return view._replace(rails=(rail._replace(tiles=tiles, points=(patch.at(0.5, 0), patch.at(0.5, 1))),))
