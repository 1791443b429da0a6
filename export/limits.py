"""This module sets a bundle's limits: what is unfamiliar, and what raises an alarm."""

import logging

import numpy as np
from sklearn.linear_model import LogisticRegression

from calibration.confidence import alarm_threshold
from edge.core.classes import DEFECT, HEALTHY, roles_on_track
from edge.core.tiling import RAIL
from edge.model.novelty import Novelty
from edge.vision.scale import tiles_per_km
from engines.errors import RailedgeError
from export.model import ExportModel
from export.settings import AlarmBudget
from training.retained import RetainedData

log = logging.getLogger(__name__)

_FAMILIAR_TRAINING_PERCENT, _FAMILIAR_HELD_OUT_PERCENT = 99.5, 95
# Where a classifier tells other things from rail, the distance may be wide, so an unusual defect is still judged.
_MARGIN, _WIDE_MARGIN = 1.1, 1.5
_MOST_ROWS, _MOST_LOGITS = 10_000, 3.0


def fit_novelty(retained: RetainedData, held_out: np.ndarray) -> tuple[Novelty, float]:
    """Return the novelty detector, and the distance past which a tile is unfamiliar."""
    novelty, training = Novelty.fit(retained.features, retained.labels), retained.features
    training, ood = training[:: 1 + len(training) // _MOST_ROWS], retained.ood_features
    # The statistics fit the training photos too well when those are few, so held-out ones count too.
    familiar = max(
        np.percentile(novelty.distance(training), _FAMILIAR_TRAINING_PERCENT),
        np.percentile(novelty.distance(held_out), _FAMILIAR_HELD_OUT_PERCENT),
    )
    if not len(ood):
        return novelty, _MARGIN * float(familiar)
    scale, sides = training.std() + 1e-9, np.repeat([0, 1], [len(training), len(ood)])
    line = LogisticRegression(alpha=10, class_weight="balanced", max_iter=1000)
    line.fit(np.concatenate([training, ood]) / scale, sides)
    weights = line.coef_[0] / scale
    # Real things lie nearer to rail than synthetic ones do, so the line moves as near to the rail as it can.
    bias = -1e-3 + min(
        line.intercept_[0] + _MOST_LOGITS,
        -np.percentile(training @ weights, _FAMILIAR_TRAINING_PERCENT),
        -np.percentile(held_out @ weights, _FAMILIAR_HELD_OUT_PERCENT + 2),
    )
    return novelty._replace(ood_boundary=np.append(weights, bias).astype(np.float32)), _WIDE_MARGIN * float(familiar)


def threshold_for_budget(budget: AlarmBudget, model: ExportModel, probabilities: np.ndarray) -> float:
    """Return the alarm threshold that keeps the budget on the held-out tiles' `probabilities`."""
    roles = np.array([each.role for each in roles_on_track(model.classes)])
    truth = roles[model.retained.held_out_labels]
    if DEFECT not in roles or HEALTHY not in truth:
        raise RailedgeError("An alarm budget needs a defect class, and healthy photos among those held out.")
    if budget.per_km and model.tiling.mode != RAIL:
        raise RailedgeError("A model of whole pictures has no scale. Give the budget as a share, like 1%.")
    share = budget.amount / tiles_per_km(model.tiling) if budget.per_km else budget.amount
    scores, is_healthy = probabilities[:, roles == DEFECT].max(axis=1), truth == HEALTHY
    threshold = alarm_threshold(scores[is_healthy], share)
    found = (scores[truth == DEFECT] >= threshold).sum()
    log.info("The alarm threshold is %.2f. It finds %d of %d held-out defects.", threshold, found, sum(truth == DEFECT))
    if share * is_healthy.sum() < 1:
        log.warning("%d healthy held-out tiles are too few to show that the budget is kept.", is_healthy.sum())
    return threshold
