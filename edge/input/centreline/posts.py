"""This module works out what the posts' numbers mean, by checking them against the distances between the posts."""

import logging
from typing import Dict, List, Sequence, Tuple

import numpy as np

from edge.core.chainage import KM_METRES, Chainage, ChainageForm, names_a_unit, parse_chainage, readings, units_in
from edge.core.fix import PositionError
from edge.input.centreline.geometry import Vertex
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

# Each is how far the chainage between posts may be from their distance, as the logarithm of a ratio.
_FITS, _FITS_UNEXPECTEDLY, _FITS_WELL, _FITS_EXACTLY = 0.223, 0.1, 0.05, 0.015
_LEAST_MISFIT_M = 30.0
_WRITE_THEM = "Write them like 12+345, 12m 345y, 12m 34ch, MP 12.5 or Sta 100+50"
PostChainages = List[Chainage]  # one for each post


def read_posts(path: str, posts: Sequence[Vertex], along: np.ndarray) -> Tuple[np.ndarray, ChainageForm]:
    """Returns each post's chainage in metres, and their form. `along` are their distances from the line's start."""
    candidates = _candidates(posts)
    name = _best(path, candidates, along) if np.diff(along).any() else _stated(posts, candidates)
    metres = _metres(candidates[name])
    _warn_of_misfits(path, posts, metres, along)
    forms = [each.form for each in candidates[name]]
    return metres, max(dict.fromkeys(forms), key=forms.count)


def _candidates(posts: Sequence[Vertex]) -> Dict[str, PostChainages]:
    """Returns the ways to read all the posts. One that names its unit may differ from the others."""
    each = [readings(post.chainage, post.heading) for post in posts]
    for post, found in zip(posts, each):
        if not found:
            raise PositionError(f"`{post.chainage[:40]}` is not a chainage. {_WRITE_THEM}")
    bare = [found for post, found in zip(posts, each) if not names_a_unit(post.chainage)]
    names = {name: None for found in bare or each for name in found}
    candidates = {
        name: [found.get(name) or next(iter(found.values())) for found in each]
        for name in names
        if all(name in found or len(found) == 1 for found in bare or each)
    }
    if not candidates:
        raise PositionError(f"its chainages are written in different ways. {_WRITE_THEM}")
    return candidates


def _metres(reading: PostChainages) -> np.ndarray:
    return np.array([each.metres for each in reading])


def _misfits(metres: np.ndarray, along: np.ndarray) -> np.ndarray:
    distances = np.diff(along)
    return np.abs(np.log(np.maximum(np.abs(np.diff(metres))[distances > 0], 1e-9) / distances[distances > 0]))


def _best(path: str, candidates: Dict[str, PostChainages], along: np.ndarray) -> str:
    misfits = {name: _misfits(_metres(reading), along) for name, reading in candidates.items()}
    typical = {name: float(np.median(each)) for name, each in misfits.items()}
    mean = {name: float(each.clip(0, 1).mean()) for name, each in misfits.items()}
    likeliest = next(iter(candidates))
    is_metric = {name: reading[0].form is KM_METRES for name, reading in candidates.items()}
    fitting = [n for n in candidates if typical[n] < (_FITS if n == likeliest or is_metric[n] else _FITS_UNEXPECTEDLY)]
    if not fitting:
        if len(candidates) == 1 or (likeliest == KM_METRES.name and not any("stations" in n for n in candidates)):
            return likeliest  # they say what they are, and the misfit gets a warning
        raise PositionError(
            f"its chainages fit the distances neither as metres nor as kilometres, miles or feet. {_WRITE_THEM}"
        )
    first, closest = fitting[0], min(fitting, key=mean.__getitem__)
    if is_metric[first]:  # a yard is nearly a metre, and a coarse line is shorter than its track
        if typical[first] > _FITS_WELL and mean[closest] < _FITS_EXACTLY:
            raise PositionError(f"its chainages fit the distances better as {closest} than as {first}. {_WRITE_THEM}")
        return first
    best, *rivals = (name for name in fitting if mean[name] <= mean[closest] + _FITS_EXACTLY)
    for rival in rivals:
        if np.abs(_metres(candidates[rival]) - _metres(candidates[best])).max() > 1:
            raise PositionError(f"its chainages fit the distances both as {best} and as {rival}. {_WRITE_THEM}")
    log.info("The chainages in %s are read as %s.", path, best)
    return best


def _stated(posts: Sequence[Vertex], candidates: Dict[str, PostChainages]) -> str:
    """With no distance to check against, a post has to say what it is."""
    post = posts[0]
    if names_a_unit(post.chainage):
        try:
            parse_chainage(post.chainage)
        except RailedgeError as error:
            raise PositionError(str(error)) from None
    elif len(units_in(post.heading)) != 1:
        raise PositionError(f"its one chainage, `{post.chainage}`, has no unit. {_WRITE_THEM}")
    return next(iter(candidates))


def _warn_of_misfits(path: str, posts: Sequence[Vertex], metres: np.ndarray, along: np.ndarray) -> None:
    distances, steps = np.diff(along), np.diff(metres)
    steps *= -1 if len(steps) and np.median(steps) < 0 else 1
    errors = np.abs(steps - distances) * (distances > 0)  # two posts at one point are a jump
    wrong = np.flatnonzero(errors > np.maximum(_FITS_WELL * distances, _LEAST_MISFIT_M))
    if len(wrong):
        worst = wrong[errors[wrong].argmax()]
        log.warning(
            "In %s, the posts %s and %s lie %.0f m apart, but their chainages differ by %.0f m%s. "
            "They are used as written, so check them.",
            *(path, posts[worst].chainage, posts[worst + 1].chainage, distances[worst], steps[worst]),
            f", and {len(wrong) - 1} more pairs disagree" if len(wrong) > 1 else "",
        )
