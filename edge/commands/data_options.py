"""This module defines the options that say how to read labelled pictures."""

import argparse
from typing import Dict, Tuple

from edge.commands.argument_types import at_least
from edge.commands.options import add_region_option
from edge.tools.dataset.defaults import EVERY

DATA_HELP = (
    "These are labelled pictures: a folder for each class, a YOLO, COCO, VOC, LabelMe, CSV or mask set, "
    "a zip of one of those, or a reviewed survey."
)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group("data")
    data.add_argument(
        "--rename",
        action="append",
        default=[],
        type=_renaming,
        metavar="OLD[,OLD]=NEW",
        help="Rename a class, or join several into one. It may be repeated.",
    )
    data.add_argument(
        "--ignore", action="append", default=[], metavar="CLASS", help="Leave this class out. It may be repeated."
    )
    data.add_argument(
        "--unboxed",
        choices=("healthy", "unknown"),
        default="healthy",
        help="In a set with boxes, say whether track without one is known to be healthy (default: healthy).",
    )
    add_region_option(data)
    data.add_argument(
        "--every",
        type=at_least(1),
        default=EVERY,
        metavar="N",
        help="Take every Nth frame of a video (default: %(default)s).",
    )


def _renaming(text: str) -> Tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not (old.strip() and new.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new.strip()


def new_names(arguments: argparse.Namespace) -> Dict[str, str]:
    """Returns the new name of each class that is renamed. An ignored class gets the empty name."""
    renamed = {name: new for old, new in arguments.rename for name in (old, *old.split(","))}
    return {**renamed, **dict.fromkeys(arguments.ignore, "")}
