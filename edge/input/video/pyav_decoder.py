"""A video file through PyAV, which tells of damage that the decoder hides, and hands over its planes uncopied."""

import itertools
import logging
import os
import time
from typing import Any, Dict, Iterator, List, Optional, Set

import av
from av.stream import Disposition

from edge.core.frame import UnreadableError
from edge.input.video.container import clock_s, ends_properly
from edge.input.video.pyav_log import complaints
from edge.input.video.pyav_packets import Packets
from edge.input.video.pyav_picture import picture_of
from edge.input.video.timeline import Decoded, Decoder

log = logging.getLogger(__name__)

_OPTIONS = {"protocol_whitelist": "file"}  # a playlist under a video's name must fetch nothing
# Before 19, which Python 3.10 cannot have, a title that is not UTF-8 is an error.
_ANY_METADATA: Dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_MOST_REORDERED, _MOST_UNDER_WAY = 16, 64
_AS_MANY_AS_CORES = 0


def _video_tracks(file: Any) -> List[Any]:
    return [each for each in file.streams.video if not each.disposition & Disposition.attached_pic]


class PyAvDecoder(Decoder):
    def __init__(self, path: str, grey: bool, keep_colour: bool) -> None:
        self._path, self._grey, self._keep_colour = path, grey, keep_colour
        self._open(threads=_AS_MANY_AS_CORES)
        count = len(_video_tracks(self._file))
        if count > 1:
            log.warning("%s has %d video tracks. Only the first is inspected.", path, count)

    def _open(self, threads: int) -> None:
        path = self._path
        # An AVI has no timestamps. Read by its index, frames keep their places after a damaged stretch.
        by_index = {"fflags": "+sortdts"} if path.lower().endswith(".avi") else {}
        try:
            # An absolute path, because FFmpeg reads `12:30.mp4` as a protocol.
            self._file = av.open(os.path.abspath(path), options={**_OPTIONS, **by_index}, **_ANY_METADATA)
        except av.FFmpegError as error:
            raise UnreadableError from error
        tracks = _video_tracks(self._file)
        if not tracks or tracks[0].codec_context is None:
            self._file.close()
            raise UnreadableError
        stream: Any = tracks[0]
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        if codec.name == "mjpeg":  # or it would pass a half-decoded picture without a word
            codec.options = {"err_detect": "explode"}
        self._stream, self._tick_s = stream, float(stream.time_base)
        # Only a transport stream hands over the part that is there of its last packet.
        self._packets = Packets(self._file, stream, self._file.format.name == "mpegts" and not ends_properly(path))
        self._is_timed = stream.start_time is not None and self._file.format.name != "avi"
        self._is_raw = self._file.format.name in ("h264", "hevc")  # neither stamps nor a length would show a loss
        self._origin: Optional[float] = stream.start_time if self._is_timed else None
        self._under_way: Dict[int, int] = {}  # each stamp that went in and has not come out, with its turn
        self._damaged: Set[int] = set()  # stamps
        self._suspect_until, self._refused = -float("inf"), 0
        self._suspects = 0  # without stamps: counts down the frames that the decoder held back at an error
        self._quarter_turns: Optional[int] = None  # some files state it only with their first frame
        self._stated_end_s = clock_s(stream.metadata.get("DURATION", "")) if self._packets.is_matroska else None
        self.is_length_its_own = bool(self._stated_end_s) or len(self._file.streams) == 1
        self.longest_side = max(codec.width, codec.height)
        rate = (self._is_timed and stream.average_rate) or stream.guessed_rate
        self.period_s = float(1 / rate) if rate else None

    def promised_frames(self) -> int:
        if self._file.format.name == "avi" and self.period_s:  # it counts ticks, and some may hold no frame
            return round(self._stream.frames * self._tick_s / self.period_s)
        if self._stream.frames or not self.period_s:
            return self._stream.frames
        length_s = (self._stream.duration or 0) * self._tick_s or (self._file.duration or 0) / av.time_base
        if self._packets.is_matroska:  # it states where it ends, and sound may end later
            length_s = (self._stated_end_s or length_s) - (self._origin or 0) * self._tick_s
        return round(length_s / self.period_s)

    def decoded(self) -> Iterator[Decoded]:
        """Frames that are decoded side by side can lose their mark of damage, so after any, it is one at a time."""
        before = complaints.count
        for given, decoded in enumerate(self._in_order()):
            if complaints.count != before:
                self.close()
                try:
                    self._open(threads=1)
                except UnreadableError as error:
                    raise UnreadableError("it is damaged, and was gone when it was read again. Put it back.") from error
                yield from itertools.islice(self._in_order(), given, None)
                return
            yield decoded

    def _in_order(self) -> Iterator[Decoded]:
        """A frame that is built on a later one waits for it, since it shares that one's damage."""
        waiting: List[Decoded] = []
        start = time.perf_counter()
        for number, frame in enumerate(self._frames()):
            turn = self._under_way.pop(frame.pts, 0)
            decoded = self._described(frame, turn, start, is_first=not number)
            if decoded.is_damaged or decoded.failed:
                waiting = [each._replace(is_damaged=True) for each in waiting]
            waiting.append(decoded)
            if turn <= next(iter(self._under_way.values()), turn) or len(waiting) > _MOST_REORDERED:
                yield from waiting
                waiting = []
            start = time.perf_counter()
        yield from waiting
        if self._is_raw and self._damaged.intersection(self._under_way):
            raise UnreadableError("frames are damaged or missing near its end. Copy it again, or record it again.")

    def _described(self, frame: Any, turn: int, start: float, is_first: bool) -> Decoded:
        stamp = frame.pts if self._is_timed else frame.dts
        refused, self._refused = self._refused, 0
        if is_first and self._packets.has_lost_start:
            self._origin = 0
        if self._is_timed and stamp is not None:
            # A decoder's errors come some frames early or late, so the stamps say which frames are lost.
            # Without an error none is: the second field of an interlaced frame has a stamp too.
            lost = [each for each, its in self._under_way.items() if each < stamp or its < turn - _MOST_UNDER_WAY]
            failed = len(lost) if any(each <= self._suspect_until or each in self._damaged for each in lost) else 0
            is_suspect = stamp <= self._suspect_until
        else:
            self._suspects = self._stream.codec_context.reorder_depth + 1 if refused else self._suspects - 1
            oldest = turn if frame.key_frame else turn - _MOST_REORDERED
            lost = [each for each, its in self._under_way.items() if its < oldest]
            dropped = len(self._damaged.intersection(lost)) if self._is_raw else 0
            failed, is_suspect = max(refused, dropped), self._suspects > 1
        for each in lost:
            del self._under_way[each]
        if self._origin is None and stamp is not None:
            self._origin = stamp - failed
        stamp_s = 0.0 if stamp is None else (stamp - self._origin) * self._tick_s
        if is_first and self._packets.has_lost_start and self.period_s:
            failed = max(failed, round(stamp_s / self.period_s))
        if self._quarter_turns is None:
            self._quarter_turns = round(frame.rotation / 90)
        picture = picture_of(frame, self._grey, self._keep_colour).turned(self._quarter_turns)
        is_damaged = frame.is_corrupt or is_suspect or frame.pts in self._damaged
        return Decoded(picture, stamp_s, start, failed, frame.key_frame, is_damaged)

    def _frames(self) -> Iterator[Any]:
        for turn, (packet, is_damaged) in enumerate(self._packets):
            if not self._is_timed:
                packet.pts = turn  # to know its frame by
            if packet.pts is not None and not packet.is_discard:
                self._under_way[packet.pts] = turn
            heard = complaints.in_this_thread()
            frames = self._decode(packet)
            if packet.pts is not None and (is_damaged or complaints.in_this_thread() != heard):
                self._damaged.add(packet.pts)
            yield from frames
        yield from self._decode(None)  # drains the decoder

    def _decode(self, packet: Any) -> List[Any]:
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self._refused += 1
            self._suspect_until = max(self._under_way, default=self._suspect_until)
            return []

    def close(self) -> None:
        # This waits for the decoder's threads without Python's lock, which one of them may need for the log.
        self._stream.codec_context.flush_buffers()
        self._file.close()
