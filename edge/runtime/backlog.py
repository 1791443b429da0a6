"""This module bounds the memory of the frames that are judged already, and wait to be read."""

import threading
from typing import Sequence

from edge.core.result import Result

_MOST_BYTES = 64_000_000  # two groups of 4K frames


class Backlog:
    """Workers outrun a slow reader, and on many cores they would leave it gigabytes of large frames."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._bytes, self._is_closed = 0, False

    def add(self, results: Sequence[Result]) -> None:
        with self._changed:
            self._bytes += _size(results)

    def remove(self, results: Sequence[Result]) -> None:
        with self._changed:
            self._bytes -= _size(results)
            self._changed.notify()

    def wait_for_room(self) -> None:
        """Only one thread at a time may wait."""
        with self._changed:
            while self._bytes >= _MOST_BYTES and not self._is_closed:
                self._changed.wait()

    def close(self) -> None:
        """Ends all waiting, since nothing more will be read."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()


def _size(results: Sequence[Result]) -> int:
    return sum(each.frame.picture.pixels.nbytes for each in results if each.frame.picture)
