"""Time one row at a time through our C and TL2cgen's, each by a bare ctypes call, and print JSON."""

import ctypes
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tl2cgen
import treelite
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from edge.model.forest.compiler import compile_library, find_compiler
from training.forest_tables import tables_from_treelite

_CLASSES, _FEATURES, _TIMED_ROWS = 5, 256, 2000
# TL2cgen takes too long over the large forest, so only ours compiles that one.
_LARGE_ROWS, _COMPARED_ROWS = 7000, 2000
_PEER_FILES = 20


def microseconds(call: Callable[..., object], calls: list[tuple[int, int, int]]) -> float:
    start = time.perf_counter()
    for first, second, third in calls:
        call(first, second, third)
    return (time.perf_counter() - start) / len(calls) * 1e6


def fit_and_compile(rows: np.ndarray, labels: np.ndarray) -> tuple[treelite.Model, int, float]:
    """Return the forest, the number of its nodes, and the seconds that ours.so took to build."""
    forest = RandomForestClassifier(100, random_state=0, n_jobs=-1).fit(rows, labels)
    model = treelite.sklearn.import_model(forest)
    tables, start = tables_from_treelite(model), time.perf_counter()
    Path("ours.so").write_bytes(compile_library(tables, find_compiler() or ["cc"]))
    return model, len(tables.left), time.perf_counter() - start


def main() -> None:
    shape = {"n_informative": 24, "n_classes": _CLASSES, "class_sep": 2.0, "random_state": 0}
    rows, labels = make_classification(_TIMED_ROWS + _LARGE_ROWS, _FEATURES, **shape)
    report: dict[str, float] = {}
    _, report["large_nodes"], report["large_compile_s"] = fit_and_compile(rows[_TIMED_ROWS:], labels[_TIMED_ROWS:])
    model, report["nodes"], report["compile_s"] = fit_and_compile(rows[-_COMPARED_ROWS:], labels[-_COMPARED_ROWS:])
    start = time.perf_counter()
    tl2cgen.export_lib(model, "gcc", os.path.abspath("theirs.so"), {"parallel_comp": _PEER_FILES})
    report["peer_compile_s"] = time.perf_counter() - start

    ours, theirs = ctypes.PyDLL("./ours.so").forest_predict, ctypes.PyDLL("./theirs.so").predict
    for function in (ours, theirs):
        function.argtypes, function.restype = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p], None
    singles = rows[:_TIMED_ROWS].astype(np.float32)
    # TL2cgen takes doubles, and reads a low word of -1 as missing; a widened float never has one.
    doubles = singles.astype(np.float64)
    answers = np.zeros((2, _TIMED_ROWS, _CLASSES))
    our_calls = [(row.ctypes.data, 1, out.ctypes.data) for row, out in zip(singles, answers[0])]
    their_calls = [(row.ctypes.data, 0, out.ctypes.data) for row, out in zip(doubles, answers[1])]
    rounds = []
    for _ in range(9):
        answers[:] = 0  # TL2cgen adds to its output
        rounds.append((microseconds(ours, our_calls), microseconds(theirs, their_calls)))
    np.testing.assert_allclose(answers[0], answers[1], atol=1e-9)
    report["row_us"], report["peer_row_us"] = np.median(rounds, axis=0).tolist()
    print(json.dumps(report))


if __name__ == "__main__":
    main()
