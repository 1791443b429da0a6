"""This module listens to FFmpeg's log, which is hidden, but is the one sure sign that it has met damage and gone on."""

import threading
import weakref
from typing import Any, Callable, Dict, TypeVar

import av.logging

_SIGNS = (
    "concealing",
    *("cu_qp_delta", "CABAC_MAX_BIN", "Could not find ref"),  # H.265's decoder conceals nothing, and marks no frame
    *("of an EBML number", "exceeds containing master"),  # Matroska's reader skips to the next cluster
)
_LEVEL_STEP = 8  # between FFmpeg's levels of severity
T = TypeVar("T")

av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
_from_worker_threads = av.logging.Capture(local=False).__enter__()
_listeners: "weakref.WeakSet[Complaints]" = weakref.WeakSet()
_lock = threading.Lock()


class Complaints:
    """Counts what FFmpeg logs about damage in one file.

    A line from a decoder's worker thread does not name its decoder. So each is opened with `codec_options`, which
    shift its levels by a number of its own. Past seven open decoders, some share a number, and with it their lines.
    """

    def __init__(self) -> None:
        self.in_calls = self._in_workers = 0
        with _lock:
            _sort_out()
            taken = [each._shift for each in _listeners]
            self._shift: int = min(range(1, _LEVEL_STEP), key=taken.count)
            _listeners.add(self)

    @property
    def codec_options(self) -> Dict[str, str]:
        return {"log_level_offset": str(-self._shift)}

    def listen(self, call: Callable[..., T], *arguments: Any) -> T:
        """Makes a call into FFmpeg, and adds what it complains of in this thread to `in_calls`."""
        with av.logging.Capture() as lines:
            try:
                return call(*arguments)
            finally:
                self.in_calls += sum(_is_about_damage(text) for _, _, text in lines)

    def total(self) -> int:
        if _from_worker_threads:
            with _lock:
                _sort_out()
        return self.in_calls + self._in_workers

    def close(self) -> None:
        with _lock:
            _listeners.discard(self)


def _sort_out() -> None:
    """Hands each waiting line to its decoder. A line whose level is not shifted could be anyone's."""
    count = len(_from_worker_threads)
    for level, _, text in _from_worker_threads[:count]:
        for listener in _listeners if _is_about_damage(text) else ():
            listener._in_workers += -level % _LEVEL_STEP in (0, listener._shift)
    del _from_worker_threads[:count]


def _is_about_damage(text: str) -> bool:
    return any(sign in text for sign in _SIGNS)
