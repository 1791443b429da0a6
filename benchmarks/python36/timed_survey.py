"""This program surveys laps of a long picture on Python 3.6, for the part `nano`: once to record, and then timed.

For each timed round it prints the address of the word that names the GIL's holder, and at the end its figures.
"""

import ctypes
import json
import os
import sys
import time
from pathlib import Path
from typing import Any, Dict, Iterator
from unittest import mock

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.python36.waiting_gpu import Recording, install, thread_time
from edge.core.frame import Frame
from edge.core.records import Finding
from edge.core.result import Result
from edge.core.sink import Sink
from edge.input.gstreamer.reader import Reader, Recipe
from edge.runtime.assembly import run_inspection
from edge.runtime.settings import InspectionSettings, ModelSettings, SourceSettings
from edge.survey.settings import SurveySettings
from engines.picture import Picture

_HEIGHT, _FPS, _LAPS, _PULLS = 1080, 60, 4, 120  # the first lap is a warm-up


class _Stopwatch(Sink):
    """It starts when the warm-up is over, and counts what comes after."""

    def __init__(self, recording: Recording, first_frame: int) -> None:
        self._recording, self._first_frame = recording, first_frame
        self.taken = self.ahead = 0  # frames that the pipeline has taken; those that were ahead of it at the start
        self.with_verdict = self.carried = self.fastenings = self.findings = 0

    def add(self, result: Result) -> None:
        if result.frame.number > self._first_frame:
            self.with_verdict += result.verdict.label is not None
            self.carried += result.is_carried
            self.fastenings += len(result.fasteners.fastenings)
        elif result.frame.number == self._first_frame:
            self._recording.tiles.clear()
            self.ahead = self.taken - self._first_frame - 1
            self._start_s, self._thread_start_s = time.process_time() - self._recording.cpu_s, thread_time()
            if self._recording.is_made:
                holder = ctypes.c_void_p.in_dll(ctypes.pythonapi, "_PyThreadState_Current")
                print(ctypes.addressof(holder), flush=True)

    def finding_saved(self, finding: Finding) -> None:
        self.findings += finding.first_frame > self._first_frame

    @property
    def cpu_s(self) -> float:
        return time.process_time() - self._recording.cpu_s - self._start_s

    @property
    def thread_s(self) -> float:
        """Give the part of it in this thread, which counts the fastenings and keeps the survey."""
        return thread_time() - self._thread_start_s


def _frames(track: np.ndarray, step: int, watch: _Stopwatch) -> Iterator[Frame]:
    luma = np.concatenate([track, track[:_HEIGHT]])
    chroma = np.full((len(luma) // 2, luma.shape[1] // 2, 2), 128, np.uint8)
    for number in range(_LAPS * (len(track) // step)):
        top = number * step % len(track)
        picture = Picture(luma[top : top + _HEIGHT], chroma[top // 2 : (top + _HEIGHT) // 2])
        watch.taken += 1
        yield Frame("camera", number, picture, time.perf_counter(), time_s=number / _FPS)


def _camera_ms(width: int) -> float:
    """Return the CPU time in which one thread takes an NV12 frame from GStreamer."""
    reader = Reader(Recipe(f"videotestsrc pattern=black ! video/x-raw,format=NV12,width={width},height={_HEIGHT}", {}))
    reader.next_picture(timeout_s=10)
    start = thread_time()
    for _ in range(_PULLS):
        reader.next_picture(timeout_s=10)
    seconds = thread_time() - start
    reader.close()
    return 1e3 * seconds / _PULLS


def surveyed(track: np.ndarray, step: int, recording: Recording, folder: Path) -> Dict[str, Any]:
    lap = len(track) // step
    frames, watch, camera_ms = (_LAPS - 1) * lap, _Stopwatch(recording, lap - 1), _camera_ms(track.shape[1])
    model = ModelSettings(precision="fp16", backend="tensorrt")
    settings = InspectionSettings(source=SourceSettings(demo=True), model=model, survey=SurveySettings(folder))
    with mock.patch("edge.input.demo.demo_frames", lambda: _frames(track, step, watch)):
        run_inspection(settings, [watch])
    timed = frames - watch.ahead
    return {
        "cpu_ms": 1e3 * watch.cpu_s / timed + camera_ms,
        "thread_ms": 1e3 * watch.thread_s / frames,
        "camera_ms": camera_ms,
        "frames": timed,
        "laps": _LAPS - 1,
        "with_verdict": watch.with_verdict / frames,
        "carried": watch.carried / frames,
        "fastenings": watch.fastenings,
        "findings": watch.findings,
        "tiles": {name: count / timed for name, count in recording.tiles.items()},
    }


def main(track: str, step: str, rounds: str, work: str) -> None:
    recording, pixels, folder = Recording(), np.load(track), Path(work)
    folder.mkdir()
    os.environ["RAILEDGE_CACHE"] = str(folder / "cache")
    install(recording, folder)
    surveyed(pixels, int(step), recording, folder / "recorded")
    recording.is_made = True
    for number in range(int(rounds)):
        print(json.dumps(surveyed(pixels, int(step), recording, folder / str(number))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
