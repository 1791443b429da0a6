"""What a video file says of itself, and its decoder does not pass on."""

import contextlib
import os
import re
import struct
from typing import BinaryIO, Iterator, Optional, Tuple

_SECONDS_1904_TO_1970 = 2_082_844_800
_MOST_BOXES = 1000
_BAD_BOX = (OSError, OverflowError, ValueError, struct.error)
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_TRANSPORT_PACKET, _TRANSPORT_SYNC = 188, 0x47


def _box(file: BinaryIO) -> Tuple[bytes, int]:
    """The kind of an MP4 or MOV's next box, and the length of its content. Below 0, it states none."""
    size, kind = struct.unpack(">I4s", file.read(8))
    return (kind, struct.unpack(">Q", file.read(8))[0] - 16) if size == 1 else (kind, size - 8)


def _headers(path: str) -> Iterator[Tuple[bytes, bool, bytes]]:
    """An MP4 or MOV's movie and track headers: the kind, whether its numbers are long, and what follows its flags."""
    with contextlib.suppress(*_BAD_BOX), open(path, "rb") as file:
        for _ in range(_MOST_BOXES):
            kind, length = _box(file)
            if kind in (b"mvhd", b"tkhd") and 0 < length < 1000:
                content = file.read(length)
                yield kind, content[:1] == b"\1", content[4:]
            elif kind not in (b"moov", b"trak"):
                file.seek(max(length, 0), 1)


def has_broken_fragment(path: str) -> bool:
    """An MP4 that is written in fragments states no length, and is read only as far as their chain holds."""
    is_fragmented, size = False, os.path.getsize(path)
    with contextlib.suppress(*_BAD_BOX), open(path, "rb") as file:
        while file.tell() < size:
            kind, length = _box(file)
            is_fragmented = is_fragmented or kind == b"moof"
            if length < 0 or not kind.isalnum():
                return is_fragmented and kind != b"mdat"  # the last may run to the file's end
            file.seek(length, 1)
        return is_fragmented and file.tell() > size
    return is_fragmented


def _number(content: bytes, start: int, size: int) -> int:
    return int.from_bytes(content[start : start + size], "big")


def creation_time(path: str) -> Optional[float]:
    """Meant to be UTC, though some cameras write local time."""
    times = (_number(content, 0, 8 if long else 4) for kind, long, content in _headers(path) if kind == b"mvhd")
    seconds = next(times, 0)
    return seconds - _SECONDS_1904_TO_1970 if seconds > _SECONDS_1904_TO_1970 else None


def shown_s(path: str) -> Optional[float]:
    """The picture track's length. A clip that was trimmed without encoding holds more frames than it shows."""
    ticks = 0
    for kind, long, content in _headers(path):
        if kind == b"mvhd":
            ticks = _number(content, 16 if long else 8, 4)
        elif ticks and any(content[-8:]):  # it has a width and a height
            return (_number(content, 24, 8) if long else _number(content, 16, 4)) / ticks or None
    return None


def clock_s(text: str) -> Optional[float]:
    """A Matroska track's length, which is written as 00:01:02.500."""
    found = re.fullmatch(r"([0-9]{1,6}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)", text)
    return 3600 * int(found.group(1)) + 60 * int(found.group(2)) + float(found.group(3)) if found else None


def ends_properly(path: str) -> Optional[bool]:
    """For Matroska and transport streams. None if the file does not tell."""
    with open(path, "rb") as file:
        head, size = file.read(256), os.fstat(file.fileno()).st_size
        file.seek(max(0, size - _TRANSPORT_PACKET))
        tail = file.read()
    if any(set(head[lead : lead + 193 : _TRANSPORT_PACKET + lead]) == {_TRANSPORT_SYNC} for lead in (0, 4)):
        return tail[0] == _TRANSPORT_SYNC and size % _TRANSPORT_PACKET * (size % (_TRANSPORT_PACKET + 4)) == 0
    at = head.find(_MATROSKA_SEGMENT) + len(_MATROSKA_SEGMENT)
    length = _number(head, at + 1, 7)
    if at < len(_MATROSKA_SEGMENT) or head[at : at + 1] != b"\1" or length == 2**56 - 1:
        return None
    return size >= at + 8 + length and any(tail)
