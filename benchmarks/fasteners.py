"""This part scores the fastener task on joined real frames, on rendered track and on the trolley's runs."""

import collections
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, Figure, command, output_of, timed
from benchmarks.joined_track import CAR, FRAMES, joined_track
from edge.core.fastenings import BAD, HIDDEN, SIDES
from tests.edge.fastened_track import BURIED, KINDS, REMOVED, SHADED, SOUND, TURNED, Track, matched, rendered_track

_SLEEPERS, _HEIGHT, _STEP, _SEED = 60, 720, 120, 100
_REMOVED = [REMOVED] * 8
_TROLLEY_RUNS = 15, 66, 78, 84
Faults = dict[tuple[int, str], str]


def fasteners(bench: Bench) -> Iterator[Figure]:
    for name, frames, mirror in (("grey", FRAMES, False), ("grey, mirrored", FRAMES, True), ("car", [CAR], True)):
        joined = (
            joined_track(bench.shared / "data/other-cameras", frame, _SLEEPERS, _faults(seed, _REMOVED), seed, mirror)
            for seed, frame in enumerate(frames, _SEED + 10 * mirror)
        )
        yield from _scores(bench, f"joined from real frames, {name}", joined)
    changes = list(zip(KINDS, [*KINDS[1:], KINDS[0]]))
    states = _REMOVED + [BURIED, SHADED, TURNED] * 2
    rendered = (
        rendered_track(seed, [kind for kind in pair for _ in range(_SLEEPERS // 2)], _faults(seed, states))
        for seed, pair in enumerate(changes, _SEED)
    )
    yield from _scores(bench, "rendered", rendered)
    for run in _TROLLEY_RUNS:
        states = [each["state"] for each in _counted(_trolley_video(bench, run))]
        yield Figure(f"trolley run {run}: counted", len(states))
        yield Figure("  flagged", sum(state in BAD for state in states))


def fastener_speed(bench: Bench) -> Iterator[Figure]:
    track = rendered_track(_SEED, [KINDS[0]] * _SLEEPERS, width=1280)
    for name, video in (("rendered", _filmed(bench, track)[0]), ("trolley", _trolley_video(bench, 15))):
        yield Figure(f"{name}: share of the frames a second kept", _share_kept(bench, bench.looped(video, 6)), 0.75)


def _share_kept(bench: Bench, video: Path) -> float:
    without, with_them = bench.medians(
        lambda: timed("edge-infer", video, "--out", bench.fresh(), "--no-fasteners").seconds,
        lambda: timed("edge-infer", video, "--out", bench.fresh()).seconds,
    )
    return without / with_them


def _faults(seed: int, states: list[str]) -> Faults:
    places = np.random.RandomState(seed).choice(2 * _SLEEPERS, len(states), replace=False).tolist()
    return {(place // 2, SIDES[place % 2]): state for place, state in zip(places, states)}


def _scores(bench: Bench, name: str, tracks: Iterator[Track]) -> Iterator[Figure]:
    outcomes: dict[str, list[str | None]] = collections.defaultdict(list)
    surplus = 0
    for track in tracks:
        video, tops = _filmed(bench, track)
        counted = [(tops[f["frame"]] + f["y"] + f["height"] / 2, f["side"], f["state"]) for f in _counted(video)]
        pairs, left = matched(track.planted, counted)
        surplus += len(left)
        for planted, state in pairs:
            if planted.row < tops[-1] + _HEIGHT - 100:  # the last frame may cut the last sleeper
                outcomes[planted.state].append(state)

    def share(planted: list[str], states: tuple[str, ...]) -> float:
        return float(np.mean([state in states for each in planted for state in outcomes[each]]))

    yield Figure(f"{name}: fastenings", sum(map(len, outcomes.values())))
    yield Figure("  share of those in plain view that were seen", share([SOUND, REMOVED], ("sound", *BAD)), 0.95)
    yield Figure("  counted twice, or where there is none", surplus, at_most=0)
    yield Figure(f"  share of {len(outcomes[REMOVED])} removed ones found", share([REMOVED], BAD), 1)
    yield Figure(f"  share of {len(outcomes[SOUND])} sound ones flagged", share([SOUND], BAD), at_most=0.01)
    if outcomes[TURNED]:
        yield Figure(f"  share of {len(outcomes[TURNED])} turned ones found", share([TURNED], BAD))
        covered = len(outcomes[BURIED] + outcomes[SHADED])
        yield Figure(f"  share of {covered} covered ones called hidden", share([BURIED, SHADED], (HIDDEN,)))


def _filmed(bench: Bench, track: Track) -> tuple[Path, list[int]]:
    """Returns an H.264 video of the track, and the track's row at the top of each frame."""
    path, tops, size = bench.fresh(".mp4"), track.tops(_HEIGHT, _STEP), f"{track.pixels.shape[1]}x{_HEIGHT}"
    pixels = b"".join(frame.tobytes() for frame in track.frames(tops, _HEIGHT))
    _encode(["-f", "rawvideo", "-pix_fmt", "gray", "-s", size], pixels, path)
    return path, tops


def _trolley_video(bench: Bench, run: int) -> Path:
    frames = sorted((bench.shared / "data/trolley").rglob(f"run{run}_*.jpg"), key=lambda path: path.name)
    return _encode(["-f", "image2pipe"], b"".join(frame.read_bytes() for frame in frames), bench.fresh(".mp4"))


def _encode(given_as: list[str], content: bytes, path: Path) -> Path:
    options = "-preset", "veryfast", "-crf", "21", "-pix_fmt", "yuv420p"
    subprocess.run(
        ["ffmpeg", "-v", "error", *given_as, "-r", "30", "-i", "-", *options, path], input=content, check=True
    )
    return path


def _counted(video: Path) -> list[dict]:
    lines = output_of(*command("edge-infer", video, "--json")).splitlines()
    return [each for line in lines for each in json.loads(line)["fasteners"]]
