"""This module follows each packet through the decoder, to tell which frames come out damaged and how many never do."""

import time
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

import av

from edge.core.frame import UnreadableError
from edge.input.video.damage.ffmpeg_log import Complaints
from edge.input.video.damage.packets import Packets
from edge.input.video.decoder import Decoded
from edge.input.video.pyav_track import VideoTrack
from engines.picture import Picture

_MOST_REORDERED, _MOST_IN_FLIGHT = 16, 64


class DamageLedger:
    """A ledger keeps account of the damage during one pass over a file's video track.

    A packet's `place` is its number in the order of decoding.
    """

    def __init__(self, path: str, threads: int) -> None:
        self._complaints = Complaints()
        self.track = track = self._complaints.listen(VideoTrack, path, threads, self._complaints.codec_options)
        self._complaints.in_calls = 0  # opening decodes some frames on trial, and they come again
        self._packets = Packets(track, self._complaints)
        self.first_stamp: Optional[float] = track.stream.start_time if track.has_stamps else None
        self._in_flight: Dict[int, int] = {}  # each stamp that went in and has not come out, with its place
        self._damaged: Set[int] = set()  # stamps
        self._refused = 0  # packets, since the last frame
        self._suspect_until = -float("inf")  # the latest stamp that was in flight at an error
        self._suspects = 0  # without stamps: counts down the frames that the decoder held back at an error

    def has_met_damage(self) -> bool:
        return self._complaints.total() > 0

    def decoded(self, picture_of: Callable[[Any], Picture]) -> Iterator[Decoded]:
        """Yields the frames as shown. One that is built on a later one waits for it, since it shares its damage."""
        waiting: List[Decoded] = []
        start = time.perf_counter()
        for number, frame in enumerate(self._frames()):
            place = self._in_flight.pop(frame.pts, 0)
            stamp_s, lost, is_damaged = self._account_for(frame, place, is_first=not number)
            if is_damaged or lost:
                waiting = [each._replace(is_damaged=True) for each in waiting]
            waiting.append(Decoded(picture_of(frame), stamp_s, start, lost, frame.key_frame, is_damaged))
            if place <= next(iter(self._in_flight.values()), place) or len(waiting) > _MOST_REORDERED:
                yield from waiting
                waiting = []
            start = time.perf_counter()
        yield from waiting
        if self._is_raw() and self._damaged.intersection(self._in_flight):
            raise UnreadableError("frames are damaged or missing near its end. Copy it again, or record it again.")

    def _account_for(self, frame: Any, place: int, is_first: bool) -> Tuple[float, int, bool]:
        """Returns the frame's time, how many frames were lost before it, and whether it is damaged."""
        track, has_lost_start = self.track, is_first and self._packets.has_lost_start
        stamp = frame.pts if track.has_stamps else frame.dts
        if track.has_stamps and stamp is not None:
            overtaken, lost, is_suspect = self._losses_by_stamp(stamp, place)
        else:
            overtaken, lost, is_suspect = self._losses_by_order(frame.key_frame, place)
        self._refused = 0
        for each in overtaken:
            del self._in_flight[each]
        if has_lost_start:
            self.first_stamp = 0
        if self.first_stamp is None and stamp is not None:
            self.first_stamp = stamp - lost
        stamp_s = 0.0 if stamp is None else (stamp - self.first_stamp) * track.tick_s
        if has_lost_start and track.period_s:
            lost = max(lost, round(stamp_s / track.period_s))
        return stamp_s, lost, frame.is_corrupt or is_suspect or frame.pts in self._damaged

    def _losses_by_stamp(self, stamp: int, place: int) -> Tuple[List[int], int, bool]:
        # A decoder's errors come some frames early or late, so the stamps say which frames are lost.
        # Without an error none is: the second field of an interlaced frame has a stamp too.
        overtaken = [each for each, its in self._in_flight.items() if each < stamp or its < place - _MOST_IN_FLIGHT]
        are_lost = any(each <= self._suspect_until or each in self._damaged for each in overtaken)
        return overtaken, len(overtaken) if are_lost else 0, stamp <= self._suspect_until

    def _losses_by_order(self, is_key_frame: bool, place: int) -> Tuple[List[int], int, bool]:
        self._suspects = self.track.stream.codec_context.reorder_depth + 1 if self._refused else self._suspects - 1
        oldest = place if is_key_frame else place - _MOST_REORDERED
        overtaken = [each for each, its in self._in_flight.items() if its < oldest]
        dropped = len(self._damaged.intersection(overtaken)) if self._is_raw() else 0
        return overtaken, max(self._refused, dropped), self._suspects > 1

    def _is_raw(self) -> bool:
        """A stream without a container has neither stamps nor a length that would show a loss."""
        return self.track.file.format.name in ("h264", "hevc")

    def _frames(self) -> Iterator[Any]:
        for place, (packet, is_damaged) in enumerate(self._packets):
            if not self.track.has_stamps:
                packet.pts = place  # to know its frame by
            if packet.pts is not None and not packet.is_discard:
                self._in_flight[packet.pts] = place
            heard = self._complaints.in_calls
            frames = self._decode(packet)
            if packet.pts is not None and (is_damaged or self._complaints.in_calls != heard):
                self._damaged.add(packet.pts)
            yield from frames
        yield from self._decode(None)  # drains the decoder

    def _decode(self, packet: Any) -> List[Any]:
        try:
            return self._complaints.listen(self.track.stream.decode, packet)
        except av.FFmpegError:
            self._refused += 1
            self._suspect_until = max(self._in_flight, default=self._suspect_until)
            return []

    def close(self) -> None:
        self.track.close()
        self._complaints.close()
