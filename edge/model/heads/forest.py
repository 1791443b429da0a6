"""The random forest runs as compiled C where there is a compiler, and otherwise in numpy."""

import ctypes
import logging
from pathlib import Path
from typing import Mapping

import numpy as np

from edge.model.forest.compiler import cached_library
from edge.model.forest.tables import ForestTables
from edge.model.heads.base import Head
from engines.errors import brief

log = logging.getLogger(__name__)


class NumpyForest(Head):
    """This forest walks its tables in numpy, to the same bits as the compiled one."""

    file_name, implementation, description = "forest.npz", "numpy", "numpy forest"

    def __init__(self, tables: ForestTables) -> None:
        super().__init__(tables.features, tables.classes)
        self.tables = tables

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], features: int, vote: str) -> "NumpyForest":
        return NumpyForest(ForestTables.checked(arrays, features).voting(vote))

    def fastest(self) -> Head:
        try:
            library = cached_library(self.tables)
            return CompiledForest(self.tables, library) if library else self
        except OSError as error:
            log.warning("The forest runs in numpy, with the same answers but more slowly: %s.", brief(error))
            return self

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        tables = self.tables
        at = np.tile(tables.roots, (len(rows), 1))
        while True:
            left = tables.left[at]
            walking = left >= 0
            if not walking.any():
                # cumsum adds in tree order, as the C does, so ties fall the same way.
                return tables.leaves[-1 - left].cumsum(axis=1)[:, -1] / len(tables.roots)
            values = np.take_along_axis(rows, tables.feature[at], axis=1)
            right = np.where(np.isnan(values), ~tables.missing_left[at], values > tables.threshold[at])
            at = np.where(walking, left + right, at)


class CompiledForest(NumpyForest):
    """This forest calls the C that was generated from its tables."""

    implementation, description = "compiled", "compiled forest"

    def __init__(self, tables: ForestTables, library: Path) -> None:
        super().__init__(tables)
        # PyDLL keeps the GIL: handing it over would take longer than the walk.
        self._function = ctypes.PyDLL(str(library)).forest_predict
        self._function.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p]
        self._function.restype = None

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        probabilities = np.empty((len(rows), self.classes))
        self._function(rows.ctypes.data, len(rows), probabilities.ctypes.data)
        return probabilities


HEAD = NumpyForest
