"""Run the starter on a FOLDER with OpenCV, ONNX Runtime FP32 and scikit-learn, and print tiles per second."""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from edge.model.bundle import Bundle
from edge.model.forest.tables import ForestTables
from edge.model.heads.forest import NumpyForest

_WARM_UP = 100


def as_scikit_learn(tables: ForestTables) -> RandomForestClassifier:
    forest = RandomForestClassifier(len(tables.roots)).fit(
        np.eye(tables.classes, tables.features), range(tables.classes)
    )
    for estimator, first, end in zip(forest.estimators_, tables.roots, [*tables.roots[1:], len(tables.left)]):
        state, left = estimator.tree_.__getstate__(), tables.left[first:end]
        nodes = np.zeros(len(left), state["nodes"].dtype)
        nodes["left_child"], nodes["right_child"] = (np.where(left < 0, -1, left - first + side) for side in (0, 1))
        nodes["feature"], nodes["threshold"] = tables.feature[first:end], tables.threshold[first:end]
        values = tables.leaves[np.maximum(-1 - left, 0)][:, None]
        estimator.tree_ = type(estimator.tree_)(*estimator.tree_.__reduce__()[1])  # an empty one of the same form
        estimator.tree_.__setstate__({**state, "node_count": len(left), "nodes": nodes, "values": values})
    return forest


def main() -> None:
    import onnxruntime  # after `engines`, which turns its telemetry off

    bundle = Bundle()
    assert isinstance(bundle.head, NumpyForest)
    session, forest = onnxruntime.InferenceSession(bundle.trunk("fp32")), as_scikit_learn(bundle.head.tables)
    rows = bundle.head_rows(bundle.reference.features)
    np.testing.assert_allclose(forest.predict_proba(rows), bundle.reference.probabilities, 1e-6)
    times = []
    for path in sorted(Path(sys.argv[1]).iterdir()):
        pixels = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        tile = cv2.resize(pixels, bundle.manifest.input[:2], interpolation=cv2.INTER_AREA)
        forest.predict_proba(bundle.head_rows(session.run(None, {"tiles": tile[None, None] / np.float32(255)})[0]))
        times.append(time.perf_counter())
    print((len(times) - 1 - _WARM_UP) / (times[-1] - times[_WARM_UP]))


if __name__ == "__main__":
    main()
