"""What every command shares: exit codes, one-line errors, signals and output."""

import argparse
import contextlib
import errno
import io
import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Callable, Optional, Sequence

from edge.commands.settings import parse_with_settings
from edge.core.terminal import clear_status_line, printable
from engines.durable import replacing
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

DONE, FAILED = 0, 1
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


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):  # a log on a full disk must not end the inspection
            clear_status_line()
            sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")
            sys.stderr.flush()


def run_command(
    parser: argparse.ArgumentParser, command: Callable[[argparse.Namespace], int], argv: Optional[Sequence[str]]
) -> int:
    # Our workers fill the cores already, and an idle pool of OpenBLAS threads spins as it starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = parse_with_settings(parser, argv)
    _set_up_output()
    try:
        code = command(arguments)
        sys.stdout.flush()
        return code
    except argparse.ArgumentTypeError as error:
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


def discard_stdout() -> None:
    """Or Python would fail again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
        logger.handlers, logger.propagate = [_OneLine()], False
        logger.setLevel(logging.INFO)


def write_file(path: Path, content: bytes) -> None:
    """An earlier file stays whole until the new one is."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    try:
        with replacing(path.resolve()) as file:
            file.write(content)
    except OSError as error:
        raise RailedgeError(f"Cannot write {path} ({brief(error)}). Check its folder and the free space.") from error
    log.info("Wrote %s.", path)


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets. A second one interrupts at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
