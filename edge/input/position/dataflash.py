"""This module reads ArduPilot's own logs, binary or text, through pymavlink.

On a damaged log, pymavlink can print without end, loop for ever or end the process. So it runs in one of its own.
"""

import collections
import contextlib
import json
import os
import subprocess
import sys
from typing import List

from edge.core.fix import PositionError, Report, checked

# From 1970 to the start of GPS time, less the 18 leap seconds that there have been since 2017.
_GPS_EPOCH, _WEEK_S = 315_964_800 - 18, 604_800
_QUALITIES = {2: "gnss", 3: "gnss", 4: "differential", 5: "rtk float", 6: "rtk"}
_PATIENCE_S, _SLOWEST_BYTES_A_SECOND = 15, 500_000


def read_dataflash(path: str) -> List[Report]:
    """Returns the reports of the receiver that has the most fixes."""
    command = [sys.executable, "-c", f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m._print_rows()"]
    try:
        output = subprocess.check_output(
            [*command, path, *sys.path],
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE_S + os.path.getsize(path) / _SLOWEST_BYTES_A_SECOND,
        )
        rows = json.loads(output.splitlines()[-1].decode())
    except (subprocess.SubprocessError, IndexError, ValueError) as error:
        raise PositionError("it is an ArduPilot log that is damaged. Download it from the autopilot again") from error
    receivers = collections.defaultdict(list)
    for receiver, status, week, milliseconds, latitude, longitude in rows:
        time = (
            _GPS_EPOCH + week * _WEEK_S + milliseconds / 1000 if 0 < week < 6000 and 0 <= milliseconds < 1e9 else None
        )
        quality = _QUALITIES.get(status)
        receivers[receiver].append(checked(time, latitude, longitude, quality) if quality else None)
    return max(receivers.values(), key=lambda reports: sum(map(bool, reports)), default=[])


def _print_rows() -> None:
    from pymavlink import DFReader

    path, rows = sys.argv[1], []
    with open(path, "rb") as file:
        is_text = file.read(3) == b"FMT"
    with contextlib.redirect_stdout(sys.stderr):
        reader = (DFReader.DFReader_text if is_text else DFReader.DFReader_binary)(path)
        for message in iter(lambda: reader.recv_match(type="GPS"), None):
            fields = message.to_dict()
            week, milliseconds = fields.get("GWk", fields.get("Week")), fields.get("GMS", fields.get("TimeMS"))
            row = fields.get("I", 0), fields["Status"], week or 0, milliseconds or 0, fields["Lat"], fields["Lng"]
            rows.append([float(value) for value in row])
    print("\n" + json.dumps(rows))
