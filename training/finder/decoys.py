"""This module mines hard negatives: the wrong lines that the search proposes become the follow network's lessons."""

import math

import numpy as np

from edge.vision.network_shapes import SEARCH
from edge.vision.rail_line import RailLine
from edge.vision.search import propose
from engines.base import Engine
from engines.picture import Picture
from training.finder.scene import Decoy, Scene

_LEAST_LOGIT = -3.0  # far below the search's own, since unseen cameras fool it more than these scenes do


def with_decoys(scenes: list[Scene], search: Engine) -> list[Scene]:
    """Return the scenes. One that fools the search comes a second time, with the lines that did."""
    fooling = (scene._replace(decoys=_decoys(scene, search, index % 3 == 0)) for index, scene in enumerate(scenes))
    return scenes + [scene for scene in fooling if scene.decoys]


def _decoys(scene: Scene, search: Engine, zoomed: bool) -> tuple[Decoy, ...]:
    scale = max(scene.pixels.shape) / SEARCH.width / (2 if zoomed else 1)
    wrong = [line for line in propose(search, Picture(scene.pixels), scale, _LEAST_LOGIT) if not _is_right(line, scene)]
    return tuple(
        Decoy(line.at(line.middle), math.atan2(line.axes.along_y, line.axes.along_x), line.width) for line in wrong
    )


def _is_right(line: RailLine, scene: Scene) -> bool:
    is_on_rail = any(
        np.linalg.norm(rail.points - line.at(line.middle), axis=1).min() < max(0.4 * scene.head_px, 4)
        for rail in scene.rails
    )
    return is_on_rail and abs(line.axes.along_y) > 0.9 and abs(math.log(line.width / scene.head_px)) < 0.4
