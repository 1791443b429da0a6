"""This module calibrates a head's probabilities, and sets the alarm threshold."""

import numpy as np

_FLOOR = 1e-3  # no class is impossible, though no tree voted for it
_TEMPERATURES = np.geomspace(0.33, 3, 45)
_BINS = 10


def temperature_scaled(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Sharpen the probabilities below a temperature of 1, and flatten them above it. Their order is kept."""
    if temperature == 1:
        return probabilities
    powers = (probabilities + _FLOOR) ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the temperature that best fits held-out pictures.

    One imagined mistake keeps a small, perfect set from claiming certainty.
    """
    classes = probabilities.shape[1]
    doubt = 1 / (len(truth) + 2)
    targets = np.where(np.eye(classes, dtype=bool)[truth], 1 - doubt, doubt / (classes - 1))
    losses = [-(targets * np.log(temperature_scaled(probabilities, each) + 1e-12)).sum() for each in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmin(losses)])


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean distance between confidence and accuracy, over ten bins of confidence."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth))


def alarm_threshold(sound_scores: np.ndarray, budget: float) -> float:
    """Return the lowest threshold that no more than the share `budget` of the sound tiles reach."""
    allowed = min(int(budget * len(sound_scores)), len(sound_scores) - 1)
    return float(np.clip(np.sort(sound_scores)[::-1][allowed] + 1e-4, 0.05, 1))
