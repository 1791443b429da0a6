"""When an MP4 or MOV file says that it was made."""

import struct
from typing import Optional

_SECONDS_1904_TO_1970 = 2_082_844_800
_MOST_BOXES = 1000


def creation_time(path: str) -> Optional[float]:
    """Meant to be UTC, though some cameras write local time. OpenCV does not give it."""
    try:
        with open(path, "rb") as file:
            for _ in range(_MOST_BOXES):
                size, kind = struct.unpack(">I4s", file.read(8))
                header = 16 if size == 1 else 8
                size = struct.unpack(">Q", file.read(8))[0] if size == 1 else size
                if kind == b"mvhd":
                    seconds = int.from_bytes(file.read(8 if file.read(4)[:1] == b"\1" else 4), "big")
                    return seconds - _SECONDS_1904_TO_1970 if seconds > _SECONDS_1904_TO_1970 else None
                if kind != b"moov":
                    file.seek(max(size - header, 0), 1)
    except (OSError, OverflowError, ValueError, struct.error):
        pass
    return None
