"""This module opens a file's first video track with PyAV, and tells what the file states about it."""

import os
import re
from typing import Any, Dict, Optional

import av
from av.stream import Disposition

from edge.core.frame import UnreadableError

_OPTIONS = {"protocol_whitelist": "file"}  # a playlist under a video's name must fetch nothing
# Before 19, which Python 3.10 cannot have, a title that is not UTF-8 is an error.
_ANY_METADATA: Dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoTrack:
    """This is the picture track of an open file.

    `file` and `stream` are PyAV's. With 0 `threads`, there are as many as cores. Raises UnreadableError.
    """

    def __init__(self, path: str, threads: int, codec_options: Dict[str, str]) -> None:
        # An AVI has no timestamps. Read by its index, frames keep their places after a damaged stretch.
        by_index = {"fflags": "+sortdts"} if path.lower().endswith(".avi") else {}
        try:
            # An absolute path, because FFmpeg reads `12:30.mp4` as a protocol.
            self.file: Any = av.open(os.path.abspath(path), options={**_OPTIONS, **by_index}, **_ANY_METADATA)
        except av.FFmpegError as error:
            raise UnreadableError from error
        tracks = [each for each in self.file.streams.video if not each.disposition & Disposition.attached_pic]
        if not tracks or tracks[0].codec_context is None:
            self.file.close()
            raise UnreadableError
        self.path, self.stream, self.other_tracks = path, tracks[0], len(tracks) - 1
        codec = self.stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        # Without err_detect, the JPEG decoder would pass a half-decoded picture without a word.
        codec.options = {**codec_options, **({"err_detect": "explode"} if codec.name == "mjpeg" else {})}
        self.tick_s = float(self.stream.time_base)
        self.has_stamps = self.stream.start_time is not None and self.file.format.name != "avi"
        rate = (self.has_stamps and self.stream.average_rate) or self.stream.guessed_rate
        self.period_s = float(1 / rate) if rate else None

    @property
    def is_matroska(self) -> bool:
        return "matroska" in self.file.format.name

    @property
    def stated_end_s(self) -> Optional[float]:
        """Gives the end of a Matroska track, which is written as 00:01:02.500."""
        text = self.stream.metadata.get("DURATION", "") if self.is_matroska else ""
        found = re.fullmatch(r"([0-9]{1,6}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)", text)
        return 3600 * int(found.group(1)) + 60 * int(found.group(2)) + float(found.group(3)) if found else None

    def promised_frames(self, first_stamp: float) -> int:
        if self.file.format.name == "avi" and self.period_s:  # it counts ticks, and some may hold no frame
            return round(self.stream.frames * self.tick_s / self.period_s)
        if self.stream.frames or not self.period_s:
            return self.stream.frames
        length_s = (self.stream.duration or 0) * self.tick_s or (self.file.duration or 0) / av.time_base
        if self.is_matroska:  # it states where it ends, and sound may end later
            length_s = (self.stated_end_s or length_s) - first_stamp * self.tick_s
        return round(length_s / self.period_s)

    def close(self) -> None:
        # This waits for the decoder's threads without Python's lock, which one of them may need for the log.
        self.stream.codec_context.flush_buffers()
        self.file.close()
