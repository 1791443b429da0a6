"""This module checks a new bundle against the owner's requirements, and the bundle that it would replace."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calibration.scores import NO_LABEL, Scores
from edge.core.classes import class_key
from edge.core.verdict import UNCERTAIN
from edge.core.view import View
from edge.inspector import Inspector
from edge.model.bundle import BundleError
from edge.tools.dataset.sample import class_indexes
from engines.errors import RailedgeError
from engines.patch import Patch
from engines.preprocess import tile_picture
from export.model import ExportModel
from export.settings import Requirement

log = logging.getLogger(__name__)

_NO_WORSE = 0.02  # of macro-F1: less is within what another seed would change
_OVERALL = ("accuracy", "macro_f1")


def held_out_scores(inspector: Inspector, model: ExportModel, uncertain_is_a_miss: bool = False) -> Scores:
    """Score the bundle on `model`'s held-out tiles as it would run, with its thresholds."""
    index_of = {class_key(each.name): index for index, each in enumerate(model.classes)}
    predicted = []
    for tile in model.retained.held_out_tiles:
        picture = tile_picture(tile, model.input)
        verdict = inspector.judge(picture, View.of_one_tile(Patch.of(picture.whole))).verdict
        label = None if uncertain_is_a_miss and verdict.outcome == UNCERTAIN else verdict.label
        predicted.append(index_of.get(class_key(label or ""), NO_LABEL))
    return Scores.of(model.retained.held_out_labels, np.array(predicted), len(model.classes))


def check_requirements(new: Inspector, model: ExportModel, requirements: Sequence[Requirement]) -> None:
    names = [each.name for each in model.classes]
    report = held_out_scores(new, model, uncertain_is_a_miss=True).report(names) if requirements else {}
    failures = []
    for name, score, least in requirements:
        if score in _OVERALL:
            failures += [f"{score} is {report[score]:.3f}, not {least:g}"] * (report[score] < least)
            continue
        for each in [names[class_indexes([name], names)[0]]] if name else names:
            value, count = (report["per_class"][each][key] for key in (score, "support"))
            failures += [f"{score} of {each} is {value:.3f} on {count} photos, not {least:g}"] * (value < least)
    if failures:
        raise RailedgeError(f"No bundle is written: {'; '.join(failures)}. Train on more photos, or require less.")


def compare_with_old(new: Inspector, folder: Path, model: ExportModel, even_if_worse: bool) -> None:
    try:
        old = Inspector(folder, backend="cpu")
    except BundleError:
        log.warning("The bundle that is there does not open, so it is not compared.")
        return
    with old:
        before, after = (held_out_scores(each, model).macro_f1 for each in (old, new))
        if old.bundle.manifest.input.width > model.input.width:
            log.warning("The old model takes larger tiles than those held out, so it may be better than it scores.")
    print(f"Macro-F1 on {len(model.retained.held_out_labels)} held-out photos: old {before:.3f}, new {after:.3f}")
    if after < before - _NO_WORSE and not even_if_worse:
        raise RailedgeError(f"The new model is worse, so {folder} stays. Choose another --out, or add --even-if-worse.")
