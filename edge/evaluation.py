"""A bundle's scores on labelled photos, through the pipeline that inspects."""

import collections
import contextlib
import logging
import threading
from typing import Any, Dict, Sequence

import numpy as np

from calibration.scores import NO_LABEL, Scores
from edge.dataset import Sample, class_key
from edge.inspector import Inspector
from edge.pipeline import Pipeline
from edge.sources.files import file_items
from edge.verdict import OUTCOMES
from engines.errors import RailedgeError

log = logging.getLogger(__name__)


def class_indexes(samples: Sequence[Sample], names: Sequence[str]) -> np.ndarray:
    index_of = {class_key(name): index for index, name in enumerate(names)}
    unknown = sorted({sample.label for sample in samples if class_key(sample.label) not in index_of})
    if unknown:
        raise RailedgeError(
            f"The model has no class {', '.join(unknown)}. Name the folders after its classes: {', '.join(names)}."
        )
    return np.array([index_of[class_key(sample.label)] for sample in samples])


def evaluate(inspector: Inspector, samples: Sequence[Sample]) -> Dict[str, Any]:
    """A photo that is unreadable or unusable counts as a miss; an uncertain one counts by its label."""
    manifest = inspector.bundle.manifest
    names = manifest.class_names
    truth = class_indexes(samples, names)
    items = file_items((sample.path for sample in samples), manifest.input.grey)
    predicted, unreadable = [], 0
    outcomes = collections.Counter(dict.fromkeys(OUTCOMES, 0))
    with contextlib.closing(Pipeline(inspector, items, threading.Event()).results()) as results:
        for frame, verdict, *_ in results:
            predicted.append(NO_LABEL if verdict.label is None else names.index(verdict.label))
            outcomes[verdict.outcome] += 1
            if frame.error:
                unreadable += 1
                log.error("%s: %s", frame.source, frame.error)
    scores = Scores.of(truth, np.array(predicted), len(names))
    return {
        **scores.report(names),
        "confusion": {name: dict(zip(names, row)) for name, row in zip(names, scores.confusion.tolist())},
        "outcomes": dict(outcomes),
        "unreadable": unreadable,
        "backend": inspector.engine.backend,
        "precision": inspector.engine.precision,
    }
