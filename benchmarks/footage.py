"""This part times real trolley footage and the inspection car's photos, beside a YOLO11n detector."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.bench import Bench, Figure, command, judged, output_of, timed
from benchmarks.video import H264, decode_s
from edge.inspector import Inspector
from engines.base import usable_cores

_RUN, _PHOTOS, _PEER_RUNS = "run15_*.jpg", 360, 3
_SIZES = (
    ("720p", "1280:720", "12M", 12, 0.8),
    ("1080p", "1920:1080", "25M", 6, None),
    ("4K", "3840:2160", "100M", 2, 0.8),
)


def footage(bench: Bench) -> Iterator[Figure]:
    stills = sorted((bench.shared / "data/trolley/train").glob(f"*/{_RUN}"), key=lambda path: path.name)
    # Forwards and then backwards, so that the loop has no jump in it.
    folder = bench.folder(2 * len(stills), [bench.copy(each) for each in stills + stills[::-1]])
    detector = 0.0
    for name, size, rate, loops, target in _SIZES:
        clip = bench.encoded("-framerate", 30, "-i", folder / "%06d.jpg", "-vf", f"scale={size}", *H264, "-b:v", rate)
        video, frames = bench.looped(clip, loops), 2 * len(stills) * loops
        if not detector:
            detector = max(
                float(bench.peer("ultralytics", "detector", bench.looped(clip, 3))) for _ in range(_PEER_RUNS)
            )
            yield Figure("YOLO11n at 384x640 through OpenVINO, its best, frames/s", detector)
            yield from _other_interfaces(bench, video, detector)
        yield from _surveyed(bench, name, video, frames, detector, target)
    cars = [bench.copy(each) for each in sorted((bench.shared / "data/other-cameras/car").glob("*.jpg"))]
    photos = bench.folder(_PHOTOS, cars)
    yield Figure("the car's photos, a second", _PHOTOS / timed("edge-infer", photos, "--json").seconds)
    yield Figure("  YOLO11n on them", float(bench.peer("ultralytics", "detector", photos)))


def _surveyed(
    bench: Bench, name: str, video: Path, frames: int, detector: float, target: float | None
) -> Iterator[Figure]:
    bare, plain, surveyed = bench.medians(
        lambda: decode_s(video),
        lambda: timed("edge-infer", video).seconds,
        lambda: timed("edge-infer", video, "--out", bench.fresh()).seconds,
    )
    yield Figure(f"{name}: bare decode, frames/s", frames / bare)
    yield judged(video, "--frames", 60)
    yield Figure("  edge-infer", frames / plain)
    yield Figure("  with a survey", frames / surveyed)
    yield Figure("  that, as a share of the bare decode", bare / surveyed, at_least=target)
    if name == "720p":
        yield Figure("  and in times the detector", frames / surveyed / detector, at_least=3)


def _other_interfaces(bench: Bench, video: Path, detector: float) -> Iterator[Figure]:
    one, every = (timed("edge-infer", video, "--out", bench.fresh(), cores=count) for count in (1, usable_cores()))
    yield Figure("peak MB with a survey", every.peak_mb, at_most=300)
    yield Figure(f"speed-up on {usable_cores()} cores", one.seconds / every.seconds, at_least=0.9 * usable_cores())
    yield Figure("first verdict, s", timed("edge-infer", video, "--json", "--frames", 1).first_line_s, at_most=0.5)
    stages = json.loads(output_of(*command("edge-bench", video, "--json", "--seconds", 3)))["stages_ms"]
    yield from (Figure(f"  {stage}, ms a frame", value) for stage, value in stages.items())
    capture = cv2.VideoCapture(str(video))
    frames = [capture.read()[1] for _ in range(100)]
    with Inspector() as inspector:
        start = time.perf_counter()
        for frame in frames:
            inspector.inspect(frame)
    rate = len(frames) / (time.perf_counter() - start)
    yield Figure("Inspector.inspect on decoded frames, on one thread, times the detector", rate / detector, at_least=8)
