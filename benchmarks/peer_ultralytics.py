"""Stream a source through YOLO11n-cls at 128 px, or the detector, and print its best warm rate.

Give KIND, SOURCE and, for more than one, the number of RUNS.
"""

import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

# No usage reports (OpenVINO's stop when CI is set), no installs, no settings left in the home folder.
os.environ.update(CI="true", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd())

from ultralytics import YOLO

_BATCH, _CLASSES, _DETECTOR_SIZE = 16, 5, (384, 640)
_KINDS: dict[str, dict[str, Any]] = {
    "onnx": {"format": "onnx"},
    "openvino": {"format": "openvino"},
    "openvino-int8": {"format": "openvino", "int8": True, "data": "calibration"},
    "openvino-batched": {"format": "openvino", "batch": _BATCH},
    "detector": {"format": "openvino"},
}


def exported(kind: str, source: Path) -> Path:
    """Export an untrained model, which is as fast as a trained one."""
    path = Path(f"{kind}.onnx" if kind == "onnx" else f"{kind}_openvino_model")
    if kind == "detector" and not path.exists():
        Path(YOLO("yolo11n.yaml").export(imgsz=_DETECTOR_SIZE, **_KINDS[kind])).rename(path)
    if not path.exists():
        for split in ("train", "val") if "data" in _KINDS[kind] else ():
            Path("calibration", split, "rail").mkdir(parents=True)
            for photo in sorted(source.iterdir())[:64]:
                shutil.copy(photo, Path("calibration", split, "rail"))
        model = YOLO("yolo11n-cls.yaml")
        type(model.model).reshape_outputs(model.model, _CLASSES)
        model.model.names = {number: str(number) for number in range(_CLASSES)}
        Path(model.export(imgsz=128, **_KINDS[kind])).rename(path)
    return path


def main() -> None:
    kind, source, runs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1
    task, size = ("detect", _DETECTOR_SIZE) if kind == "detector" else ("classify", 128)
    model, batch = YOLO(exported(kind, source), task=task), _KINDS[kind].get("batch", 1)
    rates = []
    for _ in range(runs):
        results = model.predict(source, imgsz=size, stream=True, verbose=False, batch=batch)
        times = [time.perf_counter() for each in results if task == "detect" or each.probs.top1 is not None][::batch]
        warm = times[len(times) // 6 :]
        rates.append(batch * (len(warm) - 1) / max(warm[-1] - warm[0], 1e-9))
    print(max(rates))


if __name__ == "__main__":
    main()
