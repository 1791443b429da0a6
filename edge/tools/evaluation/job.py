"""This module does edge-eval's work: it scores a bundle on labelled pictures, through the deployed pipeline."""

import json
import logging
from pathlib import Path
from typing import Dict, NamedTuple, Optional, Sequence

from edge.core.files import write_file
from edge.runtime.settings import ModelSettings
from edge.runtime.task import open_inspector
from edge.tools.dataset.layouts import read_sets
from edge.tools.dataset.sample import TEST, TRAIN, UNSPLIT, VAL
from edge.tools.evaluation.figures import figures
from edge.tools.evaluation.predictions import Predictions
from edge.tools.evaluation.text import evaluation_text
from engines.errors import RailedgeError
from engines.picture import Rect

log = logging.getLogger(__name__)

_LEARNED = "The model was trained on a set of this name. Photos that it has learned will flatter it."


class EvaluationSettings(NamedTuple):
    """Says which bundle is scored on which data."""

    data: str
    split: Optional[str]
    new_names: Dict[str, str]  # for classes of the data
    every: int  # takes every nth frame of a video
    model: ModelSettings
    rois: Sequence[Sequence[int]] = ()
    unboxed_is_healthy: bool = True
    html: Optional[Path] = None
    as_json: bool = False


def run_evaluation(settings: EvaluationSettings) -> bool:
    """Scores the bundle, and prints the result. Returns whether every picture could be read."""
    (splits,) = read_sets([settings.data], settings.new_names)
    split = settings.split or next(name for name in (TEST, VAL, TRAIN, UNSPLIT) if name in splits)
    if split not in splits:
        raise RailedgeError(f"{settings.data} has no {split} split. Leave out --split.")
    with open_inspector(settings.model) as inspector:
        log.info("%s", inspector.describe())
        log.info("Scoring %d files%s.", len(splits[split]), "" if split == UNSPLIT else f" of the {split} split")
        learned = str(inspector.bundle.manifest.about.get("data")).split(", ")
        is_learned = split in (TRAIN, UNSPLIT) and Path(settings.data).resolve().name in learned
        warnings = [_LEARNED] if is_learned else []
        for warning in warnings:
            log.warning("%s", warning)
        rois = [Rect(*roi) for roi in settings.rois]
        predictions = Predictions(inspector, splits[split], settings.every, rois, settings.unboxed_is_healthy)
    if not predictions.scored:
        raise RailedgeError(f"Nothing in {settings.data} has a clear class. Check --ignore and the labels.")
    manifest, engine = inspector.bundle.manifest, inspector.engine
    report = figures(predictions.scored, manifest)
    report.update(unreadable=predictions.unreadable, backend=engine.backend, precision=engine.precision)
    report.update(split=None if split == UNSPLIT else split, warnings=warnings)
    if predictions.whole_pictures:
        report["whole_pictures"] = figures(predictions.whole_pictures, manifest)
    print(json.dumps(report) if settings.as_json else evaluation_text(report))
    if settings.html:
        from edge.tools.evaluation.page import evaluation_page

        write_file(settings.html, evaluation_page(settings.data, report, predictions, manifest).encode())
    return not predictions.unreadable
