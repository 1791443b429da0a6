"""Writing a bundle's files."""

import hashlib
import io
import json
import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import treelite

from calibration.confidence import fit_temperature, tempered
from edge.input.demo import MARKS, render_tile
from edge.model.bundle import DENSE_FILE, FOREST_FILE, MANIFEST_FILE, NOVELTY_FILE, REFERENCE_FILE
from edge.model.dense import DenseHead
from edge.model.forest import c_source
from edge.model.forest.predictors import Head, NumpyForest
from edge.model.forest.tables import ForestTables
from edge.model.manifest import DENSE, FOREST, Manifest, Thresholds
from edge.model.quality import QualityLimits
from engines.picture import Picture
from engines.preprocess import cut_tiles
from export.limits import AlarmBudget, fit_novelty
from export.model import Model
from export.precisions import gated_precisions
from export.tensorrt_rules import tensorrt_problems
from training.forest_tables import tables_from_treelite

log = logging.getLogger(__name__)

REFERENCE_TILES = 6
_LEAST_CONFIDENCE = 0.35
_ROWS_CHECKED = 2000


def write_bundle(
    model: Model, folder: Path, name: str, rendered_reference: bool = False, budget: AlarmBudget | None = None
) -> Manifest:
    evidence = model.evidence
    head, head_files = _head(model)
    reference_tiles = _rendered(model) if rendered_reference else evidence.calibration_tiles[:REFERENCE_TILES]
    precisions = gated_precisions(model, head, reference_tiles)
    novelty, familiar = fit_novelty(evidence, precisions.held_out_features)
    probabilities = head.predict(precisions.held_out_features)
    temperature = fit_temperature(probabilities, evidence.held_out_labels) if model.is_calibrated else 1.0
    thresholds = Thresholds(
        _LEAST_CONFIDENCE,
        familiar,
        QualityLimits(*evidence.quality_limits.tolist()),
        budget.threshold(model, tempered(probabilities, temperature)) if budget else None,
    )
    for kind, graph in precisions.graphs.items():
        problems = [] if kind == "int8" else tensorrt_problems(onnx.load_from_string(graph))
        if problems:
            log.warning("A Nano's TensorRT 8.2 will refuse the %s trunk: %s.", kind, "; ".join(problems))

    trunks = {kind: f"trunk.{kind}.onnx" for kind in precisions.graphs}
    files = {
        **{trunks[kind]: graph for kind, graph in precisions.graphs.items()},
        **head_files,
        NOVELTY_FILE: _packed(novelty._asdict()),
        REFERENCE_FILE: _packed(precisions.reference._asdict()),
    }
    manifest = Manifest(
        name=name,
        classes=model.classes,
        input=model.input,
        tiling=model.tiling,
        features=evidence.features.shape[1],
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
        head=FOREST if FOREST_FILE in files else DENSE,
        temperature=temperature,
    )
    if isinstance(head, NumpyForest):
        files["forest.c"] = c_source.generate(head.tables).encode()
    files[MANIFEST_FILE] = (json.dumps(manifest.to_json(), indent=1) + "\n").encode()
    for file_name, content in files.items():
        (folder / file_name).write_bytes(content)
    return manifest


def _head(model: Model) -> tuple[Head, dict[str, bytes]]:
    if isinstance(model.head, dict):
        return DenseHead(model.head, model.evidence.features.shape[1]), {DENSE_FILE: _packed(model.head)}
    tables = tables_from_treelite(model.head)
    _check_against_treelite(tables, model.head, model.evidence.features[:_ROWS_CHECKED])
    return NumpyForest(tables.voting(model.vote)), {FOREST_FILE: _packed(tables.arrays())}


def _check_against_treelite(tables: ForestTables, forest: treelite.Model, rows: np.ndarray) -> None:
    expected = treelite.gtil.predict(forest, rows.astype(np.float64))[:, 0]
    np.testing.assert_allclose(NumpyForest(tables).predict(rows), expected, atol=1e-6)


def _rendered(model: Model) -> np.ndarray:
    pictures = [Picture(render_tile(mark, seed)) for seed, mark in enumerate(dict.fromkeys(MARKS))]
    return np.concatenate([cut_tiles(picture, [picture.whole], model.input) for picture in pictures])


def _packed(arrays: Mapping[str, np.ndarray]) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    return packed.getvalue()
