"""This module tells whether a video file has lost its end."""

import contextlib
import os
from typing import BinaryIO, Optional, Tuple

from edge.input.video.damage.timeline import INDEXED_SUFFIXES, Timeline
from edge.input.video.decoder import Decoder
from edge.input.video.mp4 import BAD_BOX, Mp4, box_header

_SOUND_OVERHANG_S = 0.25
_WHOLE_OVERHANG_S = 1.0  # of sound, in a file that is all there
_ROUNDING_FRAMES = 3.5  # some containers count the frames that a decoder holds back
_HEAD_BYTES = 4096
_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_WMV_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_OGG_PAGE, _OGG_LAST, _LONGEST_OGG_PAGE = b"OggS", 4, 65_307
_TRANSPORT_PACKET, _TRANSPORT_SYNC = 188, 0x47


def is_cut_short(path: str, timeline: Timeline, decoder: Decoder) -> bool:
    """Compares what was decoded with what the file promises."""
    if decoder.has_broken_off:
        return True
    promised = decoder.promised_frames()
    stated_s, is_short = promised * timeline.period_s, timeline.number < promised
    if os.path.splitext(path)[1].lower() in INDEXED_SUFFIXES:
        if _has_broken_fragment(path):
            return True
        shown = Mp4(path).shown_s or stated_s
        is_trimmed = shown < stated_s - timeline.period_s  # its ends then lie between frames
        return is_short and min(shown, stated_s) - timeline.end_s > (3 if is_trimmed else 0.5) * timeline.period_s
    is_whole = ends_properly(path)
    allowed_s = _WHOLE_OVERHANG_S if is_whole else _SOUND_OVERHANG_S
    if decoder.is_length_its_own and timeline.is_steady:
        allowed_s = min(allowed_s, _ROUNDING_FRAMES * timeline.period_s)
    return is_whole is False or (is_short and stated_s - timeline.end_s > allowed_s)


def _has_broken_fragment(path: str) -> bool:
    """An MP4 that is written in fragments states no length, and is read only as far as their chain holds."""
    is_fragmented, size = False, os.path.getsize(path)
    with contextlib.suppress(*BAD_BOX), open(path, "rb") as file:
        while file.tell() < size:
            kind, length = box_header(file)
            is_fragmented = is_fragmented or kind == b"moof"
            if length < 0 or not kind.isalnum():
                return is_fragmented and kind != b"mdat"  # the last may run to the file's end
            file.seek(length, 1)
        return is_fragmented and file.tell() > size
    return is_fragmented


def ends_properly(path: str) -> Optional[bool]:
    """Checks the last bytes of a Matroska, WMV, Ogg or transport stream file. Returns None for other kinds."""
    with open(path, "rb") as file:
        head, size = file.read(_HEAD_BYTES), os.fstat(file.fileno()).st_size
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        tail = file.read()
        packet = tail[-_TRANSPORT_PACKET:]
        if any(set(head[lead : lead + 193 : _TRANSPORT_PACKET + lead]) == {_TRANSPORT_SYNC} for lead in (0, 4)):
            return packet[0] == _TRANSPORT_SYNC and size % _TRANSPORT_PACKET * (size % (_TRANSPORT_PACKET + 4)) == 0
        if head.startswith(_OGG_PAGE):
            page = tail[tail.rfind(_OGG_PAGE) :]
            parts = sum(page[26:27])
            return bool(sum(page[5:6]) & _OGG_LAST) and len(page) >= 27 + parts + sum(page[27 : 27 + parts])
        if _WMV_PROPERTIES in head:
            at = head.index(_WMV_PROPERTIES) + 40
            return size >= int.from_bytes(head[at : at + 8], "little")
        if not head.startswith(_MATROSKA) or _MATROSKA_SEGMENT not in head:
            return None
        file.seek(head.index(_MATROSKA_SEGMENT) + len(_MATROSKA_SEGMENT))
        try:
            length = _element_length(file)
            return _elements_reach(file, size) if length is None else size >= file.tell() + length and any(packet)
        except ValueError:
            return False


def _elements_reach(file: BinaryIO, size: int) -> bool:
    """A Matroska file that was written live states no length. It is whole if its elements follow on to its end."""
    while file.tell() < size:
        _variable_number(file)  # the element's kind
        file.seek(_element_length(file) or 0, 1)  # one of unknown length is entered
    return file.tell() == size


def _element_length(file: BinaryIO) -> Optional[int]:
    value, bits = _variable_number(file)
    return None if value == 2**bits - 1 else value


def _variable_number(file: BinaryIO) -> Tuple[int, int]:
    """Reads a number, and how many bits it has. The zeros that it starts with say how long it is."""
    first = file.read(1)
    if first in (b"", b"\0"):
        raise ValueError
    count = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(count - 1), "big") % 2 ** (7 * count), 7 * count
