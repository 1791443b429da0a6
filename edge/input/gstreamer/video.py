"""A video file through the Jetson's hardware decoder."""

import contextlib
import time
from pathlib import Path
from typing import Generator, Iterator, Optional

from edge.core.frame import Frame
from edge.input.gstreamer import recipes
from edge.input.gstreamer.reader import GStreamerError, Reader, Sample
from edge.input.video.timeline import SOUND_OVERHANG_S, Decoded, Timeline

_SILENCE_S = 10.0


def hardware_frames(path: str) -> Optional[Generator[Frame, None, None]]:
    """None if the hardware cannot decode this file."""
    if not recipes.has_hardware_decoder():
        return None
    try:
        reader = Reader(recipes.hardware_decoded(Path(path).absolute().as_uri()))
        return _frames(path, reader, reader.next_sample(_SILENCE_S))
    except GStreamerError:
        return None


def _frames(path: str, reader: Reader, first: Sample) -> Generator[Frame, None, None]:
    duration, timeline = reader.duration_s(), Timeline(path, first.period_s)
    with contextlib.closing(reader):
        yield from timeline.all_frames(_decoded(reader, first))
    if not reader.ended or (duration or 0.0) - timeline.end_s > SOUND_OVERHANG_S:
        yield timeline.cut_short()


def _decoded(reader: Reader, sample: Sample) -> Iterator[Decoded]:
    origin, start = sample.time_s or 0.0, time.perf_counter()
    with contextlib.suppress(GStreamerError):  # the end comes as one too
        while True:
            yield Decoded(sample.picture, (sample.time_s or 0.0) - origin, start)
            start = time.perf_counter()
            sample = reader.next_sample(_SILENCE_S)
