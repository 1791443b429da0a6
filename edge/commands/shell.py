"""This module holds what every command shares: exit codes, one-line errors, signals and output."""

import argparse
import atexit
import contextlib
import errno
import gc
import io
import logging
import os
import signal
import sys
import threading
from typing import Callable, Optional, Sequence

from edge import __version__
from edge.commands.repeats import refuse_repeats
from edge.commands.settings_file import SettingsUse, parse_with_settings
from edge.core.terminal import clear_status_line, discard_stdout, printable
from engines.errors import RailedgeError, UsageError, brief

log = logging.getLogger(__name__)

DONE, FAILED = 0, 1
_EVERY_SETTING = SettingsUse()
_PACKAGES = ("engines", "calibration", "edge", "training", "export")
_TRAINING_LIBRARIES = (
    "torch",
    "torchvision",
    "timm",
    "sklearn",
    "onnx",
    "treelite",
    "safetensors",
    "joblib",
    "tqdm",
    "scipy",
)


class _OneLineHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):  # a log on a full disk must not end the inspection
            clear_status_line()
            sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")
            sys.stderr.flush()


def run_command(
    parser: argparse.ArgumentParser,
    command: Callable[[argparse.Namespace], int],
    argv: Optional[Sequence[str]],
    settings_use: SettingsUse = _EVERY_SETTING,
) -> int:
    """Parses the options and runs `command`. Returns its exit code, and turns any failure into one line."""
    parser.add_argument("--version", action="version", version=f"railedge {__version__}")
    refuse_repeats(parser)
    # Our workers fill the cores already, and an idle pool of OpenBLAS threads spins as it starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.version_info >= (3, 7):  # a last search for garbage among the libraries would take a tenth of a second
        atexit.register(gc.freeze)
    arguments = parse_with_settings(parser, argv, settings_use)
    _set_up_output()
    try:
        code = command(arguments)
        sys.stdout.flush()
        return code
    except (argparse.ArgumentTypeError, UsageError) as error:
        parser.error(str(error))
    except RailedgeError as error:
        log.error("%s", error)
    except KeyboardInterrupt:
        log.error("Interrupted.")
    except MemoryError:
        log.error("Out of memory. Close other programs, or use smaller pictures.")
    except BrokenPipeError:
        discard_stdout()  # the reader has gone
    except OSError as error:
        if error.errno == errno.ENOSPC:
            discard_stdout()
        log.error("%s: %s. Check the path, its permissions and the free space.", error.filename or "I/O", brief(error))
    except ModuleNotFoundError as error:
        if str(error.name).split(".")[0] not in _TRAINING_LIBRARIES:
            raise
        log.error("%s needs %s. In the railedge folder, run: pip install '.[train]'", parser.prog, error.name)
    return FAILED


def _set_up_output() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed before we started
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    stdout = sys.stdout
    if stdout is sys.__stdout__ and isinstance(stdout, io.TextIOWrapper):
        # A name that the terminal cannot encode must not stop an inspection.
        sys.stdout = open(os.dup(stdout.fileno()), "w", 1, stdout.encoding, "backslashreplace")  # noqa: SIM115
        # NVIDIA's camera and decoder libraries print to the real stdout, which would spoil the JSON.
        os.dup2(sys.stderr.fileno(), stdout.fileno())
    for package in _PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_OneLineHandler()], False
        logger.setLevel(logging.INFO)


def stop_on_signals() -> threading.Event:
    """Returns an event that Ctrl-C or SIGTERM sets. A second one interrupts at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
