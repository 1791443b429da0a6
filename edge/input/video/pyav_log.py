"""FFmpeg's log, which is not shown, but is the one sure sign that it has met damage and gone on."""

import collections
import logging
import threading
from typing import Counter, Optional

import av.logging

_SIGNS = (
    "concealing",
    *("cu_qp_delta", "CABAC_MAX_BIN", "Could not find ref"),  # H.265's decoder conceals nothing, and marks no frame
    *("of an EBML number", "exceeds containing master"),  # Matroska's reader skips to the next cluster
)


class _Complaints(logging.Handler):
    """Of every decoder in the process: the log tells them apart only by thread."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self._by_thread: Counter[Optional[int]] = collections.Counter()

    def emit(self, record: logging.LogRecord) -> None:
        if any(sign in record.getMessage() for sign in _SIGNS):
            self.count += 1
            self._by_thread[record.thread] += 1

    def in_this_thread(self) -> int:
        return self._by_thread[threading.get_ident()]


complaints = _Complaints()
_log = logging.getLogger("libav")
_log.addHandler(complaints)
_log.setLevel(logging.INFO)
_log.propagate = False
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
