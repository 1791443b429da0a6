"""This module measures how far the track moved between two frames, from the grain of the head and the ground."""

import functools
from typing import Any, Dict, Iterator, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from edge.core.texture import Ground, GroundSpectra, Shift, Texture
from edge.core.view import Rail, View
from edge.vision.log_levels import LOG_LEVELS
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import resampled

_LENGTH, _BREADTH = 192, 32  # of the strips that are compared
_SIDEWAYS = 3
_LEAST_OVERLAP = 0.08
_GROUND_FROM, _GROUND_TO = 0.9, 2.1  # tiles from the centre line
_LEAST_HEAD_GRAIN, _LEAST_GROUND_GRAIN = 0.025, 0.05
# The ground lies about two head widths below the head, and a wide lens has a focal length of half the picture's.
_GROUND_DEPTH, _FOCAL_LENGTH = 2.2, 0.5
_PARALLAX = 0.9, 2.2
_SHAKE_ROWS = 8  # a camera that nods shifts the head and the ground alike, which upsets their ratio
# A match's significance is in standard deviations of unrelated grain. Its likeness is a correlation.
_SURE_HEAD, _SURE_GROUND, _LIKELY_GROUND, _CONFIRMING_HEAD = 9.0, 12.0, 8.0, 4.6
_LEAST_LIKENESS, _PLAINLY_STILL = 0.2, 0.6
_LEAST_RIVAL, _PEAK_ROWS = 7.0, 4  # on real heads, chance reaches a significance of about 5
_EQUAL_RIVAL, _POSSIBLE_RIVAL = 0.85, 0.6  # shares of a match's significance

_NEAR_COLUMNS = np.arange(-_SIDEWAYS, _SIDEWAYS + 1)
_SHIFTS = np.fft.fftfreq(2 * _LENGTH, 1 / (2 * _LENGTH))
_COMPARED = np.where(np.abs(_SHIFTS) <= (1 - _LEAST_OVERLAP) * _LENGTH, _LENGTH - np.abs(_SHIFTS), np.inf) * _BREADTH
_ROOT_COMPARED = np.sqrt(_COMPARED)
_IS_MOVING = np.abs(_SHIFTS) > 1


def texture_of(picture: Picture, view: View, tiles: np.ndarray) -> Texture:
    """Take the heads from the `tiles` that the engine cut, and the ground from the picture."""
    heads, first, has_grain = {}, 0, False
    for rail in view.rails:
        strip = _joined(tiles[first : first + len(rail.tiles)], rail, view.tiles_long)
        first += len(rail.tiles)
        grain = _grain(strip)
        heads[rail.number, view.turned], has_grain = _spectrum(grain), has_grain or _exceeds(grain, _LEAST_HEAD_GRAIN)
        if not view.along_rail:
            heads[rail.number, True] = _spectrum(_grain(cv2.transpose(strip)))
    parallax = 1 + _GROUND_DEPTH * view.rails[0].width / (_FOCAL_LENGTH * max(picture.size))
    return Texture(heads, ground_of(picture, view), parallax, has_grain)


def ground_of(picture: Picture, view: View) -> Ground:
    return Ground(functools.partial(_ground_spectra, picture, view))


def _ground_spectra(picture: Picture, view: View) -> GroundSpectra:
    ground = {}
    for rail in view.rails:
        for side, patch in _ground_beside(rail, view, picture):
            grain = _grain(resampled(picture, patch, _BREADTH, _LENGTH, grey=True), 15)
            # Sleepers' edges are all alike, and would match one sleeper with the next.
            grain -= cv2.reduce(grain, 1, cv2.REDUCE_AVG)
            if _exceeds(grain, _LEAST_GROUND_GRAIN):
                ground[rail.number, side] = _spectrum(grain)
    return ground


def _joined(tiles: np.ndarray, rail: Rail, tiles_long: float) -> np.ndarray:
    height, width, depth = tiles.shape[1:]
    length = max(1, round(tiles_long * height))
    strip = np.empty((length, width), np.uint8)
    strip[:] = tiles[0, height // 2, :, depth // 2]  # where no tile lies, there is no grain
    for start, tile in zip(rail.starts, tiles):
        top = round(start * height)
        if -height < top < length:
            strip[max(top, 0) : top + height] = tile[max(-top, 0) : length - top, :, depth // 2]  # grey, or green
    return strip


def _ground_beside(rail: Rail, view: View, picture: Picture) -> Iterator[Tuple[int, Patch]]:
    if not view.along_rail:
        return
    tiled, count = rail.tiled._replace(most_taps=2), rail.tiles_long
    along = -rail.starts[0] / count, (view.tiles_long - rail.starts[0]) / count
    for side, across in enumerate(((0.5 - _GROUND_TO, 0.5 - _GROUND_FROM), (0.5 + _GROUND_FROM, 0.5 + _GROUND_TO))):
        patch = tiled.part(across, along)
        if all(0 < value < length for value, length in zip(patch.centre, picture.size)):
            yield side, patch


def _grain(strip: np.ndarray, rows: int = 9) -> np.ndarray:
    """What does not change along the rail, such as its own stripes and the lighting, says nothing about motion."""
    # OpenCV averages whole blocks many times faster than parts of pixels.
    across, along = (max(1, round(have / wanted)) for have, wanted in zip(strip.shape[::-1], (_BREADTH, _LENGTH)))
    blocks = cv2.resize(strip, (across * _BREADTH, along * _LENGTH))
    levels = cv2.LUT(cv2.resize(blocks, (_BREADTH, _LENGTH), interpolation=cv2.INTER_AREA), LOG_LEVELS)
    return levels - cv2.blur(levels, (1, rows))


def _exceeds(grain: np.ndarray, least: float) -> bool:
    return cv2.norm(grain, cv2.NORM_L1) > least * grain.size


def _spectrum(grain: np.ndarray) -> np.ndarray:
    spread = cv2.sqrt(cv2.blur(grain * grain, (9, 15)) + 1e-5)
    padded = np.zeros((2 * _LENGTH, cv2.getOptimalDFTSize(_BREADTH + _SIDEWAYS)), np.float32)
    padded[:_LENGTH, :_BREADTH] = grain / spread
    return cv2.dft(padded, nonzeroRows=_LENGTH)


def grain_of(spectrum: np.ndarray) -> np.ndarray:
    """Return the strip that one of a texture's spectra was made from."""
    return cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[:_LENGTH, :_BREADTH]


class _Match:
    """A match tells how well two frames' strips agree at each shift."""

    def __init__(self, earlier: Dict[Any, np.ndarray], later: Dict[Any, np.ndarray]) -> None:
        self.exists = False
        self._significance = np.zeros(2 * _LENGTH)
        for key in earlier.keys() & later.keys():
            product = cv2.mulSpectrums(earlier[key], later[key], 0, conjB=True)
            sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE).T[_NEAR_COLUMNS].max(axis=0)
            self._significance, self.exists = np.maximum(self._significance, sums / _ROOT_COMPARED), True

    def best(self, allowed: np.ndarray) -> "_Peak":
        significance = self._significance
        peak = int((significance * allowed).argmax())
        below, top, above = significance[[peak - 1, peak, (peak + 1) % len(significance)]].tolist()
        if not allowed[peak] or top < max(below, above):  # only the flank of another peak
            return _Peak(0.0, 0.0, 0.0)
        between = (below - above) / min(2 * (below - 2 * top + above), -1e-6)
        # Standing still must add up to nothing, however long it lasts.
        rows = float(_SHIFTS[peak]) + between if peak or abs(between) > 0.15 else 0.0
        return _Peak(rows, top, top / float(_ROOT_COMPARED[peak]))

    def has_rival(self, peak: "_Peak", share: float) -> bool:
        """Marks that repeat along a head, as grinding leaves them, match at many shifts and so prove none."""
        elsewhere = _IS_MOVING & (np.abs(_SHIFTS - peak.rows) > _PEAK_ROWS)
        return bool((self._significance * elsewhere).max() > max(_LEAST_RIVAL, share * peak.significance))


class _Peak(NamedTuple):
    rows: float
    significance: float
    likeness: float


def _is_sure(heads: _Match, head: _Peak, still_head: _Peak, rival_share: float) -> bool:
    """Grain also resembles itself a little way on, though far less than where it truly lies."""
    is_strong = head.significance > max(_SURE_HEAD, still_head.significance / 3) and head.likeness > _LEAST_LIKENESS
    return is_strong and not heads.has_rival(head, rival_share)


def certain_shift(earlier: Texture, later: Texture, with_parallax: bool) -> Optional[Shift]:
    """Return the shift between two frames that may lie far apart, if the heads themselves show it.

    The ground is no proof there, since one sleeper's clips match the next one's.
    """
    heads = _Match(earlier.heads, later.heads)
    head, still_head = heads.best(_IS_MOVING), heads.best(~_IS_MOVING)
    if _is_sure(heads, head, still_head, _POSSIBLE_RIVAL):
        return shift_between(earlier, later) if with_parallax else Shift(head.rows / _LENGTH)
    if still_head.likeness <= _PLAINLY_STILL or heads.has_rival(still_head, _POSSIBLE_RIVAL):
        return None
    ground = _Match(earlier.ground.spectra, later.ground.spectra)
    is_still = not ground.exists or ground.best(~_IS_MOVING).likeness > _PLAINLY_STILL
    return Shift(still_head.rows / _LENGTH) if is_still else None


def shift_between(earlier: Texture, later: Texture, with_parallax: bool = True) -> Optional[Shift]:
    """Return how far the head moved, or None if the two frames are not seen to share any track.

    If the heads are enough to tell, the ground is looked at only `with_parallax`.
    """
    heads = _Match(earlier.heads, later.heads)
    # Reflections, and the vehicle's own shadow, stand still in the picture. So motion is looked for first.
    head, still_head = heads.best(_IS_MOVING), heads.best(~_IS_MOVING)
    is_head_sure = _is_sure(heads, head, still_head, _EQUAL_RIVAL)
    if is_head_sure and not with_parallax:
        return Shift(head.rows / _LENGTH)
    ground = _Match(earlier.ground.spectra, later.ground.spectra)
    stones, still_stones = ground.best(_IS_MOVING), ground.best(~_IS_MOVING)
    is_still = still_head.likeness > _LEAST_LIKENESS and (still_stones.likeness > _LEAST_LIKENESS or not ground.exists)
    is_still |= still_stones.likeness > _PLAINLY_STILL

    if stones.significance > max(_LIKELY_GROUND, still_stones.significance / 2):
        forwards = _SHIFTS * np.sign(stones.rows)
        least, most = (abs(stones.rows) * each for each in _PARALLAX)
        near = heads.best(_IS_MOVING & (forwards > least) & (forwards < most + _SHAKE_ROWS))
        is_confirmed = near.significance > max(_CONFIRMING_HEAD, still_head.significance / 5)
        if is_confirmed and not (is_head_sure and head.significance > near.significance):
            return Shift(near.rows / _LENGTH, near.rows / stones.rows)
        if stones.significance > _SURE_GROUND and not is_head_sure:
            return Shift(stones.rows * later.parallax / _LENGTH, None, later.parallax)
    if is_head_sure:
        return Shift(head.rows / _LENGTH)
    if is_still:
        return Shift((still_head if still_head.likeness > _LEAST_LIKENESS else still_stones).rows / _LENGTH)
    return None
