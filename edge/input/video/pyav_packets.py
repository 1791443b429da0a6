"""A video's packets, and which of them can be seen to be damaged before they are decoded."""

import contextlib
from typing import Any, Iterator, Tuple

import av

from edge.input.video.pyav_log import complaints
from edge.input.video.slices import SliceCheck

_MOST_READ_ERRORS = 300  # in a row
_LONGEST_MATROSKA_HEADER = 16_000


class Packets:
    def __init__(self, file: Any, stream: Any, is_cut_off: bool) -> None:
        self._file, self._stream, self._is_cut_off = file, stream, is_cut_off
        self.is_matroska = "matroska" in file.format.name
        self.has_lost_start = False

    def __iter__(self) -> Iterator[Tuple[Any, bool]]:
        """Each waits for the next, since damage to its end shows only as the file is read on."""
        codec = self._stream.codec_context
        slices = SliceCheck(codec.name, codec.extradata or b"")
        held, is_damaged, heard = None, False, complaints.in_this_thread()
        for packet in self._read():
            if held is not None:
                yield held, is_damaged or complaints.in_this_thread() != heard
            # FFmpeg's parsers put a transport stream's mark on the packet before the damaged one.
            is_marked = packet.is_corrupt or (held is not None and held.is_corrupt)
            held, is_damaged = packet, slices.is_zeroed(memoryview(packet)) or is_marked
            heard = complaints.in_this_thread()
        if held is not None:
            yield held, is_damaged or self._is_cut_off or complaints.in_this_thread() != heard

    def _read(self) -> Iterator[Any]:
        errors, is_first = 0, True
        while errors < _MOST_READ_ERRORS:
            with contextlib.suppress(av.FFmpegError):
                for packet in self._file.demux(self._stream, *(self._file.streams.audio if self.is_matroska else ())):
                    self.has_lost_start |= is_first and self._shows_a_lost_start(packet)
                    errors, is_first = 0, False
                    if packet.size and packet.stream_index == self._stream.index:
                        yield packet
                return
            errors += 1

    def _shows_a_lost_start(self, first: Any) -> bool:
        """A whole Matroska file may start late too, but then right after its header."""
        is_late = (self._file.start_time or 0) > 0 and (first.pos or 0) > _LONGEST_MATROSKA_HEADER
        return self.is_matroska and is_late and len(self._file.streams) == 1 + len(self._file.streams.audio)
