"""This module parses the options that edge-train and edge-export share."""

import argparse
import signal
from collections.abc import Sequence
from pathlib import Path

from edge.commands.argument_types import size_in_pixels
from edge.commands.data_options import new_names
from edge.core.classes import ROLES, chosen_role
from edge.model.limits import MAX_INPUT_SIDE
from training.settings import DataSettings


def add_output_options(parser: argparse.ArgumentParser, kind: str) -> None:
    parser.add_argument(
        "--out", required=True, type=Path, metavar=kind.upper(), help=f"Write the {kind} to this folder."
    )
    parser.add_argument(
        "--overwrite", action="store_true", help=f"Replace an earlier {kind} there, once the new one is whole."
    )
    parser.add_argument(
        "--role",
        action="append",
        default=[],
        type=_role,
        metavar="CLASS=ROLE",
        help=f"Give a class one of the roles {', '.join(ROLES)}. This may be repeated "
        "(default: the role that its name suggests, else defect).",
    )


def _role(text: str) -> tuple[str, str]:
    name, _, role = text.rpartition("=")
    if not name or role.lower() not in ROLES:
        raise argparse.ArgumentTypeError(f"{text!r} is not CLASS=ROLE with a role from {', '.join(ROLES)}")
    return name, chosen_role(name, role.lower())


def data_settings(arguments: argparse.Namespace, paths: Sequence[str], framing: str) -> DataSettings:
    """Return how the labelled sets at `paths` are to be read, by the data options that both commands take."""
    return DataSettings(
        paths=paths,
        new_names=new_names(arguments),
        every=arguments.every,
        rois=arguments.roi,
        unboxed_is_healthy=arguments.unboxed == "healthy",
        framing=framing,
    )


def input_size(text: str) -> tuple[int, int]:
    size = size_in_pixels(text)
    if max(size) > MAX_INPUT_SIDE:
        raise argparse.ArgumentTypeError(f"{text} is past the limit of {MAX_INPUT_SIDE} pixels a side")
    return size


def unwind_on_sigterm() -> None:
    """Treat SIGTERM as Ctrl-C, so that a half-written folder is removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
