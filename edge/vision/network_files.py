"""This module reads and writes the finder's networks as they are stored in the package."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.vision.network_shapes import NetworkShape
from engines.errors import EngineError, brief

NETWORKS = Path(__file__).with_name("networks")


class StoredNetwork(NamedTuple):
    """A stored network is an ONNX graph, with rendered tiles and the outputs that an engine must give for them."""

    graph: bytes
    reference_tiles: np.ndarray
    reference_outputs: np.ndarray

    @classmethod
    def load(cls, shape: NetworkShape) -> "StoredNetwork":
        try:
            with np.load(str(NETWORKS / f"{shape.name}.npz")) as reference:
                return cls((NETWORKS / f"{shape.name}.onnx").read_bytes(), reference["tiles"], reference["outputs"])
        except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
            raise EngineError(f"The rail finder cannot be read ({brief(error)}). Install railedge again.") from error

    def save(self, shape: NetworkShape, folder: Path) -> None:
        (folder / f"{shape.name}.onnx").write_bytes(self.graph)
        np.savez(str(folder / f"{shape.name}.npz"), tiles=self.reference_tiles, outputs=self.reference_outputs)
