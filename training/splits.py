"""This module holds out photos so that runs, videos and copies each stay on one side."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from edge.input.files import natural_order
from training.copies import copies
from training.photos import Photo

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
_FAIR, _BEARABLE = (0.08, 0.35), (1e-9, 0.6)  # the least and the most of a class that may be held out
_FEW = 5  # a class with fewer tiles does not steer the split
_MOST_TILES = 0.8
_SEGMENTS = 5
_SEARCH = 3000


def hold_out(photos: Sequence[Photo], names: Sequence[str], seed: int) -> np.ndarray:
    """Return for each photo whether it is held out."""
    counts = np.array([np.bincount([tile.label for tile in photo.tiles], minlength=len(names)) for photo in photos])
    random = np.random.default_rng(seed)
    chosen = _split(photos, counts, random)
    for index, name in enumerate(names):
        members = np.flatnonzero(counts[:, index])
        if len(members) >= _FEW and not chosen[members].any():
            log.warning("Too few runs show %s to hold out a whole one. Its scores will flatter the model.", name)
            chosen[members] = _split(
                [photos[member] for member in members.tolist()], counts[members][:, [index]], random
            )
    return chosen


def _split(photos: Sequence[Photo], counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Split by the coarsest grouping of names that is fair, since names that start alike were taken together."""
    counts, pairs = counts[:, counts.any(axis=0)], list(copies(photos, photos))
    totals = counts.sum(axis=0)

    def is_within(chosen: np.ndarray, limits: tuple[float, float]) -> bool:
        """Tell whether most classes are held out within the limits. A rare one does not break up the others' runs."""
        shares, is_common = counts[chosen].sum(axis=0) / totals, totals >= _FEW
        fits = ((limits[0] <= shares) & (shares <= limits[1])) | ~is_common
        return bool(
            chosen.any()
            and (shares[is_common] <= _BEARABLE[1]).all()
            and totals[fits].sum() >= _MOST_TILES * totals.sum()
        )

    for keys in _groupings(photos):
        chosen = _best_split(_connected_groups(keys, pairs), counts, random)
        if is_within(chosen, _FAIR):
            return chosen
    if is_within(chosen, _BEARABLE) or (totals < _FEW).all():
        return chosen
    cause = "too few videos" if any(photo.recording for photo in photos) else "too many near-copies"
    log.warning("There are %s to keep each on one side. Scores will flatter the model.", cause)
    identical = [(one, other) for one, other in pairs if photos[one].digest == photos[other].digest]
    return _best_split(_connected_groups(_video_segments(photos), identical), counts, random)


def _groupings(photos: Sequence[Photo]) -> Iterator[list[str]]:
    first_names: dict[str, str] = {}
    names = [first_names.setdefault(photo.recording, photo.name) if photo.recording else photo.name for photo in photos]
    names, groups = [natural_order(name) for name in names], 1
    for length in range(1, max(map(len, names))):
        keys = [name[:length] for name in names]
        if len(set(keys)) > 1.2 * groups:
            groups = len(set(keys))
            yield keys
    yield [photo.recording or photo.source for photo in photos]


def _video_segments(photos: Sequence[Photo]) -> list[str]:
    keys = [photo.source for photo in photos]
    members: dict[str, list[int]] = {}
    for index in sorted(range(len(photos)), key=lambda index: photos[index].name):
        members.setdefault(photos[index].recording, []).append(index)
    for recording, indexes in members.items():
        for rank, index in enumerate(indexes if recording else ()):
            keys[index] = f"{recording} {_SEGMENTS * rank // len(indexes)}"
    return keys


def _connected_groups(keys: Sequence[str], pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    """Return a group number for each photo, which is the same for equal keys and for copies."""
    first: dict[str, int] = {}
    links = np.array([*pairs, *((index, first.setdefault(key, index)) for index, key in enumerate(keys))])
    return connected_components(coo_array((np.ones(len(links)), links.T), (len(keys),) * 2), directed=False)[1]


def _best_split(groups: np.ndarray, counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    shares = np.zeros((groups.max() + 1, counts.shape[1]))
    np.add.at(shares, groups, counts / counts.sum(axis=0))

    def cost(held: np.ndarray) -> float:
        return float(np.square(held - HELD_OUT_SHARE).sum() + 0.1 * (held == 0).sum() + 9 * (held > 0.999).sum())

    def attempt() -> tuple[float, list[int]]:
        held, taken = np.zeros(counts.shape[1]), []
        for group in random.permutation(len(shares)).tolist():
            if cost(held + shares[group]) < cost(held):
                held = held + shares[group]
                taken.append(group)
        return cost(held), taken

    return np.isin(groups, min(attempt() for _ in range(min(50, 1 + _SEARCH // len(shares))))[1])
