"""This module writes a bundle whose trunk runs along strips, such as the starter or a refit of it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edge.model.backends import features_of_tiles
from edge.model.bundle import MANIFEST_FILE, NOVELTY_FILE, REFERENCE_FILE, Reference
from edge.model.manifest import Manifest
from edge.model.strip_map.pooling import tile_rows
from engines.onnx_runtime import OnnxRuntimeEngine
from training.output import packed
from training.strip_forest import ROWS_FILE, ForestRows


def write_strip_bundle(
    folder: Path,
    manifest: Manifest,
    graphs: Mapping[str, bytes],
    reference_tiles: np.ndarray,
    rows: ForestRows,
    seed: int = 0,
) -> Manifest:
    """Fit a forest on the rows, and write the bundle. Return `manifest` with its files and its limit for novelty."""
    forest, (novelty, familiar) = rows.forest(seed), rows.novelty()
    forest.check(rows.features[:: 1 + len(rows.features) // 2000].astype(np.float32))
    head = forest.deployed(manifest.features, manifest.vote)
    outputs = features_of_tiles(
        OnnxRuntimeEngine(graphs["fp32"], manifest.input, "fp32"), reference_tiles, manifest.input
    )
    reference = Reference(reference_tiles, outputs, head.predict(tile_rows(outputs, manifest.input)))
    trunks = {kind: f"trunk.{kind}.onnx" for kind in graphs}
    files = {
        **{trunks[kind]: graph for kind, graph in graphs.items()},
        head.file_name: packed(forest.arrays()),
        NOVELTY_FILE: packed(novelty.arrays()),
        REFERENCE_FILE: packed(reference._asdict()),
        ROWS_FILE: packed(rows.arrays()),
    }
    manifest = manifest._replace(
        thresholds=manifest.thresholds._replace(novelty=familiar),
        trunks=trunks,
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    files[MANIFEST_FILE] = (json.dumps(manifest.to_json(), indent=1) + "\n").encode()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return manifest
