"""This module finds the zeroed stretches that a bad card or copy leaves in H.264 and H.265.

Decoders often miss them.
"""

from typing import Iterator

import numpy as np

_START_CODE = b"\0\0\1"
_ZEROS = bytes(4)  # a slice never holds three in a row
_LEAST_LOST_END, _RARELY = 16, 4
# For each codec: where its header states the size of a unit's length, and the first bytes that mark a slice.
_CODECS = {
    "h264": (4, {byte for byte in range(128) if 1 <= byte & 31 <= 5}),
    "hevc": (21, set(range(64))),
}


class SliceCheck:
    """Checks one stream's packets, which must come in order. It may miss fewer than seven zeros."""

    def __init__(self, codec: str, header: bytes) -> None:
        length_at, self._slices = _CODECS.get(codec, (0, set()))
        has_lengths = header[:1] == b"\1" and len(header) > length_at
        self._length_size = (header[length_at] & 3) + 1 if has_lengths else 0
        self._checks_ends = codec == "hevc"  # H.264's decoder notices a lost end itself
        self._packets = self._padded = 0

    def is_zeroed(self, packet: memoryview) -> bool:
        """Tells whether a slice holds zeros. At its end they are padding, if the camera often writes them there."""
        self._packets += 1
        if not self._slices or np.frombuffer(packet, np.uint32, len(packet) // 4).all():
            return False
        slices = [unit for unit in self._units(bytes(packet)) if unit and unit[0] in self._slices]
        self._padded += any(unit.endswith(_ZEROS) for unit in slices)
        pads_routinely = _RARELY * (self._padded - 1) >= self._packets - 1
        if self._checks_ends and not pads_routinely and any(unit.endswith(bytes(_LEAST_LOST_END)) for unit in slices):
            return True
        return any(_ZEROS in unit.rstrip(b"\0") for unit in slices)

    def _units(self, packet: bytes) -> Iterator[bytes]:
        if not self._length_size:
            yield from packet.split(_START_CODE)[1:]
            return
        end, last = 0, len(packet.rstrip(b"\0"))
        while end < last:
            start = end + self._length_size
            end = start + int.from_bytes(packet[end:start], "big")
            yield packet[start:end]
