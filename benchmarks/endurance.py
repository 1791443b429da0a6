"""This part runs ten times the usual input, and a million frames."""

import contextlib
import re
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.bench import Bench, Figure, Timing, command, timed
from edge.input.demo import MARKS, render_tile

_FIXTURE = Path(__file__).parent.parent / "tests/fixtures/format-2.tar.xz"  # a small trunk, so that it takes minutes
_FRAMES, _CLIP_FRAMES = 1_000_000, 2000


def scale(bench: Bench) -> Iterator[Figure]:
    def subtitles(seconds: int) -> Timing:
        path = bench.fresh(".srt")
        with path.open("w") as file:
            for cue in range(30 * seconds):
                moment = f"{time.strftime('%H:%M:%S', time.gmtime(cue // 30))},{cue % 30 * 33:03d}"
                file.write(f"{cue}\n{moment} --> {moment}\n[latitude: {48 + cue / 1e6:.6f}] [longitude: 11.0]\n\n")
        return timed("edge-doctor", "--positions", path, "--json")

    def training(count: int) -> Timing:
        return timed("edge-train", _classes(bench, count), "--out", bench.fresh(), "--epochs", 1)

    jobs: dict[str, tuple[int, Callable[[int], Timing]]] = {
        "photos, with a survey": (10_000, lambda n: timed("edge-infer", bench.folder(n), "--out", bench.fresh())),
        "seconds of subtitles": (720, subtitles),
        "training photos, for one epoch": (1000, training),
    }
    for name, (count, job) in jobs.items():
        usual, tenfold = job(count), job(10 * count)
        yield Figure(f"{10 * count:,} {name}, s", tenfold.seconds)
        yield Figure("  times as long as a tenth of them", tenfold.seconds / usual.seconds, at_most=12)
        yield Figure("  peak MB", tenfold.peak_mb, at_most=round(usual.peak_mb + 300))
        yield Figure("  peak MB for a tenth", usual.peak_mb)


def _classes(bench: Bench, count: int) -> Path:
    """Write class folders of real tiles, each cut differently so that none is a copy."""
    folder, random = bench.fresh(), np.random.default_rng(0)
    sources = sorted((bench.shared / "data/rail-tiles/train").rglob("*.jpg"))
    for number, index in enumerate(random.integers(len(sources), size=count).tolist()):
        pixels = np.roll(np.asarray(cv2.imread(str(sources[index]), 0)), random.integers((-90, -20), (90, 20)), (0, 1))
        (folder / sources[index].parent.name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / sources[index].parent.name / f"{number}.jpg"), pixels)
    return folder


def soak(bench: Bench) -> Iterator[Figure]:
    """Watch memory and speed on a small rendered rail, one tile to a frame, with a mark every fifty tiles or so."""
    clip, tiles = (
        bench.fresh(".avi"),
        [render_tile("" if n % 50 else MARKS[2], n) for n in range(_CLIP_FRAMES // 4 + 1)],
    )
    profile = np.median(tiles[1], axis=0)
    strip = cv2.resize(
        np.vstack([t * (profile / np.median(t, axis=0)) for t in tiles]), None, None, 0.25, 0.25, cv2.INTER_AREA
    )
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"MJPG"), 30, (96, 96), False)
    for top in range(0, 24 * _CLIP_FRAMES, 24):
        writer.write(strip[top : top + 96].clip(0, 255).astype(np.uint8))
    writer.release()
    with tarfile.open(_FIXTURE) as archive:
        archive.extractall(bench.work, filter="data")
    model = bench.work / "bundle"
    words = command("edge-infer", bench.looped(clip, _FRAMES // _CLIP_FRAMES), "--out", bench.fresh(), "--model", model)
    readings = []
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        watched = psutil.Process(process.pid)
        for line in process.stderr or ():
            with contextlib.suppress(psutil.NoSuchProcess):
                if status := re.match(r"(\d+) frames in", line):
                    readings.append((int(status[1]), sum(watched.cpu_times()[:2]), watched.memory_info().rss / 1e6))
    if process.returncode:
        raise SystemExit("edge-infer failed")
    frames, cpu_s, mb = np.array(readings).T
    tenths = np.array([0.1, 0.3, 0.75, 0.95]) * _FRAMES
    early_s, _, late_s = np.diff(np.interp(tenths, frames, cpu_s))
    yield Figure("MB after 100,000 frames", float(np.interp(tenths[0], frames, mb)))
    yield Figure("growth from then on, as a share", mb.max() / np.interp(tenths[0], frames, mb) - 1, at_most=0.05)
    yield Figure("frames a CPU second, early", 0.2 * _FRAMES / early_s)
    yield Figure("late, as a share of that", early_s / late_s, at_least=0.9)
