"""This module defines the options that say where frames come from: files, the demo, or one or more cameras."""

import argparse
from typing import Any, List, Optional, Tuple

from edge.commands import options
from edge.commands.argument_types import decimal
from edge.commands.repeats import allow_repeats, values_of
from edge.runtime.camera_names import with_names
from edge.runtime.settings import CameraSettings, Region, SourceSettings
from engines.errors import UsageError

_FOR_EACH = ("camera_name", "camera_offset", "rail")
_FOR_EACH_OR_ALL = ("camera_size", "camera_fps", "camera_colour", "start_time", "clock_offset")


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="Inspect these photos, videos, or folders of them.")
    group = options.add_camera_options(parser)
    group.description = (
        "With several cameras or sets of recordings, give --camera-name, --camera-offset and --rail once for each, in "
        "their order. The other --camera options, --start-time and --clock-offset may also be given once for all."
    )
    group.add_argument(
        "--recordings",
        nargs="+",
        action="append",
        default=[],
        metavar="PATH",
        help="These photos, videos or folders are from one camera. Repeat it for each camera.",
    )
    group.add_argument(
        "--camera-name",
        metavar="NAME",
        help="Name the camera in the results (default: a name from its file or address).",
    )
    group.add_argument(
        "--camera-offset",
        type=decimal,
        metavar="METRES",
        help="The camera's view lies this far ahead of the receiver as the vehicle first moves. "
        "It is negative behind the receiver (default: 0).",
    )
    parser.add_argument("--demo", action="store_true", help="Inspect a short run over rendered track.")
    parser.add_argument(
        "--roi",
        action="append",
        default=[],
        type=_region_of_a_camera,
        metavar="[NAME:]X,Y,W,H",
        help=f"{options.REGION_HELP} With a camera's name, it is for that camera only.",
    )


def allow_one_for_each_camera(parser: argparse.ArgumentParser) -> None:
    """Call it once all the options are added."""
    allow_repeats(parser, "camera", *_FOR_EACH, *_FOR_EACH_OR_ALL)


def _region_of_a_camera(text: str) -> Tuple[str, Region]:
    name, _, region = text.rpartition(":")
    return name, options.region(region)


def camera_settings(arguments: argparse.Namespace) -> List[CameraSettings]:
    """Returns the settings of each --camera, or else those for any camera."""
    targets = values_of(arguments, "camera") or [None]
    modes = (_for_each(arguments, f"camera_{name}", len(targets)) for name in ("size", "fps", "colour"))
    return list(map(CameraSettings, targets, *modes))


def source_settings(arguments: argparse.Namespace) -> List[SourceSettings]:
    """Returns the settings of each stream, with its name."""
    if arguments.recordings and (arguments.paths or arguments.camera is not None):
        raise UsageError("--recordings goes with neither another PATH nor --camera. Put it before each camera's files")
    cameras: List[Optional[CameraSettings]] = [*camera_settings(arguments)] if arguments.camera is not None else [None]
    sources = [
        SourceSettings(paths, camera, arguments.demo)
        for camera in cameras
        for paths in arguments.recordings or [arguments.paths]
    ]
    own = (_for_each(arguments, name, len(sources)) for name in (*_FOR_EACH, "start_time", "clock_offset"))
    sources = with_names(
        [
            source._replace(name=name, offset_m=offset or 0.0, rail=rail, start_time=start, clock_offset=clock)
            for source, name, offset, rail, start, clock in zip(sources, *own)
        ]
    )
    names = [source.stream for source in sources]
    unknown = [name for name, _ in arguments.roi if name and name not in names]
    if unknown:
        raise UsageError(f"--roi names the camera {unknown[0]}, but the cameras are {', '.join(names)}")
    return [each._replace(rois=[roi for name, roi in arguments.roi if name in ("", each.stream)]) for each in sources]


def _for_each(arguments: argparse.Namespace, name: str, count: int) -> List[Any]:
    values, option = values_of(arguments, name), f"--{name.replace('_', '-')}"
    if not values or (len(values) == 1 and name in _FOR_EACH_OR_ALL):
        return (values or [None]) * count
    if count == 1 and len(values) > 1:
        raise UsageError(f"{option} is given more than once, for one camera. Keep one")
    if len(values) != count:
        times = "once" if len(values) == 1 else f"{len(values)} times"
        raise UsageError(f"{option} is given {times} for {count} cameras. Give it once for each, in their order")
    return values
