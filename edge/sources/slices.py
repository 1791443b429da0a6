"""Zeroed stretches in H.264 and H.265, as a bad card or copy leaves them. A decoder often takes them for picture."""

from typing import Iterator

import numpy as np

_START_CODE = b"\0\0\1"
_ZEROS = bytes(8)  # a slice never holds three in a row
# For each codec: where its header states the size of a unit's length, and the first bytes that mark a slice.
_CODECS = {
    "h264": (4, {byte for byte in range(128) if 1 <= byte & 31 <= 5}),
    "hevc": (21, set(range(64))),
}


def has_zeroed_slice(packet: memoryview, codec: str, header: bytes) -> bool:
    """Zeros at the end of a slice, or in other units, may be a camera's padding."""
    if codec not in _CODECS or np.frombuffer(packet, np.uint64, len(packet) // 8).all():
        return False
    length_at, slices = _CODECS[codec]
    if header[:1] == b"\1" and len(header) > length_at:
        units = _after_lengths(bytes(packet), (header[length_at] & 3) + 1)
    else:
        units = iter(bytes(packet).split(_START_CODE)[1:])
    return any(unit and unit[0] in slices and _ZEROS in unit.rstrip(b"\0") for unit in units)


def _after_lengths(packet: bytes, length_size: int) -> Iterator[bytes]:
    end, last = 0, len(packet.rstrip(b"\0"))
    while end < last:
        start = end + length_size
        end = start + int.from_bytes(packet[end:start], "big")
        yield packet[start:end]
