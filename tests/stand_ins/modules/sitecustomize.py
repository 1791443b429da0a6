"""In a command started by a test, /proc, /sys and /etc of the board are read from STAND_IN_ROOT."""

import contextlib
import os
from pathlib import Path

with contextlib.suppress(ImportError, KeyError):
    from edge.core import board

    board.ROOT = Path(os.environ["STAND_IN_ROOT"])
