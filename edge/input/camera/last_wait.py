"""This module keeps the interpreter from shutting down under a camera's thread.

Python ends such a thread as it comes back from OpenCV or GStreamer, and C++ then aborts the whole process.
"""

import atexit
import contextlib
import threading
import time
import weakref

_POLL_S, _BUSY_S, _LONGEST_S = 0.5, 0.002, 15.0
_threads: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()


def wait_at_exit(thread: threading.Thread) -> None:
    """Takes a thread that has been told to end, but may take long to."""
    _threads.add(thread)


@atexit.register
def _wait_while_they_work() -> None:
    """A thread that uses no processor time is blocked on a dead camera, and may stay so for ever."""
    deadline = time.monotonic() + _LONGEST_S
    with contextlib.suppress(KeyboardInterrupt):
        for thread in list(_threads):
            is_busy = True
            while is_busy and thread.is_alive() and time.monotonic() < deadline:
                before_s = time.process_time()
                thread.join(_POLL_S)
                is_busy = time.process_time() - before_s > _BUSY_S
