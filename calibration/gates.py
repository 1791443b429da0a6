"""These gates guard reduced precision. Each returns why it failed, or None."""

from typing import Optional, Sequence

import numpy as np

from calibration.scores import Scores

MACRO_F1_KEPT = 0.99
RECALL_LOST = 0.02
# Per precision: a tile's feature error relative to its length, and the change in any of its probabilities.
REFERENCE_TOLERANCE = {"fp32": (0.01, 0.05), "fp16": (0.03, 0.1), "int8": (0.2, 0.2)}


def accuracy_gate(truth: np.ndarray, fp32: np.ndarray, reduced: np.ndarray, names: Sequence[str]) -> Optional[str]:
    """Compare the labels of held-out tiles at export. One flipped tile is always forgiven."""
    baseline = Scores.of(truth, fp32, len(names))
    failure = _loss(baseline, Scores.of(truth, reduced, len(names)), names)
    if failure is None:
        return None
    for flipped in np.flatnonzero(fp32 != reduced):
        forgiven = reduced.copy()
        forgiven[flipped] = fp32[flipped]
        if _loss(baseline, Scores.of(truth, forgiven, len(names)), names) is None:
            return None
    return failure


def _loss(baseline: Scores, reduced: Scores, names: Sequence[str]) -> Optional[str]:
    if reduced.macro_f1 < MACRO_F1_KEPT * baseline.macro_f1:
        return f"macro-F1 fell from {baseline.macro_f1:.3f} to {reduced.macro_f1:.3f}"
    too_many_lost = baseline.correct - reduced.correct > RECALL_LOST * baseline.support
    if too_many_lost.any():
        index = int(too_many_lost.argmax())
        return f"recall of {names[index]} fell from {baseline.recall[index]:.3f} to {reduced.recall[index]:.3f}"
    return None


def feature_error(expected: np.ndarray, features: np.ndarray) -> float:
    """Return the worst tile's error, relative to the length of its expected features."""
    lengths = np.maximum(np.linalg.norm(expected, axis=1), 1e-6)
    return float((np.linalg.norm(features - expected, axis=1) / lengths).max())


def feature_gate(expected: np.ndarray, features: np.ndarray, precision: str) -> Optional[str]:
    """Check that an engine reproduces the features that are stored for the reference tiles."""
    if features.shape != expected.shape:
        return f"it gives features of shape {features.shape}, not {expected.shape}"
    if not np.isfinite(features).all():
        return "its features are not finite"
    error, allowed = feature_error(expected, features), REFERENCE_TOLERANCE[precision][0]
    return f"its features are off by {error:.1%}, and {allowed:.0%} is allowed" if error > allowed else None


def probability_gate(expected: np.ndarray, probabilities: np.ndarray, precision: str) -> Optional[str]:
    """Check that an engine's features give the probabilities that are stored for the reference tiles."""
    change, allowed = float(np.abs(probabilities - expected).max()), REFERENCE_TOLERANCE[precision][1]
    return None if change <= allowed else f"a probability is off by {change:.2f}, and {allowed} is allowed"
