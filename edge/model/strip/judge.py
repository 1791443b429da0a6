"""This module turns the maps of a picture's strips into its outlined defects, and into a verdict for each tile."""

import functools
import itertools
import math
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

from edge.core.classes import is_joint
from edge.core.verdict import (
    FINDING,
    HEALTHY,
    LOW_CONFIDENCE,
    OUTCOMES,
    UNCERTAIN,
    UNFAMILIAR,
    UNUSABLE,
    Defect,
    TileVerdict,
    Verdict,
)
from edge.core.view import View
from edge.model.bundle import Bundle
from edge.model.heads.base import Head
from edge.model.heat import overlaid
from edge.model.quality import BLUR, DARK, GLARE, NOT_FINITE
from edge.model.strip.naming import Name, Namer
from edge.model.strip.stretch import Stretch, stretches
from edge.model.strip_map import pooling
from edge.model.strip_map.layout import BLUR_CHANNEL, CELL, FIRST_FEATURE, GAP, NOT_RAIL_CHANNEL
from edge.model.strip_map.pooling import Blob
from edge.vision.scale import RAIL_HEAD_M
from engines.base import MAX_TILES, Cut, Engine, Extraction
from engines.patch import Patch
from engines.picture import Picture

_BLACK, _WHITE, _MOST_BLIND = 2.0, 247.0, 0.3  # a row's mean level in the middle of the head, and a share of the rows
_HALVED_FROM = 4  # pieces; motion and shadows need no more of a strip that long
_SLIVER = 12  # pixels of the strip
_LEAST_OVERLAP = 5  # pixels of the strip, by which a mark reaches into a tile that it counts for
_Mark = Tuple[Blob, Name, List[int]]
_Windows = Tuple[Tuple[int, int], ...]  # each tile's first row of the map, and the one after its last


class _Seen(NamedTuple):
    """This is what the trunk saw on one stretch."""

    stretch: Stretch
    size: Tuple[int, int]  # of its strip
    flaws: List[Optional[str]]  # for each tile, why it cannot be called healthy
    is_lit: bool  # some of its rows have light enough
    blobs: List[Blob]
    rows: np.ndarray  # for the forest: the tiles', then the blobs'


class StripJudge:
    """A strip judge keeps nothing between calls, so threads may share it."""

    def __init__(self, bundle: Bundle, head: Head) -> None:
        self._head, self._novelty, self._namer = head, bundle.novelty, Namer(bundle.manifest)
        self._spec, self._limits = bundle.manifest.input, bundle.manifest.thresholds.quality
        self.narrowest = min(bundle.manifest.least_pixels.values(), default=self._spec.width)

    def cuts(self, picture: Picture, view: View) -> List[Cut]:
        return [Cut(picture, each.pieces) for each in _stretches(picture, view)]

    def verdicts(self, views: Sequence[Tuple[Picture, View]], extraction: Extraction) -> List[Verdict]:
        """Return a verdict for each view, given what was extracted from all their cuts."""
        seen = [
            [self._look(stretch, extraction.features[own], extraction.tiles[own]) for stretch, own in of_view]
            for of_view in _extracted(views)
        ]
        votes = iter(self._head.predict(np.concatenate([each.rows for of_view in seen for each in of_view])).tolist())
        return [
            self._verdict(of_view, [list(itertools.islice(votes, len(each.rows))) for each in of_view])
            for of_view in seen
        ]

    def tiles(self, views: Sequence[Tuple[Picture, View]], extraction: Extraction) -> Iterator[np.ndarray]:
        """Yield the pixels of each view's tiles, taken from the strips that the trunk saw, and perhaps made smaller."""
        for of_view in _extracted(views):
            is_halved = max(len(stretch.pieces) for stretch, _ in of_view) >= _HALVED_FROM
            parts = [_tiles_on(stretch, extraction.tiles[own], is_halved) for stretch, own in of_view]
            yield parts[0] if len(parts) == 1 else np.concatenate(parts)

    def heat_map(self, engine: Engine, tile: Picture, label: str) -> Optional[Picture]:
        """Return the tile, coloured where the trunk sees a mark."""
        count = min(max(1, round(tile.size[1] / tile.size[0])), MAX_TILES)
        pieces = [Patch.of(tile.whole).part((0, 1), (each / count, (each + 1) / count)) for each in range(count)]
        logits = pooling.mark_logits(pooling.as_map(engine.extract(tile, pieces).features, self._spec))
        return overlaid(tile, 1 / (1 + np.exp(-logits.max(axis=0))))

    def _look(self, stretch: Stretch, outputs: np.ndarray, pieces: np.ndarray) -> _Seen:
        cells, pixels = pooling.as_map(outputs, self._spec), pieces.reshape(-1, self._spec.width)
        windows = _windows(stretch.spans, len(cells))
        pooled = pooling.pooled_windows(cells, windows)
        inset = self._spec.width // 6
        levels = cv2.reduce(pixels[::2, inset:-inset], 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0].tolist()
        flaws = self._flaws(levels, windows, pooled)
        blobs = pooling.find_blobs(cells) if NOT_FINITE not in flaws and pooling.may_have_marks(pooled) else []
        rows = pooled[:, FIRST_FEATURE:]
        rows = np.vstack([rows, *(blob.row for blob in blobs)]) if blobs else rows
        is_lit = DARK not in flaws or not self._limits.exposure_flaw(sorted(levels)[-len(levels) // 5])
        return _Seen(stretch, pixels.shape[::-1], flaws, is_lit, blobs, rows)

    def _flaws(self, levels: List[float], windows: _Windows, pooled: np.ndarray) -> List[Optional[str]]:
        if not math.isfinite(np.vdot(pooled, pooled)):
            return [NOT_FINITE] * len(windows)
        blurs, strangenesses = pooled[:, BLUR_CHANNEL].tolist(), pooled[:, NOT_RAIL_CHANNEL].tolist()
        usual = sum(blurs) / len(blurs)  # blur is mostly a fault of the whole exposure
        flaws = [
            BLUR if blur + usual > 0 else UNFAMILIAR if strangeness > 0 else None
            for blur, strangeness in zip(blurs, strangenesses)
        ]
        if not (self._exposure_flaw([min(levels)]) or self._exposure_flaw([max(levels)])):
            return flaws
        of_tiles = (levels[top * CELL // 2 : bottom * CELL // 2] for top, bottom in windows)
        return [self._exposure_flaw(own) or flaw for own, flaw in zip(of_tiles, flaws)]

    def _exposure_flaw(self, levels: List[float]) -> Optional[str]:
        levels = sorted(levels)
        blind = int(_MOST_BLIND * len(levels))
        flaw = self._limits.exposure_flaw(sum(levels) / len(levels))
        return flaw or (GLARE if levels[-1 - blind] > _WHITE else DARK if levels[blind] < _BLACK else None)

    def _verdict(self, seen: Sequence[_Seen], votes: Sequence[List[List[float]]]) -> Verdict:
        tiles: List[Tuple[TileVerdict, float]] = []
        defects: List[Defect] = []
        for each, own in zip(seen, votes):
            marks = self._marks(each, own[len(each.flaws) :]) if each.blobs else []
            defects += [_defect(each, blob, name) for blob, name, _ in marks]
            for number, (patch, flaw) in enumerate(zip(each.stretch.tiles, each.flaws)):
                names = [name for _, name, numbers in marks if number in numbers]
                name = max(names, key=_seriousness) if names else self._namer.of_tile(own[number], each.stretch.head_px)
                tiles.append((_tile(patch, name, None if names and name.outcome != HEALTHY else flaw), name.weight))
        worst = max(tiles, key=lambda tile: (OUTCOMES.index(tile[0].outcome), tile[1], tile[0].confidence))[0]
        left_out = self._namer.not_looked_for(min(each.stretch.head_px for each in seen))
        verdicts = tuple(tile for tile, _ in tiles)
        is_marked = any(each.blobs for each in seen)
        return Verdict(
            worst.outcome,
            worst.label,
            worst.confidence,
            worst.reason,
            verdicts,
            tuple(defects),
            tuple(left_out),
            is_marked,
        )

    def _marks(self, seen: _Seen, votes: List[List[float]]) -> List[_Mark]:
        """Return each mark that is something, with the numbers of the tiles that it lies in."""
        marks, length = [], seen.size[1]
        # A gap is dark, or shows the ground. It counts as long as the strip shows any rail.
        shows_rail = seen.is_lit and any(flaw in (None, BLUR, DARK) for flaw in seen.flaws)
        for blob, own, distance in zip(
            seen.blobs, votes, self._novelty.distance(seen.rows[len(seen.flaws) :]).tolist()
        ):
            name, (top, bottom) = self._namer.of_mark(blob, own, distance, seen.stretch.head_px), blob.rows
            overlaps = [min(bottom, last * length) - max(top, first * length) for first, last in seen.stretch.spans]
            numbers = [
                number for number, rows in enumerate(overlaps) if rows >= min(_LEAST_OVERLAP, (bottom - top) / 2)
            ]
            usable = [number for number in numbers if seen.flaws[number] in (None, GLARE)]
            is_sliver = bottom - top <= _SLIVER and (top == 0 or bottom == length)
            if name and blob.kind == GAP and is_sliver and name.outcome == FINDING:
                name = name._replace(outcome=UNCERTAIN)  # many pictures have a black border
            if name and (shows_rail if blob.kind == GAP else usable):
                marks.append((blob, name, numbers if blob.kind == GAP else usable))
        return _without_parts_of_gaps(marks)


def _without_parts_of_gaps(marks: List[_Mark]) -> List[_Mark]:
    """A spot or a band that is named `joint` where a gap lies is that gap again, and would add to its size."""
    gaps = [blob.rows for blob, _, _ in marks if blob.kind == GAP]

    def is_part(blob: Blob, name: Name) -> bool:
        top, bottom = blob.rows
        return blob.kind != GAP and is_joint(name.label) and any(top < end and start < bottom for start, end in gaps)

    return [each for each in marks if not is_part(*each[:2])]


@functools.lru_cache(maxsize=16)
def _windows(spans: Tuple[Tuple[float, float], ...], rows: int) -> _Windows:
    rounded = ((round(top * rows), round(bottom * rows)) for top, bottom in spans)
    return tuple((min(top, rows - 1), max(bottom, top + 1)) for top, bottom in rounded)


def _stretches(picture: Picture, view: View) -> List[Stretch]:
    return [each for rail in view.rails for each in stretches(rail, picture.whole)]


def _extracted(views: Sequence[Tuple[Picture, View]]) -> Iterator[List[Tuple[Stretch, slice]]]:
    """Yield each view's stretches, with the place of their pieces among those of all the cuts."""
    first = 0
    for picture, view in views:
        of_view = []
        for stretch in _stretches(picture, view):
            of_view.append((stretch, slice(first, first + len(stretch.pieces))))
            first += len(stretch.pieces)
        yield of_view


def _tiles_on(stretch: Stretch, pieces: np.ndarray, is_halved: bool) -> np.ndarray:
    if stretch.pieces == stretch.tiles and not is_halved:
        return pieces
    side = pieces.shape[1]
    strip = pieces.reshape(-1, side)
    if is_halved:
        side //= 2
        strip = cv2.resize(strip, (side, len(strip) // 2), interpolation=cv2.INTER_AREA)
    inset, rows = round(side * stretch.margin / (1 + 2 * stretch.margin)), round(side * stretch.length)
    strip = cv2.resize(strip[:, inset : side - inset], (side, rows))
    tops = [min(round(top * rows), rows - side) for top, _ in stretch.spans]
    return np.array([strip[top : top + side] for top in tops])[:, :, :, None]


def _seriousness(name: Name) -> Tuple[int, float]:
    return OUTCOMES.index(name.outcome), name.weight


def _tile(patch: Patch, name: Name, flaw: Optional[str]) -> TileVerdict:
    if flaw == UNFAMILIAR:
        return TileVerdict(patch, UNCERTAIN, name.label, name.confidence, name.probabilities, flaw)
    if flaw:
        return TileVerdict(patch, UNUSABLE, None, 0.0, {}, flaw)
    reason = LOW_CONFIDENCE if name.outcome == UNCERTAIN else None
    return TileVerdict(patch, name.outcome, name.label, name.confidence, name.probabilities, reason)


def _defect(seen: _Seen, blob: Blob, name: Name) -> Defect:
    stretch, (breadth_mm, length_mm) = seen.stretch, seen.stretch.tile_mm
    corners = (blob.outline() / seen.size).clip(0, 1).tolist()
    columns, rows = zip(*corners)
    left, right = stretch.across_tile(min(columns)), stretch.across_tile(max(columns))
    first, last = (stretch.start + stretch.length * each for each in (min(rows), max(rows)))
    return Defect(
        label=name.label,
        confidence=name.confidence,
        outcome=name.outcome,
        probabilities=name.probabilities,
        rail=stretch.rail,
        along=(first, last),
        across=(left, right),
        outline=tuple(stretch.in_picture(*corner) for corner in corners),
        length_mm=(last - first) * length_mm,
        width_mm=min((right - left) * breadth_mm, 1000 * RAIL_HEAD_M),
        offset_mm=(left + right - 1) / 2 * breadth_mm,
    )
