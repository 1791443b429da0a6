"""This module defines the options that the inspecting commands share."""

import argparse

from edge.commands.argument_types import at_least, size_in_pixels
from edge.runtime.settings import BACKENDS, COLOURS, PRECISIONS, CameraSettings, ModelSettings, Region, SourceSettings


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="BUNDLE", help="a folder from edge-export (default: the starter)")
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=PRECISIONS,
        help="the precision of the trunk (default: the fastest that is accurate enough)",
    )
    parser.add_argument(
        "--backend",
        type=str.lower,
        choices=BACKENDS,
        help="what runs the trunk (default: the first of these that works)",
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
    camera.add_argument(
        "--camera-size", type=size_in_pixels, metavar="WxH", help="the picture size (default: 1280x720 if it has that)"
    )
    camera.add_argument("--camera-fps", type=at_least(1), metavar="N", help="frames a second (default: about 30)")
    camera.add_argument(
        "--camera-colour", type=str.lower, choices=COLOURS, help="its colour space (default: what the stream says)"
    )


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="photos, videos, or folders of them")
    add_camera_options(parser)
    parser.add_argument("--demo", action="store_true", help="inspect rendered track")
    add_region_option(parser)


def add_region_option(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--roi",
        action="append",
        default=[],
        type=_region,
        metavar="X,Y,W,H",
        help="the rail or region to judge, in pixels of the upright picture; may be repeated",
    )


def _region(text: str) -> Region:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four whole numbers X,Y,W,H") from None
    return x, y, width, height


def model_settings(arguments: argparse.Namespace) -> ModelSettings:
    return ModelSettings(arguments.model, arguments.precision, arguments.backend)


def camera_settings(arguments: argparse.Namespace) -> CameraSettings:
    return CameraSettings(arguments.camera, arguments.camera_size, arguments.camera_fps, arguments.camera_colour)


def source_settings(arguments: argparse.Namespace) -> SourceSettings:
    camera = None if arguments.camera is None else camera_settings(arguments)
    return SourceSettings(paths=arguments.paths, camera=camera, demo=arguments.demo, rois=arguments.roi)
