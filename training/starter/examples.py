"""This module draws training examples: real and made strips, with real and painted marks, through made cameras."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.input.demo import MARKS, render_head
from edge.input.rendering.ground import ballast
from edge.input.rendering.texture import Random, log_uniform, noise
from engines.preprocess import InputSpec
from training.out_of_distribution import ood_tile
from training.starter import camera, classes
from training.starter.classes import KIND_OF, NAMES, SIDE, UNSURE, LabelledStrip
from training.starter.painted_marks import PAINTERS, Canvas, crack, foreign_object, gap
from training.starter.real_strips import BREADTH_PX, TILE_PX, TILING, RealStrips
from training.starter.sound_rail import made_head, specks, stripes

INPUT = InputSpec(SIDE, SIDE, "grey", (0.0,), (1.0,), is_strip=True)
LINE_SCAN, TROLLEY, MADE, DEMO, NOT_RAIL = range(5)
_SHARES = 0.33, 0.27, 0.35, 0.01, 0.04
SURFACE_PX, BREAK_PX = 40, 12  # across the head: the fewest for marks on its surface, and for gaps and obstacles
SEEN_WHEN_NARROW = classes.JOINT, classes.FRACTURE, classes.ANOMALY
_DARK = 0.03  # added before taking logarithms, so that noise in the black is no mark


class Example(NamedTuple):
    strip: LabelledStrip
    source: int
    is_blurred: bool = False
    is_narrow: bool = False


class _RealMark(NamedTuple):
    strip: LabelledStrip
    row: int


class Examples:
    """This is an endless source of examples. The same random state gives the same example."""

    def __init__(self, real: RealStrips) -> None:
        self._real = real
        self._marks = {LINE_SCAN: _marks_by_class(real.line_scan), TROLLEY: _marks_by_class(real.trolley)}
        self._demo = [_demo_strip(seed) for seed in range(100, 400, len(MARKS))]

    def draw(self, random: Random, rows: int) -> Example:
        source = random.choice(len(_SHARES), p=_SHARES)
        if source == NOT_RAIL:
            strip = self._not_rail(random, rows)
            camera.expose(random, strip, 1)
            return Example(camera.record(random, strip, SIDE), source)
        tile_px, ground = SIDE * random.uniform(0.76, 1.08), self._ground(random, rows)
        if source == MADE:
            pixels = made_head(random, rows, round(tile_px * TILING.rail_share), ground)
            strip = LabelledStrip(pixels.astype(np.float32), np.zeros(pixels.shape, np.uint8))
        else:
            strip = self._real_strip(random, source, rows, tile_px)
        is_altered = source == MADE or random.rand() < 0.4
        if is_altered and source != MADE:
            _alter_the_steel(random, strip)
        camera.expose(random, strip, 1 if is_altered else 0.3)
        is_narrow, is_blurred = (random.multinomial(1, (0.06, 0.05, 0.89))[:2] > 0).tolist()
        is_blurred = is_blurred and source != MADE  # a made head may be as smooth without any blur
        self._add_marks(Canvas(random, strip, tile_px * TILING.rail_share, ground), source, is_narrow)
        if is_altered:
            camera.light(random, strip)
        if is_blurred or random.rand() < 0.2:
            strip.pixels[:] = camera.blur(random, strip.pixels, is_blurred)
        breadth = log_uniform(random, SURFACE_PX, SIDE) if random.rand() < (0.33 if is_altered else 0.1) else SIDE
        strip = camera.record(random, strip, round(log_uniform(random, BREAK_PX, SURFACE_PX) if is_narrow else breadth))
        if is_narrow or is_blurred:
            strip.classes[(strip.classes > 0) & ~np.isin(strip.classes, SEEN_WHEN_NARROW)] = UNSURE
        return Example(strip, source, is_blurred, is_narrow)

    def _real_strip(self, random: Random, source: int, rows: int, tile_px: float) -> LabelledStrip:
        strips = {LINE_SCAN: self._real.line_scan, TROLLEY: self._real.trolley, DEMO: self._demo}[source]
        if source != DEMO and random.rand() < 0.65:
            strip, row = self._real_mark(random, source)
            return _cut(random, strip, row + random.uniform(-0.6, 0.6) * rows, rows, tile_px)
        strip = strips[random.randint(len(strips))]
        return _cut(random, strip, random.uniform(0, len(strip.pixels)), rows, tile_px)

    def _real_mark(self, random: Random, source: int) -> _RealMark:
        """Choose a mark, with the rare classes more often than their share."""
        by_class = list(self._marks[source].values())
        shares = np.sqrt([len(each) for each in by_class])
        marks = by_class[random.choice(len(by_class), p=shares / shares.sum())]
        return marks[random.randint(len(marks))]

    def _add_marks(self, canvas: Canvas, source: int, is_narrow: bool) -> None:
        random, tiles = canvas.random, len(canvas.strip.pixels) / SIDE
        rate = np.sqrt(tiles) * (0.55 if source == MADE else 0.13)
        # On a real rail, painted spots would contradict the faint ones that nobody boxed.
        chosen = [gap, foreign_object] if is_narrow else [gap, crack, foreign_object]
        painters = list(PAINTERS) if not is_narrow and random.rand() < (1 if source == MADE else 0.3) else chosen
        shares = np.array([PAINTERS[each] for each in painters])
        if source != DEMO and random.rand() < (0.3 if source == MADE else 0.15):
            self._paste(canvas, source)
        picks = random.choice(len(painters), random.poisson(rate * (1 + is_narrow)), p=shares / shares.sum())
        for pick in sorted(picks, key=lambda pick: painters[pick] is gap):
            painters[pick](canvas)

    def _paste(self, canvas: Canvas, source: int) -> None:
        """Move real marks onto another rail, so that the camera does not give their class away."""
        random, onto, rows = canvas.random, canvas.strip, len(canvas.strip.pixels)
        origin = source if source != MADE and random.rand() < 0.7 else random.choice([LINE_SCAN, TROLLEY])
        strip, row = self._real_mark(random, origin)
        length = max(rows, 3 * SIDE)
        donor = _cut(random, strip, row, length, canvas.head_px / TILING.rail_share)
        levels = np.log(donor.pixels + _DARK)
        top = random.randint(length - rows + 1)
        change, marks = (levels - np.median(levels[::3], axis=0))[top : top + rows], donor.classes[top : top + rows]
        # On a rail of another look, nothing says that a dark stain is only dirt.
        is_moved = (KIND_OF[marks] >= 0) & ((marks != classes.DIRT) | (source == LINE_SCAN))
        if not is_moved.any() or (KIND_OF[onto.classes[is_moved]] >= 0).any():
            return
        opacity = cv2.blur(cv2.dilate(is_moved.astype(np.float32), np.ones((7, 7))), (7, 7))
        gain = random.uniform(0.9, 1.3) if origin == LINE_SCAN else random.uniform(1, 1.8)
        before = np.minimum(onto.pixels, 1.2)
        onto.pixels[:] = np.maximum((before + _DARK) * np.exp(gain * opacity * change) - _DARK, 0)
        roughness = np.abs(np.diff(np.log(before + _DARK), axis=0)[is_moved[1:]]).sum() / is_moved.sum()
        is_faint = gain * np.abs(change[is_moved]).mean() < max(0.06, 1.2 * roughness) and source != origin
        for index in np.unique(marks[is_moved]):
            onto.label(marks == index, UNSURE if is_faint else index)

    def _ground(self, random: Random, rows: int) -> np.ndarray:
        picture, scale = self._real.ground[random.randint(len(self._real.ground))], log_uniform(random, 0.5, 1.5)
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), scale)
        turn[:, 2] = random.uniform(0, 300, 2)
        return cv2.warpAffine(picture, turn, (SIDE, rows), borderMode=cv2.BORDER_REFLECT) / np.float32(255) + 0.01

    def _not_rail(self, random: Random, rows: int) -> LabelledStrip:
        kind, shape = random.rand(), (rows, SIDE)
        if kind < 0.3:
            pixels = self._ground(random, rows)
        elif kind < 0.4:
            pixels = ballast(random, shape, log_uniform(random, 8, SIDE)).mean(axis=2)
        elif kind < 0.55:  # concrete, asphalt or painted steel, which has grain but no lengthwise wear
            grain = log_uniform(random, 0.03, 0.25) * noise(random, shape, *[random.uniform(1, 3)] * 2)
            pixels = 0.4 * np.exp(grain + log_uniform(random, 0.01, 0.15) * noise(random, shape, 15, 15))
        else:
            rail = self._real_strip(random, random.choice([LINE_SCAN, TROLLEY]), SIDE, SIDE).pixels[:, :, None] * 255
            generator = np.random.default_rng(random.randint(2**31))
            pixels = np.vstack([ood_tile(rail, INPUT, generator)[:, :, 0] for _ in range(rows // SIDE)]) / 255
        return LabelledStrip(pixels.astype(np.float32), np.full(shape, UNSURE, np.uint8))


def _marks_by_class(strips: list[LabelledStrip]) -> dict[int, list[_RealMark]]:
    marks: dict[int, list[_RealMark]] = {}
    for strip in strips:
        for index in set(np.unique(strip.classes).tolist()) - {classes.HEALTHY, UNSURE}:
            centres = cv2.connectedComponentsWithStats((strip.classes == index).astype(np.uint8))[3][1:]
            marks.setdefault(index, []).extend(_RealMark(strip, int(row)) for _, row in centres)
    return dict(sorted(marks.items()))


def _cut(random: Random, strip: LabelledStrip, row: float, rows: int, tile_px: float) -> LabelledStrip:
    """Cut around a row of a stored strip, as a finder that is a little off would."""
    step = TILE_PX / tile_px
    length = min(rows * step * log_uniform(random, 0.75, 1.33), len(strip.pixels) - 1)
    row = float(np.clip(row, length / 2, len(strip.pixels) - 1 - length / 2))
    across, along = step * random.choice([-1, 1]), length / rows * random.choice([-1, 1])
    lean, middle = random.normal(0, 3.5 / max(rows, 200)) * step, BREADTH_PX / 2 + random.normal(0, 4)
    to_source = np.array(
        [[across, lean, middle - across * SIDE / 2 - lean * rows / 2], [0, along, row - along * rows / 2]]
    )
    pixels, marks = (
        cv2.warpAffine(plane, to_source, (SIDE, rows), flags=method | cv2.WARP_INVERSE_MAP)
        for plane, method in (
            (strip.pixels.astype(np.float32) / 255, cv2.INTER_CUBIC),
            (strip.classes, cv2.INTER_NEAREST),
        )
    )
    return LabelledStrip(np.maximum(pixels, 0), marks)


def _alter_the_steel(random: Random, strip: LabelledStrip) -> None:
    if random.rand() < 0.6:
        strip.pixels[:] *= np.exp(random.uniform(0.2, 0.8) * stripes(random, SIDE))
    if random.rand() < 0.3:
        strip.pixels[:] *= np.exp(specks(random, strip.pixels.shape))


def _demo_strip(seed: int) -> LabelledStrip:
    """Return the head that the demo shows, so that it gets the verdicts which its marks are named for."""
    head = render_head(MARKS, seed)
    pixels = cv2.resize(head, (TILE_PX, TILE_PX * len(MARKS)), interpolation=cv2.INTER_AREA)
    strip = LabelledStrip(pixels, np.zeros_like(pixels))
    across, along = np.linspace(-1, 1, TILE_PX)[None], np.linspace(1 / TILE_PX, 2 * len(MARKS), len(pixels))[:, None]
    radii = {"damage": (0.32, 0.12), "scratch": (0.14, 0.55), "dirt": (0.45, 0.6), "joint": (0.9, 0.07)}
    for number, mark in enumerate(MARKS):
        if mark:
            width, length = radii[mark]
            strip.label(np.hypot(across / width, (along - 2 * number - 1) / length) < 1, NAMES.index(mark))
    return LabelledStrip(*(np.pad(plane, ((0, 0), ((BREADTH_PX - TILE_PX) // 2,) * 2)) for plane in strip))
