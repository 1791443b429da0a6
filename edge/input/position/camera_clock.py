"""This module finds when a video was filmed by its own clock. That names no zone, so it only dates a survey."""

import contextlib
import datetime
import itertools
import os
import re
from typing import Iterator, Optional

from edge.input.position.embedded import SIDECARS, TEXT_TRACKS
from edge.input.video.mp4 import Mp4

_DATE = re.compile(rb"(20\d\d)[-./](\d\d?)[-./](\d\d?)[ T]+(\d\d?):(\d\d):(\d\d)")
_FIRST_BYTES, _FIRST_CUES = 4096, 5


def camera_clock(video: Mp4, subtitles: Optional[str] = None) -> Optional[float]:
    """Returns the first date in its subtitles, or else its header's stamp, in seconds since 1970 on that clock."""
    for text in _first_cues(video, subtitles):
        for found in _DATE.findall(text):
            with contextlib.suppress(ValueError):
                year, month, day, hour, minute, second = map(int, found)
                return datetime.datetime(year, month, day, hour, minute, second, 0, datetime.timezone.utc).timestamp()
    return video.creation_time


def _first_cues(video: Mp4, subtitles: Optional[str]) -> Iterator[bytes]:
    stem = os.path.splitext(video.path)[0]
    for path in filter(os.path.isfile, [subtitles] if subtitles else [stem + ending for ending in SIDECARS]):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            yield file.read(_FIRST_BYTES)
    for track in video.tracks:
        if track.codec in TEXT_TRACKS:
            yield from (sample for _, _, sample in itertools.islice(video.samples(track), _FIRST_CUES))
