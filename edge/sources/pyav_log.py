"""FFmpeg's log, which is not shown, but is the one sure sign that a decoder has met damage and gone on."""

import collections
import logging
from typing import Counter, Optional

import av.logging

_SIGNS = ("concealing", "cu_qp_delta", "CABAC_MAX_BIN")  # H.265's decoder conceals nothing, and marks no frame


class _Complaints(logging.Handler):
    """Of every decoder in the process: the log tells them apart only by thread."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.by_thread: Counter[Optional[int]] = collections.Counter()

    def emit(self, record: logging.LogRecord) -> None:
        if any(sign in record.getMessage() for sign in _SIGNS):
            self.count += 1
            self.by_thread[record.thread] += 1


complaints = _Complaints()
_log = logging.getLogger("libav")
_log.addHandler(complaints)
_log.setLevel(logging.INFO)
_log.propagate = False
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
