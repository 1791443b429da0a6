"""These parts time real trolley footage and the inspection car's photos, beside a YOLO11n detector."""

import functools
import json
import os
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import cv2

import railedge
from benchmarks.bench import Bench, Figure, command, judged, output_of, timed
from benchmarks.video import H264, decode_s
from engines.base import usable_cores

_RUN, _PHOTOS, _LOOPS = "run15_*.jpg", 360, 12
_OF_THE_DECODE = 0.8


def footage(bench: Bench) -> Iterator[Figure]:
    """Time the trolley's 720p video from a file."""
    detector, video = _detector(bench), bench.looped(_clip(bench), _LOOPS)
    yield Figure("YOLO11n at 384x640 through OpenVINO, its best, frames/s", detector)
    rate, share = yield from _surveyed(bench, "720p", video)
    # Either target will do.
    yield Figure("  and in times the detector", rate / detector, at_least=3 if share < _OF_THE_DECODE else None)
    one, every = (timed("edge-infer", video, "--out", bench.fresh(), cores=count) for count in (1, usable_cores()))
    yield Figure("peak MB with a survey", every.peak_mb, at_most=300)
    yield Figure(f"speed-up on {usable_cores()} cores", one.seconds / every.seconds, at_least=0.9 * usable_cores())
    (first_s,) = bench.medians(lambda: timed("edge-infer", video, "--json", "--frames", 1).first_line_s)
    yield Figure("first verdict, s", first_s, at_most=0.5)
    stages = json.loads(output_of(*command("edge-bench", video, "--json", "--seconds", 3)))["stages_ms"]
    yield from (Figure(f"  {stage}, ms a frame", value) for stage, value in stages.items())


def decoded_footage(bench: Bench) -> Iterator[Figure]:
    """Time the Python API on the same frames once they are decoded. A raw video has them as a camera gives them."""
    raw, folder = bench.fresh(".y4m"), bench.fresh()
    output_of("ffmpeg", "-i", _clip(bench), raw)
    folder.mkdir()
    for number in range(_LOOPS):
        os.link(raw, folder / f"{number}.y4m")
    capture = cv2.VideoCapture(str(raw))
    frames = [capture.read()[1] for _ in range(_frame_count(raw))]

    def surveyed() -> float:
        start = time.perf_counter()
        railedge.survey(folder, bench.fresh())
        return _LOOPS * len(frames) / (time.perf_counter() - start)

    def one_by_one() -> float:
        start = time.perf_counter()
        for frame in frames:
            inspector.inspect(frame)
        return len(frames) / (time.perf_counter() - start)

    with railedge.Inspector() as inspector:
        rate, alone = bench.medians(surveyed, one_by_one)
    yield Figure("railedge.survey on decoded frames, frames/s", rate)
    yield judged(raw)
    yield Figure("  in times the detector", rate / _detector(bench), at_least=8)
    yield Figure("Inspector.inspect on one thread, which searches each frame anew, frames/s", alone)
    yield Figure("  in times the detector", alone / _detector(bench))


def large_footage(bench: Bench) -> Iterator[Figure]:
    yield from _surveyed(bench, "1080p", bench.looped(_clip(bench, "1920:1080", "25M"), 4))
    yield from _surveyed(bench, "4K", bench.looped(_clip(bench, "3840:2160", "100M"), 2), _OF_THE_DECODE)


def car_photos(bench: Bench) -> Iterator[Figure]:
    cars = [bench.copy(each) for each in sorted((bench.shared / "data/other-cameras/car").glob("*.jpg"))]
    photos, fewer = bench.folder(_PHOTOS, cars), bench.folder(_PHOTOS // 3, cars)
    (rate,) = bench.medians(lambda: _PHOTOS / timed("edge-infer", photos, "--out", bench.fresh()).seconds)
    yield Figure("the car's photos with a survey, a second", rate)
    yield judged(fewer)
    detector = bench.best_of_ultralytics("detector", fewer)
    yield Figure("YOLO11n on them, its best", detector)
    yield Figure("times the detector", rate / detector)


@functools.cache
def _clip(bench: Bench, size: str = "1280:720", bit_rate: str = "12M") -> Path:
    stills = sorted((bench.shared / "data/trolley/train").glob(f"*/{_RUN}"), key=lambda path: path.name)
    # Forwards and then backwards, so that the loop has no jump in it.
    folder = bench.folder(2 * len(stills), [bench.copy(each) for each in stills + stills[::-1]])
    return bench.encoded("-framerate", 30, "-i", folder / "%06d.jpg", "-vf", f"scale={size}", *H264, "-b:v", bit_rate)


@functools.cache
def _detector(bench: Bench) -> float:
    return bench.best_of_ultralytics("detector", bench.looped(_clip(bench), 2))


def _frame_count(video: Path) -> int:
    return int(cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT))


def _surveyed(
    bench: Bench, name: str, video: Path, target: float | None = None
) -> Generator[Figure, None, tuple[float, float]]:
    """Yield the figures, and return the rate with a survey and its share of the bare decode."""
    frames = _frame_count(video)
    bare, surveyed = bench.medians(
        lambda: decode_s(video), lambda: timed("edge-infer", video, "--out", bench.fresh()).seconds
    )
    yield Figure(f"{name}: bare decode, frames/s", frames / bare)
    yield judged(video, "--frames", 60)
    yield Figure("  edge-infer, in one run", frames / timed("edge-infer", video).seconds)
    yield Figure("  with a survey", frames / surveyed)
    yield Figure("  that, as a share of the bare decode", bare / surveyed, at_least=target)
    return frames / surveyed, bare / surveyed
