"""VGG16-Rf at 224 px, run the usual way: OpenCV, ONNX Runtime FP32, scikit-learn. Untrained; that costs no time.

Prints tiles per second. Argument: FOLDER.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from export.from_run import to_onnx
from training.trunks import build_trunk, input_spec

_TILES, _WARM_UP = 45, 5


def main() -> None:
    import onnxruntime  # after `engines`, which turns its telemetry off

    spec, random = input_spec("vgg16-rf", None, grey=False), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(
        to_onnx(build_trunk("vgg16-rf", spec, pretrained=False), spec).SerializeToString()
    )
    forest = RandomForestClassifier(100, random_state=0).fit(random.random((300, 512)), np.arange(300) % 5)
    times = []
    for path in sorted(Path(sys.argv[1]).iterdir())[:_TILES]:
        pixels = np.asarray(cv2.imread(str(path)))
        batch = cv2.dnn.blobFromImage(pixels, 1 / 58, (224, 224), (124, 116, 104), swapRB=True)
        forest.predict_proba(session.run(["features"], {"tiles": batch})[0])
        times.append(time.perf_counter())
    print((len(times) - 1 - _WARM_UP) / (times[-1] - times[_WARM_UP]))


if __name__ == "__main__":
    main()
