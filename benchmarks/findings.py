"""Surveys of videos with known answers: every class's score, the speed beside the bare decode, and memory.

python -m benchmarks.findings ../shared [--frames FOLDER --model BUNDLE]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.speed import Figure, infer
from edge.commands.shell import table

_STEPS_AND_SWAYS = ((64, 0), (128, 150), (256, 0), (256, 150), (512, 0), (512, 150))
_LOOPS, _MANY_LOOPS, _ROUNDS = 8, 64, 3


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.DEVNULL)


def scores(tools: Path, frames: Path, model: list[str], work: Path) -> Iterator[list[object]]:
    yield ["step, sway", "class", "defects", "recall", "precision", "wrong per km"]
    for step, sway in _STEPS_AND_SWAYS:
        folder = work / f"{step}-{sway}"
        output_of(sys.executable, tools / "make_run.py", frames, "val", folder, "--step", step, "--sway", sway)
        infer(folder / "run.mp4", "--out", str(folder / "survey"), *model)
        output_of(Path(sys.executable).with_name("edge-report"), folder / "survey", "--csv", folder / "found.csv")
        scored = output_of(sys.executable, tools / "score_run.py", folder / "truth.json", folder / "found.csv")
        yield from ([f"{step}, {sway}", name, *values.values()] for name, values in json.loads(scored).items())


def looped(video: Path, times: int) -> Path:
    path = video.with_name(f"looped-{times}.mp4")
    output_of("ffmpeg", "-stream_loop", times - 1, "-i", video, "-c", "copy", path)
    return path


def bare_decode(video: Path) -> tuple[int, float]:
    start, capture, frames = time.perf_counter(), cv2.VideoCapture(str(video)), 0
    while capture.read()[0]:
        frames += 1
    return frames, time.perf_counter() - start


def speed(video: Path, model: list[str]) -> Iterator[Figure]:
    short, rounds = looped(video, _LOOPS), []
    for number in range(_ROUNDS):
        frames, bare_s = bare_decode(short)
        done = infer(short, "--out", str(video.with_name(f"timed-{number}")), *model)
        rounds.append((frames / bare_s, frames / done.seconds, done.peak_mb))
    bare, ours, peak_mb = map(statistics.median, zip(*rounds))
    long_mb = infer(looped(video, _MANY_LOOPS), "--out", str(video.with_name("long")), *model).peak_mb
    yield Figure("bare decode, frames/s", bare)
    yield Figure("edge-infer --out with its start-up, frames/s", ours)
    yield Figure("share of the bare decode's speed", ours / bare, at_least=0.3)
    yield Figure(f"peak MB over {frames:,} frames", peak_mb)
    yield Figure(f"peak MB over {frames * _MANY_LOOPS // _LOOPS:,} frames", long_mb, at_most=round(1.1 * peak_mb))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with tools/ and data/rail-frames")
    parser.add_argument("--frames", type=Path, help="other frames, laid out as rail-frames is")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = ["--model", arguments.model] if arguments.model else []
    frames = arguments.frames or arguments.shared / "data" / "rail-frames"
    with tempfile.TemporaryDirectory() as work:
        print(table(list(scores(arguments.shared / "tools", frames, model, Path(work)))))
        figures = list(speed(Path(work, "256-0", "run.mp4"), model))
    print(table([figure.row() for figure in figures]))
    return any(figure.missed for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
