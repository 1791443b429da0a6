"""This module learns how the fastenings on one side of a rail look, and tells how one differs from them."""

import collections
import statistics
from typing import Deque, List, NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from edge.core.fastenings import HIDDEN, MISSING, SOUND, UNUSUAL
from edge.vision.fastenings.edges import EITHER_WAY, edges, mirrored

SIZE, SLACK, CELL = 20, 3, 2  # a glimpse has SIZE cells a side, and SLACK more all round, of CELL pixels each
_FEWEST = 5  # fastenings that are alike make a kind
_MOST_KINDS, _REMEMBERED, _WELL_KNOWN, _LEARNING_RATE = 3, 48, 20, 0.06
_STOCK_EVERY = 4  # fastenings
_NO_LIKENESS, _SOME_LIKENESS, _LEAST_OF_A_KIND, _CLEAR_KIND = 0.22, 0.32, 0.52, 0.6
# These are ratios to what is usual for the kind.
_BARE, _WHOLE, _CLUTTERED, _ROUGH, _DARK = 0.55, 0.85, 1.7, 2.0, 0.35
_BARE_KIND, _PLAINLY_ALIKE = 0.5, 0.75
_GLARE = 245
_TAPER = np.outer(*[np.hanning(SIZE + 2)[1:-1]] * 2).astype(np.float32)
_CORE = np.flatnonzero(_TAPER > 0.4)
_UNSHIFTED = slice(SLACK, SLACK + SIZE), slice(SLACK, SLACK + SIZE)


class Glimpse:
    """A glimpse is the place of one fastening, as edges."""

    def __init__(self, grey: np.ndarray, is_ground: np.ndarray) -> None:
        """`is_ground` is 0 for each column of cells that shows the rail's head, and otherwise 1."""
        cells, mask = edges(grey, CELL), is_ground[:, None]
        shape = cv2.GaussianBlur(cells / np.sqrt(cells[..., :1] + np.float32(0.004)), (3, 3), 0.6)
        # The edges of the rail and of the sleeper run right through, and are there with or without a fastening.
        shape = (shape - shape.mean(axis=0)) * mask
        self.shape = (shape - shape.sum(axis=1, keepdims=True) / max(float(mask.sum()), 1.0)) * mask
        self.power = np.einsum("ijk,ijk->ij", self.shape, self.shape)
        self.strength = cv2.GaussianBlur(cells[..., 0], (3, 3), 0.6) + np.float32(0.002)
        quarter = len(grey) // 4
        self.level = cv2.mean(grey[quarter:-quarter, quarter:-quarter])[0]
        self.is_ground = is_ground


class _Fit(NamedTuple):
    """This says how a glimpse has to lie to fit a kind. A clip may be driven in from either end, and so be mirrored."""

    box: Tuple[slice, slice] = _UNSHIFTED
    is_mirrored: bool = False

    def shape(self, glimpse: Glimpse) -> np.ndarray:
        return mirrored(glimpse.shape[self.box]) if self.is_mirrored else glimpse.shape[self.box]

    def strength(self, glimpse: Glimpse) -> np.ndarray:
        return glimpse.strength[self.box][:: -1 if self.is_mirrored else 1]


class Comparison(NamedTuple):
    """This is how a glimpse compares with a kind of fastening, where the two fit best."""

    likeness: float  # a correlation
    relief: float  # the strength of the edges where the fastening has its own
    clutter: float  # and around it, where the sleeper is smooth
    roughness: float  # and even in the smoother parts of its middle
    detail: float  # how much shape it has in all
    level: float
    fit: _Fit


class Kind:
    """A kind is the mean of fastenings that look alike. It follows slow changes, as of the light."""

    def __init__(self, first: Glimpse) -> None:
        self._shape, self._strength = first.shape[_UNSHIFTED].copy(), first.strength[_UNSHIFTED].copy()
        self._is_ground, self._count = first.is_ground[_UNSHIFTED[1]], 1
        self._recent: Deque[Comparison] = collections.deque(maxlen=_REMEMBERED)
        self._take_stock()
        self.usual = self.compare(first)

    def _take_stock(self) -> None:
        weighted = self._shape * _TAPER[..., None]
        self._weighted = np.array([weighted.ravel(), mirrored(weighted).ravel()]).T
        self.detail = float(np.sqrt(np.vdot(weighted, self._shape)))
        self._busy = _CORE[self._shape[..., 0].ravel()[_CORE].argsort()[len(_CORE) // 2 :]]
        near_edges = cv2.dilate(self._strength, np.ones((3, 3), np.uint8)) * (1 + 4 * _TAPER) + (1 - self._is_ground)
        self._quiet = near_edges.ravel().argsort()[: SIZE * SIZE // 4]

    def compare(self, glimpse: Glimpse) -> Comparison:
        powers = _shifted(glimpse.power).dot(_TAPER.ravel())
        matches = _shifted(glimpse.shape).dot(self._weighted) / (np.sqrt(powers)[:, None] * self.detail + 1e-9)
        shift, way = divmod(int((matches * EITHER_WAY).argmax()), 2)
        likeness, detail = float(matches[shift, way]), float(np.sqrt(powers[shift])) + 1e-6
        row, column = divmod(shift, 2 * SLACK + 1)
        box = slice(row, row + SIZE), slice(column, column + SIZE)
        fit = _Fit(box, bool(way)) if likeness > _NO_LIKENESS else _Fit()
        strength = fit.strength(glimpse).ravel()
        shares = (self._busy, 0.5), (self._quiet, 0.5), (_CORE, 0.25)
        relief, clutter, roughness = (float(np.sort(strength[at])[int(share * len(at))]) for at, share in shares)
        return Comparison(likeness, relief, clutter, roughness, detail, glimpse.level + 1, fit)

    def learn(self, glimpse: Glimpse, comparison: Comparison) -> None:
        self._count += 1
        rate = max(1 / self._count, _LEARNING_RATE)
        self._shape += rate * (comparison.fit.shape(glimpse) - self._shape)
        self._strength += rate * (comparison.fit.strength(glimpse) - self._strength)
        self._recent.append(comparison)
        if self._count > _WELL_KNOWN and self._count % _STOCK_EVERY:  # by then it changes slowly
            return
        latest = list(self._recent)[-_REMEMBERED // 3 :]
        self.usual = Comparison(*map(statistics.median, list(zip(*latest))[:-1]), _Fit())  # type: ignore[call-arg]
        self._take_stock()

    @property
    def least_likeness(self) -> float:
        """Give the likeness below which a fastening is not of this kind. It rises once all have proved much alike."""
        least = min(0.62 * self.usual.likeness, 0.48)
        if len(self._recent) < _WELL_KNOWN:
            return least
        return max(least, min(min(each.likeness for each in self._recent) - 0.22, 0.66))

    def state_of(self, seen: Comparison) -> str:
        usual = self.usual
        relief, clutter, roughness, detail = (own / other for own, other in zip(seen[1:5], usual[1:5]))
        # The fainter its edges, the more alike it has to be.
        least = self.least_likeness
        if clutter < _CLUTTERED:
            least *= float(np.interp(min(relief, detail), (0.75, 1.0), (1.0, 0.58)))
        faintness = min(max(relief, roughness), detail)
        if seen.likeness >= np.interp(faintness, (0.55, 0.75), (max(0.8 * usual.likeness, 0.65), least)):
            return SOUND
        is_unlit = seen.level < _DARK * usual.level or seen.level > max(_GLARE, 1.1 * usual.level)
        is_rough = seen.roughness > _ROUGH * usual.clutter
        is_buried = clutter > (_CLUTTERED if is_rough or relief > _BARE else 2 * _CLUTTERED)
        is_heap = is_rough and roughness > _WHOLE and seen.likeness < _NO_LIKENESS
        # Stones that lie on a fastening add to its edges, where damage takes some away.
        is_strewn = relief > 0.95 and roughness > _WHOLE and (clutter > 1 or seen.likeness > _NO_LIKENESS)
        # Where even the sound ones are hard to make out, only a plainly bare place tells anything.
        is_vague = usual.likeness < _CLEAR_KIND and max(relief, roughness) > _BARE
        if is_unlit or is_buried or is_heap or is_strewn or is_vague:
            return HIDDEN
        return MISSING if min(relief, detail) < _BARE else UNUSUAL


def _shifted(cells: np.ndarray) -> np.ndarray:
    """Return a row for each way in which the glimpse may be shifted."""
    steps = 2 * SLACK + 1
    view = as_strided(cells, (steps, steps, SIZE, SIZE, *cells.shape[2:]), cells.strides[:2] + cells.strides)
    return view.reshape(steps * steps, -1)


def _kind_among(glimpses: Sequence[Glimpse]) -> Optional[Kind]:
    """Return the kind that several of them share, or None."""
    if len(glimpses) < _FEWEST:
        return None
    shapes = [each.shape[_UNSHIFTED] * _TAPER[..., None] for each in glimpses]
    shapes = [each / (np.linalg.norm(each) + 1e-9) for each in shapes]
    own, turned_over = (np.reshape(each, (len(shapes), -1)) for each in (shapes, list(map(mirrored, shapes))))
    pairs = np.maximum(own.dot(own.T), own.dot(turned_over.T))
    first, *others = (glimpses[at] for at in (-pairs[np.median(pairs, axis=1).argmax()]).argsort())
    kind, members = Kind(first), 1
    for each in others:  # each is compared before it is learned, and so never with itself
        comparison = kind.compare(each)
        if comparison.likeness > _SOME_LIKENESS if members < 3 else kind.state_of(comparison) == SOUND:
            kind.learn(each, comparison)
            members += 1
    return kind if members >= _FEWEST and kind.usual.likeness >= _LEAST_OF_A_KIND else None


class Judge:
    """Judges the fastenings on one side of one rail. It knows the last few kinds that it has met."""

    def __init__(self) -> None:
        self._kinds: List[Kind] = []  # the latest first

    @property
    def has_learned(self) -> bool:
        return bool(self._kinds)

    def judge(self, glimpse: Glimpse) -> Tuple[str, float]:
        """Return the fastening's state and a confidence in it. It learns from a sound one."""
        verdicts: List[Tuple[str, float]] = []
        for kind in self._kinds:
            seen = kind.compare(glimpse)
            state, share = kind.state_of(seen), min(1.0, max(0.0, seen.likeness / kind.usual.likeness))
            if state == SOUND:
                kind.learn(glimpse, seen)
                self._kinds.insert(0, self._kinds.pop(len(verdicts)))
                return SOUND, share
            verdicts.append((state, 1 - share / 2))
        return verdicts[0] if verdicts else (HIDDEN, 0.0)

    def learn_kind(self, glimpses: Sequence[Glimpse], is_overdue: bool, fitting: Optional[Glimpse] = None) -> bool:
        """Learn a further kind if several of these are alike, and if `fitting` is plainly one of them.

        Until it `is_overdue`, bare sleepers make no kind.
        """
        kind = _kind_among(glimpses)
        if kind is None or (self._kinds and kind.detail < _BARE_KIND * self._kinds[0].detail and not is_overdue):
            return False
        if fitting and kind.compare(fitting).likeness < _PLAINLY_ALIKE * kind.usual.likeness:
            return False
        self._kinds = [kind, *self._kinds[: _MOST_KINDS - 1]]
        return True
