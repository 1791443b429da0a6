"""This part measures what a frame costs on the Nano's Python, with the real CUDA engine over a GPU that only waits."""

import json
import os
import select
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx

from benchmarks.bench import Bench, Figure
from edge.input.rendering.defects import paint_defect
from edge.input.rendering.texture import Random
from edge.model.bundle import Bundle
from edge.vision.network_files import StoredNetwork
from edge.vision.network_shapes import CLOSE_UP, FOLLOW, SEARCH
from edge.vision.scale import RAIL_HEAD_M
from engines.preprocess import InputSpec
from tests.edge.fastened_track import HEAD, rendered_track

_ROOT = Path(__file__).parent.parent
_PYTHON36 = _ROOT / ".venv36/bin/python"
_WIDTH, _HEAD_PX, _RAILS_APART_M, _SLEEPERS, _FADED_ROWS = 1920, 64, 1.505, 40, 64
_FPS, _KMH = 60, 30
# SqueezeNet 1.1 takes 0.70 GFLOP, and a Nano is published to run it 248 times a second. ResNet18 does better.
_NANO_GFLOPS = 0.70 * 248
_NANO_CORES, _NANO_SLOWER = 4, (6, 10)
_SAMPLE_S = 0.002


def nano(bench: Bench) -> Iterator[Figure]:
    if not _PYTHON36.exists():
        yield Figure("not measured: run scripts/test-python36 first", 0, at_least=1)
        return
    track, step = bench.fresh(".npy"), round(_KMH / 3.6 / _FPS / RAIL_HEAD_M * _HEAD_PX)
    np.save(track, _two_rails())
    gflop = _gflop_of_a_tile()
    rounds = sorted(_rounds(track, step, bench), key=lambda each: each["cpu_ms"])
    run = rounds[len(rounds) // 2]
    yield Figure(f"1080p, two rails, {_KMH} km/h at {_FPS} frames/s: CPU ms a frame", run["cpu_ms"], at_most=2.5)
    yield Figure("  holding the GIL", run["gil_ms"], at_most=1.5)
    yield Figure("  in the thread of the fasteners and the survey", run["thread_ms"])
    yield Figure("  taking the frame from GStreamer", run["camera_ms"])
    slowest_ms = max(run["gil_ms"], run["thread_ms"], run["cpu_ms"] / _NANO_CORES)
    for slower in _NANO_SLOWER:
        yield Figure(f"frames/s on a Nano, projected for cores {slower} times slower", 1e3 / slower / slowest_ms)
    yield Figure("share of the frames with a verdict", run["with_verdict"], at_least=0.9)
    yield Figure("share of the frames that are carried", run["carried"])
    yield Figure("findings, of one painted defect a lap", run["findings"] / run["laps"], at_least=1)
    yield Figure("fastenings counted, a sleeper", run["fastenings"] / run["laps"] / _SLEEPERS, at_least=3.8)
    gpu_ms = {name: 1e3 * gflop[name] * tiles / _NANO_GFLOPS for name, tiles in run["tiles"].items()}
    yield Figure("the networks on a Nano's GPU, projected, ms a frame", sum(gpu_ms.values()), at_most=12)
    yield Figure("  the trunk alone, in a frame that is judged", gpu_ms["trunk"] / (1 - run["carried"]))


def _two_rails() -> np.ndarray:
    """Return a lap of grey track with one spall, whose end fades into its start."""
    breadth = round(_RAILS_APART_M / RAIL_HEAD_M * HEAD)
    half = rendered_track(1, ["w-clip"] * _SLEEPERS, width=breadth).pixels
    track = cv2.resize(np.hstack([half, half[:, ::-1]]), None, fx=_HEAD_PX / HEAD, fy=_HEAD_PX / HEAD)
    left = (track.shape[1] // 2 - _HEAD_PX) // 2
    head, shading = track[:, left : left + _HEAD_PX], np.ones((len(track), _HEAD_PX, 3), np.float32)
    paint_defect(Random(3), shading, "spall", len(track) // 2)
    head[:] = (head * shading[..., 1]).clip(0, 255)
    fade = np.linspace(0, 1, _FADED_ROWS)[:, None]
    track[:_FADED_ROWS] = fade * track[:_FADED_ROWS] + (1 - fade) * track[-_FADED_ROWS:]
    margin = (track.shape[1] - _WIDTH) // 2
    return track[:-_FADED_ROWS, margin : margin + _WIDTH]


def _rounds(track: Path, step: int, bench: Bench) -> Iterator[dict[str, Any]]:
    """Yield each round's figures. While it runs, the word in which Python 3.6 names the GIL's holder is sampled."""
    words = [_PYTHON36, "-m", "benchmarks.python36.timed_survey", track, step, bench.rounds, bench.fresh()]
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, cwd=_ROOT, bufsize=0) as process:
        assert process.stdout
        while address := process.stdout.readline():
            held, start = [], time.perf_counter()
            with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
                while not select.select([process.stdout], [], [], _SAMPLE_S)[0]:
                    held.append(any(os.pread(memory.fileno(), 8, int(address))))
            seconds, run = time.perf_counter() - start, json.loads(process.stdout.readline())
            held_ms = 1e3 * seconds * float(np.mean(held)) / run["frames"]
            yield {**run, "gil_ms": min(held_ms + run["camera_ms"], run["cpu_ms"])}
    if process.returncode:
        raise SystemExit("benchmarks.python36.timed_survey failed")


def _gflop_of_a_tile() -> dict[str, float]:
    bundle = Bundle()
    of_finder = {each.name: _gflop(StoredNetwork.load(each).graph, each.input) for each in (CLOSE_UP, SEARCH, FOLLOW)}
    return {"trunk": _gflop(bundle.trunk("fp32"), bundle.manifest.input), **of_finder}


def _gflop(graph: bytes, spec: InputSpec) -> float:
    """Count the convolutions' multiplications and additions, as the published figures do."""
    model = onnx.load_from_string(graph)
    for axis, size in zip(model.graph.input[0].type.tensor_type.shape.dim, spec.batch_shape(1)):
        axis.dim_value = size
    del model.graph.value_info[:]
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    outputs = {each.name: each.type.tensor_type.shape.dim for each in (*inferred.value_info, *inferred.output)}
    weights = {each.name: each.dims for each in inferred.initializer}
    convolutions = (node for node in inferred.node if node.op_type == "Conv")
    sizes = (
        [*weights[node.input[1]][1:], *(axis.dim_value for axis in outputs[node.output[0]])] for node in convolutions
    )
    return 2e-9 * sum(float(np.prod(each)) for each in sizes)
