"""This module keeps a varied sample of what raised no alarm, for a reviewer to find misses or label new footage."""

from typing import Iterator, List, Optional, Tuple

import numpy as np

from edge.core import verdict
from edge.core.encode import fitted, shown_pixels
from edge.core.result import Result
from edge.core.view import NO_RAIL, TOO_NARROW
from edge.survey.mark import ALL_RAILS, SAMPLE, FramePosition, Mark
from edge.vision.log_levels import LOG_LEVELS
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import resampled, straightened

MOST_SAMPLES = 1000
_EASE = 16  # the step is 1 + (samples / _EASE)² frames: about 80 samples from 800 frames, and 400 from 80,000
_CANDIDATES = 3
_THUMBNAIL, _LONGEST = 12, 640
_SAME = 0.02  # as at a standstill


class Sampler:
    """Keeps sample pictures: of the few candidates in each step, the one least like those that it has."""

    def __init__(self, kept: int) -> None:
        self._kept, self._waited = kept, 0
        self._thumbnails: List[np.ndarray] = []
        self._best: Optional[Tuple[float, np.ndarray, Mark]] = None

    def consider(self, result: Result, position: FramePosition) -> Iterator[Mark]:
        step = 1 + (self._kept // _EASE) ** 2
        self._waited += 1
        if self._kept >= MOST_SAMPLES or (step - self._waited) % max(1, step // _CANDIDATES):
            return
        self._offer(result, position)
        if self._waited >= step:
            if self._best:
                self._thumbnails.append(self._best[1])
                self._kept += 1
                yield self._best[2]
            self._best, self._waited = None, 0

    def _offer(self, result: Result, position: FramePosition) -> None:
        picture = result.frame.picture
        rails = [rail.number for rail in result.view.rails for _ in rail.tiles]
        quiet = [pair for pair in zip(rails, result.verdict.tiles) if pair[1].outcome in _QUIET]
        if picture and quiet and position.time_s is None:
            if result.verdict.outcome != verdict.HEALTHY:  # the photo is to be reviewed already
                return
            rail, patch, label, confidence = (
                ALL_RAILS,
                Patch.of(picture.whole),
                result.verdict.label or "",
                result.verdict.confidence,
            )
        elif picture and quiet:
            rail, tile = quiet[self._waited % len(quiet)]
            patch, label, confidence = tile.patch, tile.label or "", tile.confidence
        elif picture and result.verdict.reason in (NO_RAIL, TOO_NARROW):  # footage for a model that does not exist yet
            rail, patch, label, confidence = ALL_RAILS, Patch.of(picture.whole), "", 0.0
        else:
            return
        thumbnail = _thumbnail(picture, patch)
        novelty = float(np.abs(np.array(self._thumbnails) - thumbnail).mean(axis=1).min()) if self._thumbnails else 1.0
        if novelty > (self._best[0] if self._best else _SAME):
            crop = picture if patch == Patch.of(picture.whole) else straightened(picture, patch)
            crop = Picture(fitted(shown_pixels(crop), _LONGEST)) if max(crop.size) > 2 * _LONGEST else crop
            mark = Mark(
                kind=SAMPLE,
                label=label,
                rail=rail,
                confidence=confidence,
                picture=crop,
                first=position,
                last=position,
                best=position,
            )
            self._best = novelty, thumbnail, mark


_QUIET = (verdict.HEALTHY, verdict.UNCERTAIN)


def _thumbnail(picture: Picture, patch: Patch) -> np.ndarray:
    grey = resampled(picture, patch._replace(most_taps=4), _THUMBNAIL, _THUMBNAIL, grey=True)
    return LOG_LEVELS[grey.ravel()]
