"""This part counts the CPU time of edge-archive and of the register, up to 1,000 short recordings."""

import json
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.bench import Bench, Figure, command, output_of
from edge.input.demo import SIDE, render_head

_COUNTS = (10, 100, 1000)
_FRAMES, _STEP = 4, SIDE // 4
_PLACES_APART = 0.0002  # degrees, or 22 m


def _cpu_s(name: str, *arguments: object) -> tuple[float, str]:
    """Return the CPU seconds of a command together with its workers, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = output_of(*command(name, *arguments, "--json"))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), output


def _recordings(bench: Bench, count: int) -> Path:
    """Write tiny videos of one rendered defect. Each place on the line is filmed twice."""
    folder, clip, rail = bench.fresh(), bench.fresh(".avi"), render_head(["damage", ""], first_seed=100)
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"MJPG"), 30, (SIDE, SIDE), False)
    for top in range(0, _FRAMES * _STEP, _STEP):
        writer.write(rail[top : top + SIDE])
    writer.release()
    folder.mkdir()
    for number in range(count):
        os.link(clip, folder / f"{number}.avi")
        cues = (
            f"{frame + 1}\n00:00:00,{frame * 33:03d} --> 00:00:01,000\n"
            f"[latitude: {48 + number // 2 * _PLACES_APART + frame * 2e-7:.8f}] [longitude: 11.0]\n"
            for frame in range(_FRAMES)
        )
        (folder / f"{number}.SRT").write_text("\n".join(cues))
    return folder


def archive(bench: Bench) -> Iterator[Figure]:
    seconds: dict[str, list[float]] = {"edge-archive": [], "again, with nothing to do": [], "the register": []}
    for count in _COUNTS:
        folder, surveys = _recordings(bench, count), bench.fresh()
        runs = [_cpu_s("edge-archive", folder, "--out", surveys, "--workers", 2) for _ in range(2)]
        runs.append(_cpu_s("edge-report", surveys))
        for times, (cpu_s, _) in zip(seconds.values(), runs):
            times.append(cpu_s)
    few, some, many = _COUNTS
    for name, times in seconds.items():
        yield from (Figure(f"{name}: CPU s for {count:,}", cpu_s) for count, cpu_s in zip(_COUNTS, times))
        yield Figure("  times as long as a tenth of them", times[2] / times[1], at_most=12)
    early, middle, late = seconds["edge-archive"]
    yield Figure(f"CPU ms for each further recording, from {few} to {some}", 1000 * (middle - early) / (some - few))
    yield Figure(f"  from {some} to {many:,}", 1000 * (late - middle) / (many - some))
    made = [json.loads(line) for line in runs[0][1].splitlines()]
    yield Figure("surveys with a finding", sum(bool(each["findings"]) for each in made), at_least=many)
    defects = json.loads(runs[2][1])["registers"][0]["defects"]
    yield Figure("defects found twice", sum(each["times_found"] == 2 for each in defects), at_least=many // 2)
    yield from _real_footage(bench)


def _real_footage(bench: Bench) -> Iterator[Figure]:
    """Measure what the working for a large archive starts from, on a trolley's 720p H.264."""
    pattern = bench.shared / "data/trolley/train/*/run78_*.jpg"
    encoding = "-c:v", "libx264", "-preset", "veryfast", "-b:v", "12M", "-pix_fmt", "yuv420p"
    clip, measured = bench.encoded("-framerate", 30, "-pattern_type", "glob", "-i", pattern, *encoding), []
    for times in (2, 12):
        folder, surveys = bench.fresh(), bench.fresh()
        folder.mkdir()
        bench.looped(clip, times).rename(folder / "run.mp4")
        cpu_s, output = _cpu_s("edge-archive", folder, "--out", surveys)
        measured.append((json.loads(output)["frames"], cpu_s))
    (few, short_s), (many, long_s) = measured
    yield Figure("a trolley's 720p video: CPU ms for each further frame", 1000 * (long_s - short_s) / (many - few))
