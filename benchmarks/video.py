"""This part times videos and a live source."""

import contextlib
import json
import os
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.bench import Bench, Figure, command, judged, output_of, timed
from edge.input.video.opencv_capture import open_video_file
from edge.output.live.app import REFRESH_S

H264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")
_LIVE_FPS = 120


def decode_s(path: Path, colour: bool = True) -> float:
    start, capture = time.perf_counter(), open_video_file(str(path))
    capture.set(cv2.CAP_PROP_CONVERT_RGB, float(colour))
    while capture.read()[0]:
        pass
    return time.perf_counter() - start


def video(bench: Bench) -> Iterator[Figure]:
    run = bench.run_video()
    yield from _one_video(bench, "1280x768 MPEG-4", bench.looped(run, 12), 0.5)
    for name, size, rate, frames, loops, target in (
        ("720p", "1280:720", "8M", 300, 8, None),
        ("1080p", "1920:1080", "25M", 150, 8, None),
        ("4K", "3840:2160", "100M", 60, 8, 0.8),
    ):
        scaled = bench.encoded("-i", run, "-frames:v", frames, "-vf", f"scale={size}", *H264, "-b:v", rate)
        yield from _one_video(bench, f"{name} H.264", bench.looped(scaled, loops), target)
    yield from _own_work(run)
    peer = float(bench.peer("ultralytics", "openvino", run))
    yield Figure("YOLO11n-cls on the first, one verdict a frame, frames/s", peer)


def _own_work(run: Path) -> Iterator[Figure]:
    stages = json.loads(
        output_of("taskset", "-c", min(os.sched_getaffinity(0)), *command("edge-bench", run, "--json", "--seconds", 2))
    )["stages_ms"]
    yield Figure(
        "first video: finding the rail and judging its tiles, microseconds",
        1e3 * (stages["tiling"] + stages["forest"]),
        at_most=100,
    )


def _one_video(bench: Bench, name: str, path: Path, target: float | None) -> Iterator[Figure]:
    frames = int(cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT))
    bare, grey, plain, surveyed = bench.medians(
        lambda: decode_s(path),
        lambda: decode_s(path, colour=False),
        lambda: timed("edge-infer", path).seconds,
        lambda: timed("edge-infer", path, "--out", bench.fresh()).seconds,
    )
    yield Figure(f"{name}: bare decode, frames/s", frames / bare)
    yield Figure("  the same, brightness only", frames / grey)
    yield judged(path, "--frames", 60)
    yield Figure("  edge-infer", frames / plain)
    yield Figure("  with a survey", frames / surveyed)
    yield Figure("  that, as a share of the bare decode", bare / surveyed, at_least=target)


def live(bench: Bench) -> Iterator[Figure]:
    fast = bench.encoded("-r", _LIVE_FPS, "-i", bench.run_video(), "-vf", "crop=1280:720", "-c:v", "mpeg4", "-q:v", 4)
    report = json.loads(output_of(*command("edge-bench", "--camera", bench.looped(fast, 5), "--json", "--seconds", 10)))
    yield Figure(f"720p replayed at {_LIVE_FPS} frames/s: frames/s", report["fps"], at_least=0.99 * _LIVE_FPS)
    yield Figure("dropped", report["dropped"], at_most=0)
    yield Figure("capture to verdict, p99, ms", report["latency_ms"]["p99"], at_most=round(1000 / _LIVE_FPS, 1))
    path = bench.looped(bench.run_video(), 12)
    alone, watched = bench.medians(lambda: _served_s(path, False), lambda: _served_s(path, True))
    yield Figure("share of FPS that a viewer costs", 1 - alone / watched, at_most=0.1)


def _served_s(path: Path, watched: bool) -> float:
    """Time an inspection that serves its live view, to a viewer that asks as the page does if it is `watched`."""
    words, done = command("edge-infer", path, "--listen", 0), threading.Event()
    views: list[float] = []
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        url, start = next(line for line in process.stderr if "http://" in line).split()[-1], time.perf_counter()

        def watch() -> None:
            with contextlib.suppress(OSError):  # the video has ended
                while watched and not done.wait(REFRESH_S):
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "state").read()
                    views.append(time.perf_counter())

        threading.Thread(target=watch).start()
        process.stderr.read()
    done.set()
    if process.returncode or (watched and len(views) < time.perf_counter() - start):
        raise SystemExit("edge-infer or its viewer failed")
    return time.perf_counter() - start
