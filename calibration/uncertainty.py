"""This module gives ROC curves, and 95% intervals for scores. It takes the pictures to be independent."""

import math
from typing import Dict, List, Optional, Tuple

import numpy as np

from calibration.scores import Scores

Interval = List[float]
_Z = 1.96
_RESAMPLES = 1000


def share_interval(hits: int, count: int) -> Interval:
    """Return Wilson's interval for a share, which stays wide for 7 of 7."""
    if not count:
        return [0.0, 1.0]
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return [max(0.0, centre - half), min(1.0, centre + half)]


def f1_interval(hits: int, mistakes: int) -> Interval:
    """F1 rises with the share of hits among hits, misses and false calls, so it takes that share's interval."""
    return [2 * share / (1 + share) for share in share_interval(hits, hits + mistakes)]


def macro_f1_interval(scores: Scores) -> Interval:
    """Resample each class's pictures for an interval.

    One more picture, of any verdict, keeps a perfect score in doubt.
    """
    random = np.random.RandomState(0)
    counts = scores.confusion + 1 / scores.confusion.size
    rows = [random.multinomial(size, row / row.sum(), _RESAMPLES) for size, row in zip(scores.support, counts)]
    low, high = np.percentile([Scores(each).macro_f1 for each in np.stack(rows, axis=1)], (2.5, 97.5)).tolist()
    return [min(low, scores.macro_f1), max(high, scores.macro_f1)]


def roc(is_positive: np.ndarray, score: np.ndarray) -> Dict[str, np.ndarray]:
    """Return the falling thresholds, and the shares of the positives and of the others that reach each."""
    values, rank = np.unique(-score, return_inverse=True)

    def reaching(chosen: np.ndarray) -> np.ndarray:
        return np.append(0, np.bincount(rank[chosen], minlength=len(values)).cumsum()) / max(chosen.sum(), 1)

    return {"threshold": np.append(1, -values), "recall": reaching(is_positive), "false_alarms": reaching(~is_positive)}


def roc_auc(is_positive: np.ndarray, score: np.ndarray) -> Tuple[Optional[float], Optional[Interval]]:
    """Return the area under the ROC curve and Hanley and McNeil's interval, or None for both if a side is empty."""
    positives, others = int(is_positive.sum()), int((~is_positive).sum())
    if not (positives and others):
        return None, None
    curve = roc(is_positive, score)
    area = float(np.diff(curve["false_alarms"]).dot(curve["recall"][1:] + curve["recall"][:-1]) / 2)
    near = min(area, 1 - 0.5 / min(positives, others))  # a perfect score on few pictures is not a certain one
    variance = near * (1 - near) + (positives - 1) * (near / (2 - near) - near**2)
    variance += (others - 1) * (2 * near**2 / (1 + near) - near**2)
    half = _Z * math.sqrt(max(variance, 0) / (positives * others))
    return area, [max(0.0, area - half), min(1.0, area + half)]
