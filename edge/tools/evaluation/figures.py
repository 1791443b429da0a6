"""This module turns predictions into scores with their intervals."""

import collections
from typing import Any, Dict, Sequence, Tuple

import numpy as np

from calibration.confidence import calibration_error
from calibration.scores import NO_LABEL, Scores
from calibration.uncertainty import f1_interval, macro_f1_interval, roc_auc, share_interval
from edge.core.classes import DEFECT, HEALTHY
from edge.core.verdict import FINDING, OUTCOMES, UNCERTAIN, UNUSABLE
from edge.model.manifest import Manifest
from edge.tools.dataset.sample import class_indexes
from edge.tools.evaluation.predictions import Prediction


def as_arrays(predictions: Sequence[Prediction], names: Sequence[str]) -> Tuple[np.ndarray, np.ndarray]:
    """Return the true class indexes and the probabilities, which are all 0 where there is no label."""
    rows = [[prediction.tile.probabilities.get(name, 0.0) for name in names] for prediction in predictions]
    return class_indexes([prediction.truth for prediction in predictions], names), np.array(rows)


def figures(predictions: Sequence[Prediction], manifest: Manifest) -> Dict[str, Any]:
    """Return every score. An uncertain picture counts by its label, except under `abstentions_as_misses`."""
    names = manifest.class_names
    truth, probabilities = as_arrays(predictions, names)
    predicted = np.array(
        [NO_LABEL if each.tile.label is None else names.index(each.tile.label) for each in predictions]
    )
    outcomes = np.array([prediction.tile.outcome for prediction in predictions])
    abstained, labelled = np.isin(outcomes, (UNCERTAIN, UNUSABLE)), predicted != NO_LABEL
    scores = Scores.of(truth, predicted, len(names))
    is_healthy = np.isin(truth, manifest.indexes_of(HEALTHY))
    called_defect = np.isin(predicted, manifest.indexes_of(DEFECT))
    return {
        **_with_intervals(scores, names, truth, probabilities),
        "confusion": {name: dict(zip(names, row)) for name, row in zip(names, scores.confusion.tolist())},
        "without_label": dict(zip(names, scores.confusion[:, -1].tolist())),
        "outcomes": {**dict.fromkeys(OUTCOMES, 0), **collections.Counter(outcomes.tolist())},
        "abstentions": int(abstained.sum()),
        "abstention_rate": float(abstained.mean()),
        "abstentions_as_misses": Scores.of(truth, np.where(abstained, NO_LABEL, predicted), len(names)).report(names),
        "healthy_called_defect": float(called_defect[is_healthy].mean()) if is_healthy.any() else None,
        "false_alarm_rate": float((outcomes[is_healthy] == FINDING).mean()) if is_healthy.any() else None,
        "calibration_error": calibration_error(probabilities[labelled], truth[labelled]) if labelled.any() else None,
    }


def _with_intervals(scores: Scores, names: Sequence[str], truth: np.ndarray, rows: np.ndarray) -> Dict[str, Any]:
    report, macro = scores.report(names), macro_f1_interval(scores)
    mistakes = scores.support + scores.predicted - 2 * scores.correct
    report["intervals"] = {"accuracy": share_interval(int(scores.correct.sum()), len(truth)), "macro_f1": macro}
    for index, each in enumerate(report["per_class"].values()):
        each["roc_auc"], auc_interval = roc_auc(truth == index, rows[:, index])
        each["intervals"] = {
            "precision": share_interval(int(scores.correct[index]), int(scores.predicted[index])),
            "recall": share_interval(int(scores.correct[index]), each["support"]),
            "f1": f1_interval(int(scores.correct[index]), int(mistakes[index])),
            "roc_auc": auc_interval,
        }
    return report
