"""This module holds what the parts share: figures with their targets, timed commands, and inputs."""

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil


class Figure(NamedTuple):
    """A figure is a measured value, with its target if it has one."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def row(self) -> list[str]:
        target = f">= {self.at_least}" if self.at_least else "" if self.at_most is None else f"<= {self.at_most}"
        return [self.name, f"{self.value:.{3 if self.value < 10 else 0}f}", target, "MISSED" if self.missed else ""]


class Timing(NamedTuple):
    """A timing is the wall-clock time and the peak memory of one command."""

    first_line_s: float
    seconds: float
    peak_mb: float


def command(name: str | Path, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).parent / name), *map(str, arguments)]


def output_of(*words: object) -> str:
    return subprocess.check_output(list(map(str, words)), text=True, stderr=subprocess.DEVNULL)


def timed(name: str | Path, *arguments: object, cores: int | None = None) -> Timing:
    """Time the real command, from its start to its exit."""
    # GNU time, because a child of this process would start from our own peak.
    words = ["/usr/bin/time", "--format=%M", "--output=/dev/stdout", *command(name, *arguments)]
    if cores:
        words = ["taskset", "--cpu-list", ",".join(map(str, psutil.Process().cpu_affinity()[:cores])), *words]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=1 << 20) as process:
        assert process.stdout
        tail, first = process.stdout.readline(), time.perf_counter()
        while block := process.stdout.read(1 << 16):
            tail = (tail + block)[-64:]
    if process.returncode:
        raise SystemExit(f"{' '.join(words)} failed")
    return Timing(first - start, time.perf_counter() - start, int(tail.split()[-1]) * 1024 / 1e6)


def judged(*arguments: object) -> Figure:
    """Measure the share of pictures that get a verdict, since one with no rail would be quick and prove nothing."""
    lines = output_of(*command("edge-infer", *arguments, "--json")).splitlines()
    return Figure(
        "  share of them with a verdict", statistics.mean(bool(json.loads(line)["label"]) for line in lines), 0.9
    )


class Bench:
    """The bench makes inputs in its work folder, and runs the peers."""

    def __init__(self, shared: Path, peers: Path, work: Path, rounds: int) -> None:
        self.shared, self._peers, self.work, self.rounds = shared, peers, work, rounds
        self._made = 0
        timed("edge-infer", "--demo")  # warms the cache

    def fresh(self, suffix: str = "") -> Path:
        self._made += 1
        return self.work / f"made-{self._made}{suffix}"

    def medians(self, *measures: Callable[[], float]) -> list[float]:
        """Return each measure's median. They take turns, so that a slow spell of the machine hits them all."""
        rounds = [[measure() for measure in measures] for _ in range(self.rounds)]
        return [statistics.median(values) for values in zip(*rounds)]

    def peer(self, name: str, *arguments: object) -> str:
        words = [self._peers, Path(__file__).with_name(f"peer_{name}.py"), *map(str, arguments)]
        env = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
        return subprocess.check_output(words, cwd=self.work, env=env, text=True).splitlines()[-1]  # type: ignore[arg-type]

    def best_of_ultralytics(self, kind: str, source: Path) -> float:
        """Return the best of several rates, since this peer's swings widely."""
        return float(self.peer("ultralytics", kind, source, self.rounds))

    @functools.cached_property
    def tiles(self) -> list[Path]:
        found = sorted((self.shared / "data/rail-tiles").rglob("*.jpg"))
        return list(map(self.copy, found))

    def copy(self, photo: Path) -> Path:
        """Copy a photo into the work folder, where it can be linked to."""
        return Path(shutil.copy(photo, self.fresh(".jpg")))

    def folder(self, count: int, photos: list[Path] | None = None) -> Path:
        folder, photos = self.fresh(), photos or self.tiles
        folder.mkdir()
        for index in range(count):
            os.link(photos[index % len(photos)], folder / f"{index:06d}.jpg")
        return folder

    def run_video(self, *options: object) -> Path:
        """Make a video of real frames, whose known answers lie beside it."""
        folder = self.work / "-".join(map(str, ("run", *options)))
        if not folder.exists():
            make = self.shared / "tools/make_run.py", self.shared / "data/rail-frames", "val", folder
            output_of(sys.executable, *make, *options)
        return folder / "run.mp4"

    def encoded(self, *options: object) -> Path:
        path = self.fresh(".mp4")
        output_of("ffmpeg", *options, path)
        return path

    def looped(self, video: Path, times: int) -> Path:
        return self.encoded("-stream_loop", times - 1, "-i", video, "-c", "copy")
