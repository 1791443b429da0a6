"""This module writes a bundle's files."""

import hashlib
import json
import logging
from pathlib import Path

import onnx

from calibration.confidence import fit_temperature, temperature_scaled
from edge.model.bundle import MANIFEST_FILE, NOVELTY_FILE, REFERENCE_FILE
from edge.model.manifest import Manifest, Thresholds
from edge.model.quality import QualityLimits
from export.limits import fit_novelty, threshold_for_budget
from export.model import ExportModel
from export.precisions import gated_precisions
from export.reference_tiles import photo_tiles, rendered_tiles
from export.settings import AlarmBudget
from export.tensorrt_rules import tensorrt_problems
from training.output import packed

log = logging.getLogger(__name__)

_LEAST_CONFIDENCE = 0.35
_ROWS_CHECKED = 2000


def write_bundle(
    model: ExportModel, folder: Path, name: str, rendered_reference: bool = True, budget: AlarmBudget | None = None
) -> Manifest:
    retained = model.retained
    model.head.check(retained.features[:_ROWS_CHECKED])
    head = model.head.deployed(retained.features.shape[1], model.vote)
    reference_tiles = rendered_tiles(model) if rendered_reference else photo_tiles(model)
    precisions = gated_precisions(model, head, reference_tiles)
    novelty, familiar = fit_novelty(retained, precisions.held_out_features)
    probabilities = head.predict(precisions.held_out_features)
    temperature = fit_temperature(probabilities, retained.held_out_labels) if model.is_calibrated else 1.0
    thresholds = Thresholds(
        _LEAST_CONFIDENCE,
        familiar,
        QualityLimits(*retained.quality_limits.tolist()),
        threshold_for_budget(budget, model, temperature_scaled(probabilities, temperature)) if budget else None,
    )
    for kind, graph in precisions.graphs.items():
        problems = (
            [] if kind == "int8" or "boards_lost" in model.about else tensorrt_problems(onnx.load_from_string(graph))
        )
        if problems:
            log.warning("A Nano's TensorRT 8.2 will refuse the %s trunk: %s.", kind, "; ".join(problems))

    trunks = {kind: f"trunk.{kind}.onnx" for kind in precisions.graphs}
    files = {
        **{trunks[kind]: graph for kind, graph in precisions.graphs.items()},
        head.file_name: packed(model.head.arrays()),
        NOVELTY_FILE: packed(novelty.arrays()),
        REFERENCE_FILE: packed(precisions.reference._asdict()),
    }
    manifest = Manifest(
        name=name,
        classes=model.classes,
        input=model.input,
        tiling=model.tiling,
        features=retained.features.shape[1],
        vote=model.vote,
        thresholds=thresholds,
        trunks=trunks,
        sha256={file_name: hashlib.sha256(content).hexdigest() for file_name, content in files.items()},
        about={
            **model.about,
            "reference_tiles": "rendered" if rendered_reference else "training photos",
            "scores": precisions.scores,
            "left_out": precisions.left_out,
        },
        head=model.head.kind,
        temperature=temperature,
    )
    files.update({file_name: text.encode() for file_name, text in model.head.source_files(model.vote).items()})
    files[MANIFEST_FILE] = (json.dumps(manifest.to_json(), indent=1) + "\n").encode()
    for file_name, content in files.items():
        (folder / file_name).write_bytes(content)
    return manifest
