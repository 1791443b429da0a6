"""This module tells systemd that frames are being judged. Outside a service, it does nothing."""

import contextlib
import os
import socket
import time


class Watchdog:
    """The watchdog tells systemd that the service is ready, and then that it still judges frames."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6 if watched else 0.0
        self._fed_at = 0.0

    def ready(self) -> None:
        self._send(b"READY=1")

    def frame_judged(self) -> None:
        if self._every_s and time.monotonic() - self._fed_at >= self._every_s:
            self._fed_at = time.monotonic()
            self._send(b"WATCHDOG=1")

    def _send(self, message: bytes) -> None:
        if self._address:
            # If systemd cannot hear us it restarts us, which is all that could be done about it.
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
                channel.sendto(message, socket.MSG_DONTWAIT, self._address)
