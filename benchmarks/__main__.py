"""Measure each speed, memory and accuracy target beside its peer or its floor. Exit with 1 if one is missed."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import (
    accuracy,
    archive,
    cameras,
    endurance,
    fasteners,
    footage,
    gpu_path,
    nano,
    photos,
    rails,
    starter,
    tools,
    video,
)
from benchmarks.bench import Bench
from benchmarks.review import review, strip
from edge.core.terminal import table
from training import require_python

_USUAL = (
    *(photos.start, photos.tiles, photos.cores, photos.api, photos.python36, photos.large_photos, gpu_path.gpu_path),
    *(video.video, video.live, tools.report, tools.forest, tools.training, accuracy.robustness, accuracy.findings),
    *(strip, review, nano.nano),
    *(rails.rails, fasteners.fasteners, fasteners.fastener_speed),
    *(cameras.two_cameras, starter.starter, starter.narrow_rails),
    *(footage.footage, footage.decoded_footage, footage.large_footage, footage.car_photos),
)
_LONG = (endurance.scale, endurance.soak, archive.archive, starter.detectors)


def main() -> int:
    require_python()
    parts = {part.__name__: part for part in (*_USUAL, *_LONG)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="This folder holds data/ and tools/.")
    parser.add_argument("--peers", type=Path, required=True, help="This Python has requirements.txt installed.")
    parser.add_argument("--only", nargs="+", choices=parts, help="Run these parts (default: all but the long ones).")
    parser.add_argument("--rounds", type=int, default=3, help="Each time is the median of this many rounds.")
    arguments = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(arguments.shared, arguments.peers.absolute(), Path(work), arguments.rounds)
        for name in arguments.only or [part.__name__ for part in _USUAL]:
            figures = list(parts[name](bench))
            print(f"\n{name}\n{table([figure.row() for figure in figures])}", flush=True)
            missed |= any(figure.missed for figure in figures)
    return missed


sys.exit(main())
