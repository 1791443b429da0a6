"""This module reads a video's packets, and tells which of them are visibly damaged before they are decoded."""

import contextlib
from typing import Any, Iterator, Tuple

import av

from edge.input.video.damage.ending import ends_properly
from edge.input.video.damage.ffmpeg_log import Complaints
from edge.input.video.damage.slices import SliceCheck
from edge.input.video.pyav_track import VideoTrack

_MOST_READ_ERRORS = 300  # in a row
_LONGEST_MATROSKA_HEADER = 16_000


class Packets:
    """Iterates once over the track's packets, each with whether it is damaged."""

    def __init__(self, track: VideoTrack, complaints: Complaints) -> None:
        self._track, self._complaints = track, complaints
        # Only a transport stream hands over the part that is there of its last packet.
        self._is_cut_off = track.file.format.name == "mpegts" and not ends_properly(track.path)
        self.has_lost_start = False

    def __iter__(self) -> Iterator[Tuple[Any, bool]]:
        codec, complaints = self._track.stream.codec_context, self._complaints
        slices = SliceCheck(codec.name, codec.extradata or b"")
        # Each packet is held until the next has come, since damage to its end shows only as the file is read on.
        held, is_damaged, heard = None, False, complaints.in_calls
        for packet in self._read():
            if held is not None:
                yield held, is_damaged or complaints.in_calls != heard
            # FFmpeg's parsers put a transport stream's mark on the packet before the damaged one.
            is_marked = packet.is_corrupt or (held is not None and held.is_corrupt)
            held, is_damaged = packet, slices.is_zeroed(memoryview(packet)) or is_marked
            heard = complaints.in_calls
        if held is not None:
            yield held, is_damaged or self._is_cut_off or complaints.in_calls != heard

    def _read(self) -> Iterator[Any]:
        file, stream = self._track.file, self._track.stream
        errors, is_first = 0, True
        while errors < _MOST_READ_ERRORS:
            with contextlib.suppress(av.FFmpegError):
                packets = file.demux(stream, *(file.streams.audio if self._track.is_matroska else ()))
                while True:
                    packet = self._complaints.listen(next, packets, None)
                    if packet is None:
                        return
                    self.has_lost_start |= is_first and self._shows_a_lost_start(packet)
                    errors, is_first = 0, False
                    if packet.size and packet.stream_index == stream.index:
                        yield packet
            errors += 1

    def _shows_a_lost_start(self, first: Any) -> bool:
        """A whole Matroska file may start late too, but then its first packet lies right after its header."""
        file = self._track.file
        is_late = (file.start_time or 0) > 0 and (first.pos or 0) > _LONGEST_MATROSKA_HEADER
        return self._track.is_matroska and is_late and len(file.streams) == 1 + len(file.streams.audio)
