"""YOLO11n-cls at 128 px streaming a folder. Prints tiles per second. Arguments: FORMAT FOLDER."""

import os
import sys
import time
from pathlib import Path

# No usage reports (OpenVINO's stop when CI is set), no installs, no settings left in the home folder.
os.environ.update(CI="true", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd())

from ultralytics import YOLO

_WARM_UP = 200


def main() -> None:
    export_format, folder = sys.argv[1:]
    exported = Path({"onnx": "yolo11n-cls.onnx", "openvino": "yolo11n-cls_openvino_model"}[export_format])
    if not exported.exists():
        YOLO("yolo11n-cls.yaml").export(format=export_format, imgsz=128)
    results = YOLO(exported, task="classify").predict(folder, imgsz=128, stream=True, verbose=False)
    times = [time.perf_counter() for result in results if result.probs.top1 is not None][_WARM_UP:]
    print((len(times) - 1) / (times[-1] - times[0]))


if __name__ == "__main__":
    main()
