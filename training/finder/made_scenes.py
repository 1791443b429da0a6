"""This module renders scenes that vary far more widely than any one camera's."""

import cv2
import numpy as np

from edge.input.rendering.ground import GAUGE, ballast, lay_sleepers
from edge.input.rendering.rail import RailLayer, lay_rail, rail_layer
from edge.input.rendering.texture import Random, blended, log_uniform, noise, ramp, shaded, to_bytes, wave
from training.finder import clutter
from training.finder.heads import lamp_lit_head, outdoor_head, paint_defects
from training.finder.real_scenes import RealScenes, real_ground
from training.finder.scene import RailLabel, Scene

SIDE = 320
_SHAPE = SIDE, SIDE
_ROWS = np.arange(SIDE) + 0.5
_LABEL_ROWS = slice(2, None, 5)
_LONGEST_BRIDGED = 2.0  # a rail is still there across a gap or a cover this many head widths long


def made_scene(seed: int, real: RealScenes) -> Scene:
    random = Random(seed)
    head_px = int(log_uniform(random, 4, 280) if random.rand() < 0.6 else log_uniform(random, 6, 110))
    kind = random.choice(["track", "dark", "lamp-lit", "no rail", "elsewhere"], p=[0.48, 0.09, 0.08, 0.2, 0.15])
    centres = [] if kind in ("no rail", "elsewhere") else _centres(random, head_px, 0.6 if kind == "lamp-lit" else 0.25)
    if kind == "lamp-lit":
        picture, shown = _lamp_lit(random, head_px, centres, real), [np.ones(SIDE, bool)] * len(centres)
    else:
        picture = _elsewhere(random, head_px) if kind == "elsewhere" else _ground(random, head_px, centres, real)
        if kind == "dark" or (kind == "no rail" and random.rand() < 0.15):  # a lamp that only the head throws back
            picture *= log_uniform(random, 0.005, 0.1) if random.rand() < 0.3 else random.uniform(0.1, 0.5)
        shown = _lay_rails(random, picture, head_px, centres, real)
    picture = _lit(random, picture, head_px) if random.rand() < 0.8 else picture
    grey = to_bytes(cv2.transform(picture, random.dirichlet([2, 8, 4])[None]))
    rails = [
        RailLabel(
            np.column_stack([centre, _ROWS])[_LABEL_ROWS], np.full(SIDE, float(head_px))[_LABEL_ROWS], each[_LABEL_ROWS]
        )
        for centre, each in zip(centres, shown)
    ]
    scene = Scene(grey, tuple(rails), head_px)
    return _through_a_lens(random, scene) if random.rand() < 0.45 else scene


def _centres(random: Random, head_px: int, chance_of_more: float) -> list[np.ndarray]:
    """Return the column of each rail in each row: a track, at times with a check rail, a switch or a second track."""
    first = SIDE / 2 + random.uniform(-1, 1) * max(0.04 * SIDE, 0.42 * SIDE - 0.5 * head_px)
    towards = np.sign(SIDE / 2 - first)
    lines = [(first, 0.0)]
    if random.rand() < 0.85:  # narrow gauges too
        lines.append((first + towards * head_px * GAUGE * random.choice([1, 1, random.uniform(0.5, 1.2)]), 0.0))
    if random.rand() < chance_of_more:
        apart = head_px * log_uniform(random, 1.45, 7) * random.choice([towards, towards, -towards])
        slope = random.choice([0, random.uniform(-1, 1) * min(0.15, 2 * (abs(apart) - 1.1 * head_px) / SIDE)])
        lines += [(x + apart, slope) for x, _ in lines[: random.randint(1, 3)]]
    return [x + slope * (_ROWS - SIDE / 2) for x, slope in lines if -head_px < x < SIDE + head_px]


def _ground(random: Random, head_px: int, centres: list[np.ndarray], real: RealScenes) -> np.ndarray:
    kind = random.choice(["made", "real", "slab"], p=[0.48, 0.39, 0.13])
    if kind == "real":
        ground = real_ground(random, real.trolley, SIDE, head_px)
    else:
        ground = ballast(random, _SHAPE, head_px) if kind == "made" else clutter.plain_ground(random, _SHAPE)
    if random.rand() < 0.2:
        ground = clutter.path(random, ground, head_px * log_uniform(random, 3, 20))
    if kind == "slab" or random.rand() < 0.8:
        lay_sleepers(
            random, ground, head_px, centres, buried=random.choice([0, 0, 0, 0.3, 1] + [3] * 4 * (kind == "slab"))
        )
    if random.rand() < 0.2:
        ground = clutter.plants(random, ground, head_px)
    if random.rand() < (0.3 if centres else 0.6):
        ground = clutter.machinery(random, ground, head_px)
    if random.rand() < (0.12 if centres else 0.35):
        ground = clutter.pipe(random, ground, max(1.0, head_px * random.uniform(0.08, 0.35)), random.rand() < 0.4)
    return ground


def _elsewhere(random: Random, width_px: int) -> np.ndarray:
    picture = clutter.plain_ground(random, _SHAPE)
    if random.rand() < 0.15:
        picture = clutter.plants(random, picture, log_uniform(random, 5, 60))
    things = [clutter.road_line] * 3 + [clutter.pipe] * 3 + [clutter.path, clutter.planks, clutter.machinery]
    for _ in range(random.choice([0, 1, 1, 1, 1, 1, 2])):
        picture = things[random.randint(len(things))](random, picture, width_px)
    return picture


def _lamp_lit(random: Random, head_px: int, centres: list[np.ndarray], real: RealScenes) -> np.ndarray:
    picture = np.full((*_SHAPE, 3), random.uniform(0, 0.015), np.float32)
    for centre in centres:
        head, alone = lamp_lit_head(random, SIDE, head_px, real), np.zeros_like(picture)
        paint_defects(random, head)
        whole = np.pad(np.ones(head.shape[:2], np.float32), ((0, 0), (1, 1)))
        lay_rail(alone, RailLayer(np.pad(head, ((0, 0), (1, 1), (0, 0))), whole, whole), centre)
        picture = np.maximum(picture, alone)
    return picture


def _lay_rails(
    random: Random, picture: np.ndarray, head_px: int, centres: list[np.ndarray], real: RealScenes
) -> list[np.ndarray]:
    """Lay the rails, and return the rows in which each counts as shown."""
    ground, level, shown = picture.copy(), float(picture.mean()), []
    style, foot_style = random.randint(2**31, size=2)
    for centre in centres:
        own = Random(style if random.rand() < 0.6 else random.randint(2**31))
        surface = outdoor_head(own, SIDE, head_px, real)
        if level < 0.1 and own.rand() < 0.5:  # exposed for the ground, so that the head is burnt out
            surface = surface * (own.uniform(0.6, 1.8) / surface.mean())
        paint_defects(random, surface)
        lay_rail(picture, rail_layer(Random(foot_style), surface, level, is_near=head_px > SIDE / 10), centre)
        shown.append(np.ones(SIDE, bool))
    if centres and random.rand() < 0.15:  # a missing piece, or a crossing or a drift that covers the rail
        length = log_uniform(random, 0.3, 1.6) if random.rand() < 0.5 and head_px < 100 else log_uniform(random, 4, 30)
        covered = np.abs(_ROWS - random.uniform(0, SIDE) - (length > _LONGEST_BRIDGED) * head_px) < length * head_px / 2
        picture[:] = blended(picture, ground * random.choice([1, 0.3]), covered[:, None])
        shown = [~covered | (length <= _LONGEST_BRIDGED)] * len(centres)
    return shown


def _lit(random: Random, picture: np.ndarray, head_px: int) -> np.ndarray:
    if random.rand() < 0.25:
        picture = clutter.shadow(random, picture, head_px * log_uniform(random, 0.5, 10))
    if random.rand() < 0.08:  # the shade of trees
        picture = shaded(picture, 1 - 0.65 * ramp(noise(random, _SHAPE, 3 * head_px, 3 * head_px), 0.6))
    light = random.uniform(0, 0.35) * noise(random, _SHAPE, SIDE / 1.5, SIDE / 1.5)
    if random.rand() < 0.25:  # a line-scan camera's light differs only across the track
        light += random.uniform(0.1, 0.6) * wave(random, SIDE, max(3 * head_px, SIDE / 8))
        light += random.uniform(0, 0.08) * wave(random, SIDE, log_uniform(random, 1, 12))
    if random.rand() < (0.35 if head_px < SIDE / 8 else 0.1):  # a lamp that does not reach the picture's sides
        beyond = np.abs(_ROWS / SIDE - random.uniform(0.43, 0.57)) - random.uniform(0.3, 0.48)
        light -= random.uniform(0.7, 3.5) * ramp(beyond, log_uniform(random, 0.02, 0.3))
    return shaded(picture, np.exp(light))


def _through_a_lens(random: Random, scene: Scene) -> Scene:
    """Bow the scene as a lens or a curve does, and let it narrow with distance."""
    along = 2 * _ROWS / SIDE - 1
    zoom = 1 + random.uniform(-0.25, 0.25) * along * (random.rand() < 0.6) - random.uniform(0, 0.1) * along**2
    zoom /= zoom.min()  # the picture is never seen past its edges
    bow = SIDE * random.uniform(-0.035, 0.035) * (along**2 - 0.5)
    x = (_ROWS[None] - SIDE / 2 - bow[:, None]) / zoom[:, None] + SIDE / 2 - 0.5
    y = np.repeat(_ROWS[:, None] - 0.5, SIDE, axis=1)
    pixels = cv2.remap(
        scene.pixels, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    zoom, bow = zoom[_LABEL_ROWS], bow[_LABEL_ROWS]
    rails = (
        RailLabel(
            np.column_stack([(points[:, 0] - SIDE / 2) * zoom + SIDE / 2 + bow, points[:, 1]]), widths * zoom, shown
        )
        for points, widths, shown in scene.rails
    )
    return Scene(pixels, tuple(rails), scene.head_px * float(zoom.mean()))
