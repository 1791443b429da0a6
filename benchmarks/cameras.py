"""This part surveys with two cameras at once."""

import json
import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import railedge
from benchmarks.bench import Bench, Figure, command
from edge.input.video.reader import video_frames

_FPS, _SECONDS = 60, 20
_H264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-b:v", "12M")


def two_cameras(bench: Bench) -> Iterator[Figure]:
    """Replay two 720p videos as cameras at 60 frames/s. Then kill such a survey, and resume it."""
    cameras: list[object] = []
    for mirror in ("", ",hflip"):
        film = bench.encoded("-r", _FPS, "-i", bench.run_video(), "-vf", f"crop=1280:720{mirror}", *_H264)
        cameras += ["--camera", bench.looped(film, 5)]
    folder, frames = bench.fresh(), _FPS * _SECONDS
    before_s = _children_cpu_s()
    words = command("edge-infer", *cameras, "--out", folder, "--json", "--frames", frames)
    lines = list(map(json.loads, subprocess.check_output(words, stderr=subprocess.DEVNULL).splitlines()))
    cpu_s = _children_cpu_s() - before_s
    for name in sorted({line["camera"] for line in lines}):
        times = [line["time_s"] for line in lines if line["camera"] == name]
        rate = (len(times) - 1) / (times[-1] - times[0])
        yield Figure(f"one of two 720p H.264 cameras at {_FPS}, with a survey: frames/s", rate, round(0.99 * _FPS, 1))
    dropped = sum(line["dropped"] for line in lines)
    yield Figure("dropped", dropped, at_most=0)
    yield Figure("share of the frames with a verdict", sum(bool(line["label"]) for line in lines) / len(lines), 0.9)
    # Dropped frames are decoded too, so their cost is taken out.
    decode_s = _decoding_cpu_s(film)
    judging_s = (cpu_s - decode_s * (len(lines) + dropped)) / len(lines)
    yield Figure("CPU time for a frame: decoding the source, ms", 1e3 * decode_s)
    yield Figure("  all else, with the start", 1e3 * judging_s)

    folder = bench.fresh()
    words = command("edge-infer", *cameras, "--out", folder)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(_SECONDS / 2)
        process.send_signal(signal.SIGKILL)
    saved = {finding.uid for finding in railedge.open_survey(folder).findings}
    subprocess.run([*words, "--frames", str(frames // 4)], capture_output=True, check=True)
    resumed = railedge.open_survey(folder)
    kept = {
        f"{resumed.identity}-{number}" for each in resumed.findings for number in (each.id, *each.merged_ids.split())
    }
    yield Figure("findings that were saved at a kill", len(saved), at_least=1)
    yield Figure("  of those, lost on resuming", len(saved - kept), at_most=0)


def _decoding_cpu_s(film: Path) -> float:
    start = time.process_time()
    frames = sum(1 for _ in video_frames(str(film), grey=True, keep_colour=True, threads=1))
    return (time.process_time() - start) / frames


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
