"""A video file through the Jetson's hardware decoder."""

import time
from pathlib import Path
from typing import Generator, Optional

from edge.gstreamer import recipes
from edge.gstreamer.reader import GStreamerError, Reader, Sample
from edge.sources.frame import Frame
from edge.sources.video import DAMAGED, SOUND_OVERHANG_S, cut_short

_SILENCE_S = 10.0
_GAP_PERIODS = 1.75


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
    origin, duration = sample.time_s or 0.0, reader.duration_s()
    number, time_s, period, start = 0, -1.0, sample.period_s or 1 / 30, time.perf_counter()
    failed = False
    try:
        while True:
            stamp = (sample.time_s or 0.0) - origin
            gap = stamp - time_s if number else period
            if sample.period_s and gap > _GAP_PERIODS * period:  # the decoder passes over what it cannot decode
                lost = round(gap / period) - 1
                yield Frame.unseen(path, DAMAGED.format(lost), "damaged video", number, time_s + period)
                number += lost
            time_s = stamp if stamp > time_s else time_s + period
            yield Frame(path, number, sample.picture, start, time.perf_counter() - start, time_s)
            number, start = number + 1, time.perf_counter()
            sample = reader.next_sample(_SILENCE_S)
    except GStreamerError:
        failed = not reader.ended
    finally:
        reader.close()
    if failed or (duration or 0.0) - (time_s + period) > SOUND_OVERHANG_S:
        yield cut_short(path, number, time_s + period)
