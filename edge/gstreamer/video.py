"""A video file through the Jetson's hardware decoder."""

import time
from pathlib import Path
from typing import Generator, Optional

from edge.gstreamer import recipes
from edge.gstreamer.reader import GStreamerError, Reader, Sample
from edge.sources.frame import Frame
from edge.sources.timeline import SOUND_OVERHANG_S, Decoded, Timeline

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


def _frames(path: str, reader: Reader, sample: Sample) -> Generator[Frame, None, None]:
    origin, duration, timeline = sample.time_s or 0.0, reader.duration_s(), Timeline(path, sample.period_s)
    start = time.perf_counter()
    try:
        while True:
            yield from timeline.frames(Decoded(sample.picture, (sample.time_s or 0.0) - origin, start))
            start = time.perf_counter()
            sample = reader.next_sample(_SILENCE_S)
    except GStreamerError:
        failed = not reader.ended
    finally:
        reader.close()
    yield from timeline.flush()
    if failed or (duration or 0.0) - timeline.end_s > SOUND_OVERHANG_S:
        yield timeline.cut_short()
