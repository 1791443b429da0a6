"""The options that the inspecting commands share, and what they open."""

import argparse
import threading
from typing import TYPE_CHECKING, Iterator, Tuple

if TYPE_CHECKING:
    from edge.inspector import Inspector
    from edge.sources.frame import FrameLoader


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="BUNDLE", help="a folder from edge-export (default: the starter)")
    parser.add_argument("--precision", choices=("int8", "fp32"), help="default: the fastest that passes its gate")
    parser.add_argument("--json", action="store_true", help="write only JSON to stdout")


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="photos, videos, or folders of them")
    parser.add_argument(
        "--camera", nargs="?", const="auto", metavar="ID|URL", help="a camera's number or URL, or a video to replay"
    )
    parser.add_argument("--demo", action="store_true", help="a rendered rail")
    parser.add_argument(
        "--roi",
        action="append",
        default=[],
        type=_region,
        metavar="X,Y,W,H",
        help="judge this region as one tile, in pixels of the upright picture; may be repeated",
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


def open_inspector(arguments: argparse.Namespace) -> "Inspector":
    import cv2

    from edge.inspector import Inspector

    cv2.setNumThreads(1)  # the pipeline already has a worker on each core
    return Inspector(arguments.model, arguments.precision)


def open_source(
    arguments: argparse.Namespace, inspector: "Inspector", stop: threading.Event
) -> Iterator["FrameLoader"]:
    if arguments.camera is not None:
        from edge.camera.choose import open_camera

        return open_camera(arguments.camera, stop).loaders()
    if arguments.demo:
        from edge.sources.demo import demo_loaders

        return demo_loaders()
    from edge.sources.files import file_loaders

    return file_loaders(arguments.paths, inspector.bundle.manifest.input.grey)
