"""This module defines the options that the inspecting commands share."""

import argparse

from edge.commands.argument_types import at_least, size_in_pixels
from edge.commands.repeats import allow_repeats, values_of
from edge.runtime.settings import BACKENDS, COLOURS, PRECISIONS, STARTER, ModelSettings, Region

REGION_HELP = "Judge this region, in pixels of the upright picture, and do not look for rails. It may be repeated."


def add_model_options(parser: argparse.ArgumentParser, may_repeat: bool = False) -> None:
    more = " Repeat it to run several in one pass." if may_repeat else ""
    parser.add_argument(
        "--model",
        metavar="BUNDLE",
        help=f"Use this model from edge-export (default: `{STARTER}`, the built-in one).{more}",
    )
    if may_repeat:
        allow_repeats(parser, "model")
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=PRECISIONS,
        help="Run the network at this precision (default: the fastest that is accurate enough).",
    )
    parser.add_argument(
        "--backend",
        type=str.lower,
        choices=BACKENDS,
        help="Run the network on this backend (default: the first of these that works).",
    )
    parser.add_argument(
        "--jointed", action="store_true", help="The track has joints, so a clean, narrow gap raises no alarm."
    )
    parser.add_argument(
        "--settings", metavar="FILE", help="Read options from this file, whose lines are `name = value`."
    )
    parser.add_argument("--json", action="store_true", help="Write only JSON to stdout.")


def add_fastener_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-fasteners", action="store_true", help="Do not inspect the fastenings beside the rails.")


def add_camera_options(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    camera = parser.add_argument_group("camera")
    camera.add_argument(
        "--camera",
        nargs="?",
        const="auto",
        metavar="ID|URL",
        help="Use a live camera. Give a number, csi:N, a URL, gst:PIPELINE or a video to replay, "
        "or nothing for the first camera. It may be repeated.",
    )
    camera.add_argument(
        "--camera-size",
        type=size_in_pixels,
        metavar="WxH",
        help="Ask the camera for pictures of this size (default: 1280x720 if it has that).",
    )
    camera.add_argument(
        "--camera-fps",
        type=at_least(1),
        metavar="N",
        help="Ask the camera for this many frames a second (default: about 30).",
    )
    camera.add_argument(
        "--camera-colour",
        type=str.lower,
        choices=COLOURS,
        help="Read the camera's colours by this standard (default: the one that it names).",
    )
    return camera


def add_region_option(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--roi",
        action="append",
        default=[],
        type=region,
        metavar="X,Y,W,H",
        help=REGION_HELP,
    )


def region(text: str) -> Region:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four whole numbers X,Y,W,H") from None
    return x, y, width, height


def model_settings(arguments: argparse.Namespace) -> ModelSettings:
    return ModelSettings(
        arguments.model,
        arguments.precision,
        arguments.backend,
        values_of(arguments, "model")[1:],
        jointed=arguments.jointed,
    )
