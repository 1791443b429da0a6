"""Every speed and memory target, measured beside its peer in one run. Exits with 1 if one is missed."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edge.commands.shell import table

_ROUNDS = 3
_TILES, _MANY_FILES = 3000, 100_000


class Figure(NamedTuple):
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return self.value < (self.at_least or 0) or self.value > (self.at_most or self.value)

    def row(self) -> list[str]:
        target = f">= {self.at_least}" if self.at_least else f"<= {self.at_most}" if self.at_most else ""
        return [self.name, f"{self.value:.2f}", target, "MISSED" if self.missed else ""]


class Pass(NamedTuple):
    first_verdict_s: float
    seconds: float
    peak_mb: float


def infer(path: Path, *options: str) -> Pass:
    """The real command, from its start to its exit."""
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("edge-infer")), str(path), "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        process.stdout.readline()
        first = time.perf_counter()
        while process.stdout.read(1 << 16):
            pass
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"edge-infer {path} failed")
    return Pass(first - start, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


class Bench:
    def __init__(self, tiles: Path, peers: Path, work: Path) -> None:
        self._peers, self._work = peers.absolute(), work
        found = sorted(tiles.rglob("*.jpg"))
        self._tiles = [Path(shutil.copy(path, work / f"{index}.jpg")) for index, path in enumerate(found)]
        infer(self._tiles[0])  # warms the cache

    def _folder(self, count: int) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._work))
        for index in range(count):
            os.link(self._tiles[index % len(self._tiles)], folder / f"{index:06d}.jpg")
        return folder

    def _peer(self, name: str, *arguments: str | Path) -> str:
        command: list[str | Path] = [self._peers, Path(__file__).with_name(f"peer_{name}.py"), *arguments]
        env = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
        return subprocess.check_output(command, cwd=self._work, env=env, text=True).splitlines()[-1]

    def tiles(self) -> Iterator[Figure]:
        folder = self._folder(_TILES)
        rounds = [
            (
                _TILES / infer(folder).seconds,
                *(float(self._peer("ultralytics", kind, folder)) for kind in ("onnx", "openvino")),
                float(self._peer("vgg16_rf", folder)),
            )
            for _ in range(_ROUNDS)
        ]
        ours, onnx, openvino, vgg = map(statistics.median, zip(*rounds))
        yield Figure("edge-infer with its start-up, tiles/s", ours)
        yield Figure("YOLO11n-cls, ONNX, once warm, tiles/s", onnx)
        yield Figure("YOLO11n-cls, OpenVINO, once warm, tiles/s", openvino)
        yield Figure("VGG16-Rf the usual way, once warm, tiles/s", vgg)
        yield Figure("times the faster YOLO11n-cls", ours / max(onnx, openvino), at_least=2)
        yield Figure("times VGG16-Rf", ours / vgg, at_least=50)

    def start(self) -> Iterator[Figure]:
        seconds = statistics.median(infer(self._tiles[0]).first_verdict_s for _ in range(7))
        yield Figure("first verdict on one photo, s", seconds, at_most=1)

    def many(self) -> Iterator[Figure]:
        done = infer(self._folder(_MANY_FILES))
        yield Figure(f"{_MANY_FILES:,} files, tiles/s", _MANY_FILES / done.seconds)
        yield Figure(f"{_MANY_FILES:,} files, first verdict, s", done.first_verdict_s, at_most=1)
        yield Figure(f"{_MANY_FILES:,} files, peak MB", done.peak_mb, at_most=300)

    def forest(self) -> Iterator[Figure]:
        report = json.loads(self._peer("tl2cgen"))
        yield Figure(f"forest of {report['nodes']:,} nodes, microseconds a row", report["row_us"])
        yield Figure("TL2cgen's C, microseconds a row", report["peer_row_us"])
        yield Figure("times TL2cgen", report["peer_row_us"] / report["row_us"], at_least=4)
        yield Figure("forest generated and compiled, s", report["compile_s"], at_most=3)
        yield Figure("TL2cgen generated and compiled, s", report["peer_compile_s"])
        yield Figure(f"forest of {report['large_nodes']:,} nodes compiled, s", report["large_compile_s"], at_most=3)


def main() -> int:
    parts = ("tiles", "start", "many", "forest")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiles", type=Path, help="a folder of JPEG tiles")
    parser.add_argument("--peers", type=Path, required=True, help="a Python that has requirements.txt installed")
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(arguments.tiles, arguments.peers, Path(work))
        missed = False
        for part in arguments.only or parts:
            figures = list(getattr(bench, part)())
            print(table([figure.row() for figure in figures]), flush=True)
            missed |= any(figure.missed for figure in figures)
    return missed


if __name__ == "__main__":
    sys.exit(main())
