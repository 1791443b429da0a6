"""This part times photos through the command and the API."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from benchmarks.bench import Bench, Figure, judged, timed
from edge.input.photo.reader import read_photo
from edge.inspector import Inspector
from engines.base import usable_cores
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import cut_tiles

_TILES, _PEER_TILES = 10_000, 1200
_PEER_KINDS = {
    "onnx": "ONNX",
    "openvino": "OpenVINO",
    "openvino-int8": "OpenVINO, INT8",
    "openvino-batched": "OpenVINO, batches of 16",
}
_PYTHON36 = Path(__file__).parent.parent / ".venv36/bin/edge-infer"


def _seconds_each(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    start = time.perf_counter()
    for item in items:
        work(item)
    return (time.perf_counter() - start) / len(items)


def _rate(folder: Path, count: int, name: str | Path = "edge-infer") -> Callable[[], float]:
    return lambda: count / timed(name, folder, "--json").seconds


def start(bench: Bench) -> Iterator[Figure]:
    def median(name: str, *arguments: object) -> float:
        return statistics.median(timed(name, *arguments).first_line_s for _ in range(7))

    yield Figure("first verdict on one photo, s", median("edge-infer", bench.tiles[0], "--json"), at_most=0.5)
    yield Figure(
        "floor: importing the libraries, s", median("python", "-c", "import cv2, engines.onnx_runtime; print()")
    )
    bench.peer("ultralytics", "onnx", bench.tiles[0])  # exports its model
    began = time.perf_counter()
    bench.peer("ultralytics", "onnx", bench.tiles[0])
    yield Figure("YOLO11n-cls on one photo, to its exit, s", time.perf_counter() - began)
    for name in ("edge-infer", "edge-report", "edge-train"):
        yield Figure(f"{name} --help, s", median(name, "--help"), at_most=0.15)


def tiles(bench: Bench) -> Iterator[Figure]:
    folder, fewer = bench.folder(_TILES), bench.folder(_PEER_TILES)

    ours, few, usual = bench.medians(
        _rate(folder, _TILES), _rate(fewer, _PEER_TILES), lambda: float(bench.peer("usual", fewer))
    )
    yield Figure(f"edge-infer with its start-up, {_TILES:,} files, tiles/s", ours)
    yield Figure(f"the same, {_PEER_TILES:,} files", few)
    peers = {name: bench.best_of_ultralytics(kind, fewer) for kind, name in _PEER_KINDS.items()}
    yield from (Figure(f"YOLO11n-cls once warm, its best: {name}", rate) for name, rate in peers.items())
    yield Figure("the same bundle the usual way, once warm", usual)
    yield Figure("times YOLO11n-cls at its fastest", ours / max(peers.values()), at_least=3)
    yield Figure("times the usual way", ours / usual, at_least=8)
    yield judged(fewer)
    yield Figure("peak MB", timed("edge-infer", folder, "--json").peak_mb, at_most=200)


def cores(bench: Bench) -> Iterator[Figure]:
    folder, inspector = bench.folder(_TILES // 2), Inspector(backend="cpu")
    engine, paths = inspector.engine, list(map(str, bench.tiles))
    assert isinstance(engine, OnnxRuntimeEngine)
    contents = [path.read_bytes() for path in bench.tiles]
    pictures = [read_photo(path, grey=True) for path in paths[:64]]
    cut = np.concatenate([cut_tiles(each, [each.whole], inspector.bundle.manifest.input) for each in pictures])

    def warm_s(count: int) -> Callable[[], float]:
        def measure() -> float:
            done = timed("edge-infer", folder, "--json", cores=count)
            return (done.seconds - done.first_line_s) / (_TILES // 2)

        return measure

    one, every, decode, trunk = bench.medians(
        warm_s(1),
        warm_s(usable_cores()),
        lambda: _seconds_each(lambda content: simplejpeg.decode_jpeg(content, "GRAY", fastdct=False), contents),
        lambda: _seconds_each(engine.features, [cut] * 16) / len(cut),
    )
    yield Figure("a tile on one core, microseconds", 1e6 * one)
    yield Figure("floor: decoding", 1e6 * decode)
    yield Figure("floor: the trunk", 1e6 * trunk)
    yield Figure("all else, with reading, resizing, the forest and JSON", 1e6 * (one - decode - trunk), at_most=100)
    yield Figure(f"speed-up on {usable_cores()} cores", one / every, at_least=0.9 * usable_cores())


def api(bench: Bench) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    frames = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in bench.tiles]
    with Inspector() as inspector:
        (seconds,) = bench.medians(lambda: _seconds_each(inspector.inspect, frames))
    yield Figure("Inspector.inspect on one thread, tiles/s", 1 / seconds)


def python36(bench: Bench) -> Iterator[Figure]:
    """Time the Nano's Python, once scripts/test-python36 has made its environment."""
    if not _PYTHON36.exists():
        yield Figure("not measured: run scripts/test-python36 first", 0, at_least=1)
        return
    folder = bench.folder(3000)
    old, new = bench.medians(_rate(folder, 3000, _PYTHON36), _rate(folder, 3000))
    yield Figure("Python 3.6 with the Nano's library versions, tiles/s", old)
    yield Figure("this Python", new)


def large_photos(bench: Bench) -> Iterator[Figure]:
    photos, count = [], 120
    for frame in sorted((bench.shared / "data/rail-frames/images/val").iterdir())[:8]:
        photos.append(bench.fresh(".jpg"))
        cv2.imwrite(str(photos[-1]), cv2.resize(np.asarray(cv2.imread(str(frame))), (4000, 3000)) * (0.9, 0.95, 1))
    folder, fewer = bench.folder(count, photos), bench.folder(count // 5, photos)
    ours, bare, peer = bench.medians(
        _rate(folder, count),
        lambda: 1 / _seconds_each(cv2.imread, list(map(str, photos))),
        lambda: float(bench.peer("ultralytics", "openvino", fewer)),
    )
    yield Figure("edge-infer on 12 megapixels, photos/s", ours)
    yield judged(fewer)
    yield Figure("OpenCV's imread alone, in colour on one core", bare)
    yield Figure("YOLO11n-cls, OpenVINO", peer)
    yield Figure("times YOLO11n-cls", ours / peer, at_least=3)
