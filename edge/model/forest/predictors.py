"""Rows of features to class probabilities: compiled C where there is a compiler, else numpy."""

import abc
import ctypes
import logging
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import List, Optional

import numpy as np

from edge.model.forest import c_source
from edge.model.forest.tables import ForestTables
from engines.cache import CacheEntry
from engines.errors import brief

log = logging.getLogger(__name__)

C_FLAGS = ["-std=c99", "-O3", "-shared", "-fPIC"]
_LIBRARY_SUFFIX = ".dll" if os.name == "nt" else ".so"


class Head(abc.ABC):
    kind: str

    def __init__(self, features: int, classes: int) -> None:
        self._features, self.classes = features, classes

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """(row, feature) to (row, class). Any thread may call this."""
        rows = np.ascontiguousarray(rows, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self._features:
            raise ValueError(f"the head takes rows of {self._features} features, not the shape {rows.shape}")
        return self._predict(rows)

    @abc.abstractmethod
    def _predict(self, rows: np.ndarray) -> np.ndarray: ...


class NumpyForest(Head):
    kind = "numpy"

    def __init__(self, tables: ForestTables) -> None:
        super().__init__(tables.features, tables.classes)
        self.tables = tables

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


class CompiledForest(Head):
    kind = "compiled"

    def __init__(self, tables: ForestTables, library: Path) -> None:
        super().__init__(tables.features, tables.classes)
        # PyDLL keeps the GIL: handing it over would take longer than the walk.
        self._function = ctypes.PyDLL(str(library)).forest_predict
        self._function.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p]
        self._function.restype = None

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        probabilities = np.empty((len(rows), self.classes))
        self._function(rows.ctypes.data, len(rows), probabilities.ctypes.data)
        return probabilities


def find_compiler() -> Optional[List[str]]:
    if os.environ.get("CC"):
        return shlex.split(os.environ["CC"], posix=os.name != "nt")
    return next(([path] for path in map(shutil.which, ("cc", "gcc", "clang")) if path), None)


def compile_library(tables: ForestTables, compiler: List[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "forest.c"), Path(folder, "forest" + _LIBRARY_SUFFIX)
        source.write_text(c_source.generate(tables), encoding="ascii")
        command = [*compiler, *C_FLAGS, "-o", str(library), str(source)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        if done.returncode:
            raise OSError(f"{compiler[0]} failed: {done.stdout}")
        return library.read_bytes()


def load_forest(tables: ForestTables) -> Head:
    """The fastest predictor that works here. All give the same answers."""
    entry = CacheEntry(
        "forest",
        _LIBRARY_SUFFIX,
        f"{sys.platform} {platform.machine()} {tables.features} {tables.classes} {C_FLAGS}",
        Path(c_source.__file__).read_bytes(),
        *(array.tobytes() for array in tables.arrays().values()),
    )
    try:
        if entry.read() is None:
            compiler = find_compiler()
            if compiler is None:
                raise OSError("no C compiler found; install gcc or clang")
            if not entry.write(compile_library(tables, compiler)):
                return NumpyForest(tables)
        return CompiledForest(tables, entry.path)
    except OSError as error:
        log.warning("The forest runs in numpy, with the same answers but more slowly: %s.", brief(error))
        return NumpyForest(tables)
