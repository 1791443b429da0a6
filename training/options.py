"""The options that edge-train and edge-export share."""

import argparse
import signal
from pathlib import Path

from edge.commands.argument_types import size_in_pixels
from edge.core.classes import ROLES

VOTES = ("average", "majority")


def add_output_options(parser: argparse.ArgumentParser, kind: str) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar=kind.upper(), help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help=f"replace an earlier {kind} there, once this is whole")
    parser.add_argument(
        "--role",
        action="append",
        default=[],
        type=_role,
        metavar="CLASS=ROLE",
        help=f"one of {', '.join(ROLES)}; may be repeated (default: from the class's name, else defect)",
    )


def _role(text: str) -> tuple[str, str]:
    name, _, role = text.rpartition("=")
    if not name or role.lower() not in ROLES:
        raise argparse.ArgumentTypeError(f"{text!r} is not CLASS=ROLE with a role from {', '.join(ROLES)}")
    return name, role.lower()


def input_size(text: str) -> tuple[int, int]:
    size = size_in_pixels(text)
    if max(size) > 1024:
        raise argparse.ArgumentTypeError(f"{text} is past the limit of 1024 pixels a side")
    return size


def unwind_on_sigterm() -> None:
    """So that a half-written folder is removed, as it is after Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
