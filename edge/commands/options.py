"""The options that the inspecting commands share, and what they open."""

import argparse
import threading
from typing import TYPE_CHECKING, Callable, Iterator, Optional, Tuple

from edge.commands.argument_types import at_least, size_in_pixels

if TYPE_CHECKING:
    from edge.core.frame import Item
    from edge.input.camera.choose import CameraChoice
    from edge.inspector import Inspector

_COLOURS = ("bt601", "bt709", "bt601-full", "bt709-full")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="BUNDLE", help="a folder from edge-export (default: the starter)")
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("int8", "fp16", "fp32"),
        help="default: the fastest that passes its gate",
    )
    parser.add_argument(
        "--backend", type=str.lower, choices=("tensorrt", "cuda", "cpu"), help="default: the first of these that works"
    )
    parser.add_argument("--settings", metavar="FILE", help="take options from lines of `name = value`")
    parser.add_argument("--json", action="store_true", help="write only JSON to stdout")


def add_camera_options(parser: argparse.ArgumentParser) -> None:
    camera = parser.add_argument_group("camera")
    camera.add_argument(
        "--camera",
        nargs="?",
        const="auto",
        metavar="ID|URL",
        help="alone, the first camera; or a number, csi:N, a URL, gst:PIPELINE, or a video to replay",
    )
    camera.add_argument("--camera-size", type=size_in_pixels, metavar="WxH", help="default: 1280x720 if it has that")
    camera.add_argument("--camera-fps", type=at_least(1), metavar="N", help="default: about 30")
    camera.add_argument("--camera-colour", type=str.lower, choices=_COLOURS, help="default: what the stream says")


def camera_choice(arguments: argparse.Namespace) -> "CameraChoice":
    from edge.input.camera.choose import ANY_CAMERA, CameraChoice
    from edge.input.gstreamer.recipes import Mode
    from engines.picture import YuvColour

    matrix, _, extent = (arguments.camera_colour or "").partition("-")
    colour = YuvColour(matrix, extent == "full") if matrix else None
    return CameraChoice(arguments.camera or ANY_CAMERA, Mode(arguments.camera_size, arguments.camera_fps), colour)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="photos, videos, or folders of them")
    add_camera_options(parser)
    parser.add_argument("--demo", action="store_true", help="a rendered rail")
    parser.add_argument(
        "--roi",
        action="append",
        default=[],
        type=_region,
        metavar="X,Y,W,H",
        help="the rail or region to judge, in pixels of the upright picture; may be repeated",
    )


def _region(text: str) -> Tuple[int, int, int, int]:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four whole numbers X,Y,W,H") from None
    if min(x, y) < 0 or min(width, height) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} has a negative corner, or no area")
    return x, y, width, height


def check_one_source(arguments: argparse.Namespace) -> None:
    if bool(arguments.paths) + (arguments.camera is not None) + arguments.demo != 1:
        raise argparse.ArgumentTypeError("give one of: PATH..., --camera, --demo")
    if any("://" in path for path in arguments.paths):  # as a path, its password would be printed and stored
        raise argparse.ArgumentTypeError("a PATH is a URL. Put --camera before it")


def open_inspector(arguments: argparse.Namespace) -> "Inspector":
    import cv2

    from edge.inspector import Inspector

    cv2.setNumThreads(1)  # the pipeline already has a worker on each core
    return Inspector(arguments.model, arguments.precision, arguments.backend)


def open_source(
    arguments: argparse.Namespace,
    inspector: "Inspector",
    stop: threading.Event,
    skip: Optional[Callable[[str], bool]] = None,
    keep_colour: bool = False,
) -> Iterator["Item"]:
    if arguments.camera is not None:
        from edge.input.camera.choose import open_camera

        return open_camera(camera_choice(arguments), stop).frames()
    if arguments.demo:
        from edge.input.demo import demo_frames

        return demo_frames()
    from edge.input.files import file_items

    return file_items(arguments.paths, inspector.bundle.manifest.input.grey, skip, keep_colour)
