"""This module listens to a receiver that is reporting now: gpsd, NMEA on a serial port, or an autopilot."""

import collections
import logging
import os
import re
import socket
import threading
import time
from typing import Any, Callable, Deque, Iterator, Optional, Tuple

from edge.core.fix import Fix, PositionError, Report, Track
from engines.errors import brief

log = logging.getLogger(__name__)

_SILENCE_S, _RETRY_S = 5.0, 1.0
_KEPT_FIXES = 2000
_CLOCK_SAMPLES = 50
_CLOCK_JUMP_S = 2.0
_BAUD_RATES = (9600, 4800, 38400, 115200, 57600, 19200)
_LONGEST_LINE = 65536


def is_live(target: str) -> bool:
    return bool(re.match(r"gpsd(://|$)|mavlink:|/dev/|COM\d+(,|$)", target)) or _is_terminal(target.split(",")[0])


def _is_terminal(path: str) -> bool:
    return os.path.realpath(path).startswith("/dev/")


class LiveReceiver:
    """Collects fixes in a thread of its own. Any thread may ask for a position.

    Times are those of time.perf_counter(), like a frame's, so a board's wrong or jumping date does no harm.
    """

    def __init__(self, target: str, max_gap_s: float) -> None:
        self._target, self._read = target, _reader(target)
        self._track = Track(max_gap_s=max_gap_s)
        self._lock = threading.Lock()
        self._delays: Deque[float] = collections.deque(maxlen=_CLOCK_SAMPLES)
        self._newest_time: Optional[float] = None
        self._has_fix: Optional[bool] = None
        self._closed = False
        threading.Thread(target=self._listen, daemon=True).start()

    def at(self, moment: float) -> Tuple[Optional[Fix], Optional[float]]:
        """Returns the position at that moment, and its UTC by the receiver's clock."""
        with self._lock:
            return self._track.at(moment), moment - min(self._delays) if self._delays else None

    def close(self) -> None:
        self._closed = True

    def _listen(self) -> None:
        while not self._closed:
            try:
                for report in self._read():
                    if self._closed:
                        return
                    self._take(report, "the receiver has no fix")
                self._take(None, "the receiver is silent")
            except Exception as error:  # each library has its own kinds
                self._take(None, brief(error))
            time.sleep(_RETRY_S)

    def _take(self, report: Report, trouble: str) -> None:
        moment = time.perf_counter()
        with self._lock:
            if report and report.time is not None:
                if report.time == self._newest_time:
                    return
                self._newest_time, delay = report.time, moment - report.time
                if self._delays and abs(delay - min(self._delays)) > _CLOCK_JUMP_S:
                    self._delays.clear()
                self._delays.append(delay)
                # The report that was delayed least ties the receiver's clock to ours.
                moment = report.time + min(self._delays)
            self._track.add(report and report._replace(time=moment))
            if len(self._track.times) > 2 * _KEPT_FIXES:
                self._track.keep_last(_KEPT_FIXES)
        if bool(report) != self._has_fix and not self._closed:
            self._has_fix = bool(report)
            if report:
                log.info("Position from %s.", self._target)
            else:
                log.warning("No position from %s: %s. Inspection goes on without.", self._target, trouble)


def _reader(target: str) -> Callable[[], Iterator[Report]]:
    if target.startswith("gpsd"):
        address = re.fullmatch(r"gpsd(?:://([\w.-]*)(?::(\d+))?/?)?", target)
        if not address:
            raise PositionError(f"{target} is not gpsd or gpsd://HOST:PORT.")
        host, port = address.groups()
        return lambda: _from_gpsd(host or "127.0.0.1", int(port or 2947))
    device, _, baud = re.sub("^mavlink:", "", target).partition(",")
    if baud and not baud.isdigit():
        raise PositionError(f"In {target}, the baud rate after the comma is not a number.")
    if not target.startswith("mavlink:"):
        return lambda: _from_serial(device, [int(baud)] if baud else _BAUD_RATES)
    if not re.match(r"(udp|udpin|udpout|tcp):|COM\d+$", device) and not _is_terminal(device):
        raise PositionError(f"{target} is not mavlink:udp:HOST:PORT, mavlink:tcp:HOST:PORT or mavlink:/dev/PORT,BAUD.")
    return lambda: _from_autopilot(device, int(baud or 57600))


def _from_gpsd(host: str, port: int) -> Iterator[Report]:
    from edge.input.position.gpsd import read_gpsd

    with socket.create_connection((host, port), _SILENCE_S) as connection:
        connection.sendall(b'?WATCH={"enable":true,"json":true,"nmea":true}\n')
        with connection.makefile(encoding="ascii", errors="replace") as lines:
            yield from read_gpsd(iter(lambda: lines.readline(_LONGEST_LINE), ""))


def _from_serial(device: str, rates: Any) -> Iterator[Report]:
    import serial

    from edge.input.position.nmea import SENTENCE, read_nmea

    def lines(port: Any) -> Iterator[str]:
        """Yields lines until they have made no sense for a while, as at the wrong rate."""
        understood = time.monotonic()
        while time.monotonic() - understood < _SILENCE_S / 2:
            line = port.read_until(size=_LONGEST_LINE).decode("ascii", "replace")
            understood = time.monotonic() if SENTENCE.search(line) else understood
            yield line

    for rate in rates:
        with serial.Serial(device, rate, timeout=1) as port:
            yield from read_nmea(lines(port), live=True)


def _from_autopilot(address: str, baud: int) -> Iterator[Report]:
    from pymavlink import mavutil

    from edge.input.position.mavlink import reports

    link = mavutil.mavlink_connection(address, baud=baud, retries=0)
    try:
        messages = iter(lambda: link.recv_match(blocking=True, timeout=_SILENCE_S), None)
        # Its stamps count from its own start, so they cannot give UTC.
        for report in reports((time.monotonic(), message) for message in messages):
            yield report and report._replace(time=None)
    finally:
        link.close()
