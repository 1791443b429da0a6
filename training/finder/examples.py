"""This module makes each network's training examples: a tile cut at random from a scene, and the answer for it.

An answer's first plane is 1 on a rail, 0 off it, and IGNORED where either would do. Its last plane is how far the label
may be out. The planes between them are the network's other outputs.
"""

import math

import cv2
import numpy as np

from edge.input.rendering.texture import Random, log_uniform, noise
from edge.vision.network_shapes import (
    CLOSE_UP,
    FOLLOW,
    FOLLOW_BREADTH,
    FOLLOW_LENGTHS,
    NO_CLOSE_UP,
    RUNS_ACROSS,
    RUNS_DOWN,
    SEARCH,
    SEARCH_UNIT_PX,
    SEARCH_WIDTHS_PX,
    NetworkShape,
)
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import resampled
from training.finder.scene import RailLabel, Scene

IGNORED = -1
Example = tuple[np.ndarray, np.ndarray]
_CLOSE_UP_SHARES = 0.7, 1.08  # of the picture's breadth that the head fills
_NO_CLOSE_UP_SHARE = 0.55
_DIMMEST = 0.06


def search_example(random: Random, scene: Scene) -> Example | None:
    rows, columns = scene.pixels.shape
    side = max(rows, columns) * (log_uniform(random, 0.3, 1.0) if random.rand() < 0.7 else random.uniform(1, 1.5))
    spare = np.maximum(np.array([columns, rows]) - side, 0.3 * min(side, rows))
    centre = (np.array([columns, rows]) + random.uniform(-1, 1, 2) * spare) / 2
    angle = (
        random.uniform(0, 2 * np.pi) if random.rand() < 0.6 else random.randint(4) * np.pi / 2 + random.normal(0, 0.03)
    )
    patch = _mirrored(random, Patch.centred(tuple(centre), (math.cos(angle), math.sin(angle)), side, side))
    tile, is_seen = _photographed(random, scene, patch, SEARCH, cropped=random.rand() < 0.55)

    answer = np.zeros((SEARCH.outputs + 1, SEARCH.rows, SEARCH.columns), np.float32)
    cells, nearest = _cell_centres(SEARCH), np.full((SEARCH.rows, SEARCH.columns), np.inf)
    for rail in scene.rails:
        points = _in_tile(rail.points, patch, SEARCH)
        index = ((points**2).sum(axis=1) - 2 * cells @ points.T).argmin(axis=2)
        tangents = np.gradient(points, axis=0)
        tangents = (tangents / np.linalg.norm(tangents, axis=1, keepdims=True))[index]
        normals, width = tangents[..., ::-1] * (1, -1), rail.widths[index] * SEARCH.width / side
        across = ((points[index] - cells) * normals).sum(axis=2)
        distance = np.abs(across)
        is_near = (
            (distance < np.maximum(4, (0.5 + scene.tolerance) * width))
            & (distance < nearest)
            & is_seen
            & rail.shown[index]
        )
        is_on = (
            (distance < np.maximum(2.3, 0.3 * width)) & (SEARCH_WIDTHS_PX[0] < width) & (width < SEARCH_WIDTHS_PX[1])
        )
        tangent_x, tangent_y = tangents[..., 0], tangents[..., 1]
        planes = (
            np.where(is_on, 1, IGNORED),
            normals[..., 0] * across / width,
            normals[..., 1] * across / width,
            np.log(width / SEARCH_UNIT_PX),
            tangent_x**2 - tangent_y**2,
            2 * tangent_x * tangent_y,
            scene.tolerance + 0.15 / width,
        )
        answer[:, is_near], nearest[is_near] = np.array(planes)[:, is_near], distance[is_near]
    return tile, answer


def follow_example(random: Random, scene: Scene) -> Example | None:
    rows, columns = scene.pixels.shape
    centre, angle = random.uniform(0.15, 0.85, 2) * (columns, rows), np.pi / 2
    if scene.decoys and random.rand() < 0.85:
        decoy = scene.decoys[random.randint(len(scene.decoys))]
        expected_px = decoy.width * math.exp(random.normal(0, 0.2))
        centre, angle = decoy.centre + random.normal(0, 0.3 * expected_px, 2), decoy.angle + random.normal(0, 0.02)
    elif scene.rails and random.rand() < 0.85:
        rail = scene.rails[random.randint(len(scene.rails))]
        error = random.choice([0.3, 1.0])  # it both tracks a rail and corrects a rough guess
        index = np.clip(int(len(rail.points) * random.normal(0.5, 0.15)), 2, len(rail.points) - 3)
        expected_px = rail.widths[index] * math.exp(random.uniform(-0.8, 0.8) * error)
        centre = rail.points[index] + (expected_px * random.normal(0, 0.6 * error), 0)
        angle = math.atan2(*(rail.points[index + 2] - rail.points[index - 2])[::-1]) + random.normal(0, 0.06 * error)
    elif random.rand() < 0.55:  # at the scale of a line that is no rail, if the scene has one
        expected_px = scene.head_px * math.exp(random.normal(0, 0.3))
    else:  # at a sleeper, a shadow or a stripe of the head
        expected_px = float(np.clip(scene.head_px * log_uniform(random, 0.15, 5), 4, rows / 2))
        angle += random.choice([0, np.pi / 2, random.uniform(0, np.pi)])
    longest = np.clip(1.15 * rows / expected_px, *FOLLOW_LENGTHS)
    length = expected_px * max(FOLLOW_LENGTHS[0], longest * random.uniform(0.45, 1))
    angle += random.randint(2) * np.pi
    patch = Patch.centred(tuple(centre), (math.cos(angle), math.sin(angle)), FOLLOW_BREADTH * expected_px, length)
    patch = _mirrored(random, patch)
    tile, is_seen = _photographed(random, scene, patch, FOLLOW, cropped=random.rand() < 0.3)

    answer = np.zeros((FOLLOW.outputs + 1, FOLLOW.rows, FOLLOW.columns), np.float32)
    cells, nearest = _cell_centres(FOLLOW), np.full((FOLLOW.rows, FOLLOW.columns), np.inf)
    for rail in scene.rails:
        points = _in_tile(rail.points, patch, FOLLOW)
        if abs(math.sin(angle)) < 0.85:  # it crosses the patch
            continue
        index = np.abs(points[:, 1] - cells[:, :1, 1]).argmin(axis=1)[:, None]
        across = (points[index, 0] - cells[..., 0]) * FOLLOW_BREADTH / FOLLOW.width
        ratio = np.broadcast_to(rail.widths[index] / expected_px, across.shape)
        distance, scale_error = np.abs(across), np.abs(np.log(ratio))
        is_near = (
            (distance < np.maximum(0.3, (0.5 + scene.tolerance) * ratio)) & (distance < nearest) & rail.shown[index]
        )
        is_near &= scale_error < math.log(3.5)
        is_on = (distance < np.maximum(0.15, 0.3 * ratio)) & (scale_error < math.log(2.5)) & is_seen
        planes = np.where(is_on, 1, IGNORED), across, np.log(ratio), scene.tolerance * ratio
        answer[:, is_near], nearest[is_near] = np.array(planes)[:, is_near], distance[is_near]
    return tile, answer


def close_up_example(random: Random, scene: Scene) -> Example | None:
    rows, columns = scene.pixels.shape
    centre, angle = random.uniform(0.2, 0.8, 2) * (columns, rows), np.pi / 2 + random.normal(0, 0.015)
    rail, is_framed = scene.rails[random.randint(len(scene.rails))] if scene.rails else None, False
    if rail and scene.head_px > 30 and random.rand() < 0.75:
        index = random.randint(len(rail.points))
        breadth = rail.widths[index] / random.uniform(*_CLOSE_UP_SHARES)
        centre = rail.points[index] + (breadth * random.uniform(-0.1, 0.1), 0)
        miss = random.choice(["none", "beside", "slanted", "far"], p=[0.7, 0.14, 0.06, 0.1])
        centre[0] += (miss == "beside") * breadth * random.uniform(0.35, 1.5) * random.choice([-1, 1])
        angle += (miss == "slanted") * random.uniform(0.35, 1.2)
        breadth *= random.uniform(1.7, 3) if miss == "far" else 1
    else:
        breadth = (
            log_uniform(random, 40, columns) if random.rand() < 0.5 else random.uniform(0.7, 1.3) * min(rows, columns)
        )
        angle += random.choice([0, 0, np.pi / 2, random.normal(0, 0.2), random.uniform(0, np.pi)])
        is_framed = breadth > 0.7 * min(rows, columns)  # the whole scene, perhaps with borders
    length = breadth * (1 if random.rand() < 0.5 else log_uniform(random, 0.5, 2))
    reach = (
        abs(math.sin(angle)) * np.array([breadth, length]) + abs(math.cos(angle)) * np.array([length, breadth])
    ) / 2
    if (2 * reach > (columns, rows)).any() and not is_framed:
        return None
    reach = np.minimum(reach, (columns / 2, rows / 2))
    centre = np.clip(centre, reach, (columns, rows) - reach)
    patch = _mirrored(random, Patch.centred(tuple(centre), (math.cos(angle), math.sin(angle)), breadth, length))
    answers = [_close_up_answer(each, patch, scene.tolerance) for each in scene.rails]
    if IGNORED in answers:
        return None
    tile, answer = _photographed(random, scene, patch, CLOSE_UP, cropped=False)[0], max(answers, default=NO_CLOSE_UP)
    tile = tile[::-1] if random.rand() < 0.5 else tile
    if random.rand() < 0.5:
        tile, answer = tile.T, RUNS_ACROSS if answer == RUNS_DOWN else answer
    return tile, np.array(answer)


def _close_up_answer(rail: RailLabel, patch: Patch, tolerance: float) -> int:
    points = _in_tile(rail.points, patch, CLOSE_UP) / CLOSE_UP.width
    if abs(patch.along_x) > 0.7 * patch.length:  # it lies across the rail
        return IGNORED if rail.widths.mean() > _NO_CLOSE_UP_SHARE * patch.length else NO_CLOSE_UP
    within = np.abs(points[:, 1] - 0.5) <= 0.55
    if not within.any():
        return NO_CLOSE_UP
    share, off_centre = rail.widths[within].mean() / patch.breadth, np.abs(points[within, 0] - 0.5).max()
    if share < _NO_CLOSE_UP_SHARE or off_centre > 0.3 + tolerance or rail.shown[within].mean() < 0.3:
        return NO_CLOSE_UP
    is_clear = _CLOSE_UP_SHARES[0] - 0.02 < share < _CLOSE_UP_SHARES[1] + 0.02 and off_centre < 0.17
    return RUNS_DOWN if is_clear and rail.shown[within].all() else IGNORED


def _mirrored(random: Random, patch: Patch) -> Patch:
    return patch.mirrored() if random.rand() < 0.5 else patch


def _cell_centres(shape: NetworkShape) -> np.ndarray:
    x, y = np.meshgrid(np.arange(shape.columns) + 0.5, np.arange(shape.rows) + 0.5)
    return np.dstack([x * shape.width / shape.columns, y * shape.height / shape.rows])


def _in_tile(points: np.ndarray, patch: Patch, shape: NetworkShape) -> np.ndarray:
    edges = np.array([[patch.across_x, patch.across_y], [patch.along_x, patch.along_y]])
    return (points - (patch.x, patch.y)) @ np.linalg.inv(edges) * (shape.width, shape.height)


def _photographed(
    random: Random, scene: Scene, patch: Patch, shape: NetworkShape, cropped: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tile as some camera would have taken it, and which of its cells lie inside the picture."""
    pixels = scene.pixels
    if random.rand() < 0.12:  # the camera moves while its shutter is open
        pixels = cv2.blur(pixels, (1, 1 + int(scene.head_px * random.uniform(0.1, 1))))
    levels = np.arange(256, dtype=np.float32) / 255
    gamma, haze = log_uniform(random, 0.6, 1.5), random.choice([0, 0, 0, log_uniform(random, 0.01, 0.3)])
    gain = log_uniform(random, 0.6, 1.8) if random.rand() < 0.85 else log_uniform(random, 0.15, 3)
    brightest = (int(pixels[::8, ::4].max()) / 255) ** gamma
    gain = max(gain, _DIMMEST / max(brightest, 0.01))  # a rail that cannot be seen would teach it to guess
    curve = (haze + (1 - haze) * gain * levels**gamma) * 255
    patch = patch._replace(most_taps=random.randint(1, shape.most_taps + 1))
    tile = curve[resampled(Picture(pixels), patch, shape.width, shape.height, grey=True)]
    if random.rand() < 0.15:
        tile = cv2.GaussianBlur(tile, (5, 5), random.uniform(0.4, 1.1))
    if random.rand() < 0.4:
        tile += log_uniform(random, 0.04, 0.6) * np.sqrt(tile) * noise(random, tile.shape, 1, 1)

    # A picture that was turned has corners of one shade. Past the picture's own edges, all is black.
    is_inside = np.zeros(tile.shape, np.uint8)
    rows, columns = pixels.shape
    outline = _in_tile(np.array([(0, 0), (columns, 0), (columns, rows), (0, rows)]), patch, shape) - 0.5
    cv2.fillConvexPoly(is_inside, np.rint(outline).astype(np.int32), 1)
    tile[is_inside == 0] = random.choice([0, 0, 0, 114, 255, random.randint(256)])
    if cropped:
        beyond = np.zeros(tile.shape, bool)
        first, last = (random.uniform(0, 0.33, 2) * tile.shape[1]).astype(int)
        lines = beyond.T if shape is FOLLOW or random.rand() < 0.5 else beyond
        lines[:first], lines[len(lines) - last :] = True, True
        tile[beyond], is_inside[beyond] = 0, 0
    step_y, step_x = shape.height // shape.rows, shape.width // shape.columns
    return np.clip(np.rint(tile), 0, 255).astype(np.uint8), is_inside[step_y // 2 :: step_y, step_x // 2 :: step_x] > 0
