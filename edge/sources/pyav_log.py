"""FFmpeg's log, which is not shown, but is the one sure sign that a decoder has painted over damage."""

import logging

import av.logging


class _Concealments(logging.Handler):
    """Of every decoder in the process: the log does not tell them apart."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += "concealing" in record.getMessage()


concealments = _Concealments()
_log = logging.getLogger("libav")
_log.addHandler(concealments)
_log.setLevel(logging.INFO)
_log.propagate = False
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
