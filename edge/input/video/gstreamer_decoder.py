"""This module decodes a video file with the Jetson's hardware, through GStreamer."""

import contextlib
import os
import time
from pathlib import Path
from typing import Iterator, Optional

from edge.input.gstreamer import recipes
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import Reader
from edge.input.video.damage.ending import ends_properly
from edge.input.video.damage.timeline import INDEXED_SUFFIXES
from edge.input.video.decoder import Decoded, Decoder
from edge.input.video.opencv_decoder import OpenCvDecoder

_SILENCE_S = 10.0


def open_hardware_decoder(path: str) -> Optional[Decoder]:
    """Returns None if there is no hardware decoder, or if it cannot decode this file."""
    try:
        return GStreamerDecoder(path) if recipes.has_hardware_decoder() else None
    except GStreamerError:
        return None


class GStreamerDecoder(Decoder):
    """This decoder reads a video file through a GStreamer pipeline."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._reader = Reader(recipes.hardware_decoded(Path(path).absolute().as_uri()))
        self._first = self._reader.next_picture(_SILENCE_S)
        self._duration_s = self._reader.duration_s()
        with contextlib.closing(OpenCvDecoder(path)) as header:
            self._indexed_frames, self.period_s = header.promised_frames(), self._first.period_s or header.period_s
        # GStreamer 1.14 can lose the pixels' shape on the way, so the header gives that too.
        self.pixel_aspect = 1 / header.stored_aspect if self._reader.quarter_turns % 2 else header.stored_aspect
        self.longest_side = max(self._first.picture.size)

    def decoded(self) -> Iterator[Decoded]:
        pulled, start = self._first, time.perf_counter()
        origin = pulled.time_s or 0.0
        with contextlib.suppress(GStreamerError):  # the end comes as one too
            while True:
                yield Decoded(pulled.picture, (pulled.time_s or 0.0) - origin, start)
                start = time.perf_counter()
                pulled = self._reader.next_picture(_SILENCE_S)
        self.has_broken_off = not self._reader.ended

    def promised_frames(self) -> int:
        # GStreamer knows only the length of the longest stream, so the file's own index or ending goes first.
        if os.path.splitext(self._path)[1].lower() in INDEXED_SUFFIXES and self._indexed_frames > 0:
            return self._indexed_frames
        if self._reader.has_sound and ends_properly(self._path):
            return 0
        return round((self._duration_s or 0.0) / self.period_s) if self.period_s else 0

    def close(self) -> None:
        self._reader.close()
