"""What a video file says of itself, and its decoder does not pass on."""

import contextlib
import os
import re
import struct
from typing import BinaryIO, Iterator, Optional, Tuple

_SECONDS_1904_TO_1970 = 2_082_844_800
_MOST_BOXES = 1000
_BAD_BOX = (OSError, OverflowError, ValueError, struct.error)
_HEAD_BYTES = 4096
_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_WMV_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_OGG_PAGE, _OGG_LAST, _LONGEST_OGG_PAGE = b"OggS", 4, 65_307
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
    """For Matroska, WMV, Ogg and transport streams. None if the file does not tell."""
    with open(path, "rb") as file:
        head, size = file.read(_HEAD_BYTES), os.fstat(file.fileno()).st_size
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        tail = file.read()
        packet = tail[-_TRANSPORT_PACKET:]
        if any(set(head[lead : lead + 193 : _TRANSPORT_PACKET + lead]) == {_TRANSPORT_SYNC} for lead in (0, 4)):
            return packet[0] == _TRANSPORT_SYNC and size % _TRANSPORT_PACKET * (size % (_TRANSPORT_PACKET + 4)) == 0
        if head.startswith(_OGG_PAGE):
            page = tail[tail.rfind(_OGG_PAGE) :]
            parts = _number(page, 26, 1)
            return bool(_number(page, 5, 1) & _OGG_LAST) and len(page) >= 27 + parts + sum(page[27 : 27 + parts])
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
    """Its value, and how many bits that has. The zeros that it starts with say how long it is."""
    first = file.read(1)
    if first in (b"", b"\0"):
        raise ValueError
    count = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(count - 1), "big") % 2 ** (7 * count), 7 * count
