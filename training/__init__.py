"""This package turns labelled photos into a run: a fine-tuned trunk, and a head on its features."""

import sys

PYTHON = (3, 14)
_OLDEST_IMPORTER = (3, 12)  # the finder and the starter are also trained in GPU images, whose Python lags behind


def require_python(oldest: "tuple[int, int]" = PYTHON) -> None:
    """Exit with a message on an older Python. This file is read by a Jetson's too, so it keeps to 3.6's syntax."""
    if sys.version_info < oldest:
        sys.exit(
            f"error: Training and export need Python {PYTHON[0]}.{PYTHON[1]}, and this is {sys.version.split()[0]}. "
            "Install railedge with that Python on a workstation, and copy the bundle to the device."
        )


require_python(_OLDEST_IMPORTER)
