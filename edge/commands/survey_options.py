"""This module defines edge-infer's options for positions and surveys."""

import argparse
from pathlib import Path
from typing import Optional

from edge.commands.argument_types import at_least, decimal, with_usage_errors
from edge.core.fix import MAX_GAP_S
from edge.input.position.settings import PositionSettings, read_chainage, read_start_time
from edge.survey.settings import DIRECTIONS, SIDES, STRIP_MM, SurveySettings
from engines.errors import UsageError

_ONLY_IN_A_SURVEY = (
    "line",
    "track",
    "rail",
    "centreline",
    "start_chainage",
    "direction",
    "severity",
    "view_length",
    "strip",
)
_LONGEST_OFFSET_S = 5e9


def add_position_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "position", "By default, positions come from a video's subtitles or its own GPS track, or from a photo's tags."
    )
    group.add_argument(
        "--positions",
        metavar="FILE|URL",
        help="Take positions from this log. A live camera takes a receiver instead: "
        "gpsd, /dev/PORT[,BAUD] or mavlink:ADDRESS.",
    )
    group.add_argument(
        "--start-time",
        type=with_usage_errors(read_start_time),
        metavar="TIME",
        help="The video started at this time, such as 2027-05-04T09:00:00Z. Give `log` if it started with the log.",
    )
    group.add_argument(
        "--clock-offset",
        type=_clock_offset,
        metavar="S",
        help="Add this many seconds to a frame's time to get the receiver's time.",
    )
    group.add_argument(
        "--max-gap",
        type=at_least(0.1),
        default=MAX_GAP_S,
        metavar="S",
        help="Interpolate between two positions that are at most this many seconds apart (default: %(default)g).",
    )


def add_survey_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("survey")
    folder = group.add_mutually_exclusive_group()
    folder.add_argument(
        "--out", type=Path, metavar="SURVEY", help="Save a survey in this folder, or resume the one that is there."
    )
    folder.add_argument(
        "--surveys", type=Path, metavar="FOLDER", help="Save a new, numbered survey inside this folder."
    )
    add_track_options(group)


def add_track_options(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--line", metavar="NAME", help="Name the railway line.")
    group.add_argument("--track", metavar="NAME", help="Name the track, such as Up.")
    group.add_argument("--rail", type=str.lower, choices=SIDES, help="Say which rail it is, when only one is in view.")
    group.add_argument(
        "--centreline",
        metavar="FILE",
        help="Take chainage from this map of the line, which is CSV, GPX, GeoJSON, KML, OSM or a shapefile.",
    )
    group.add_argument(
        "--start-chainage",
        type=with_usage_errors(read_chainage),
        metavar="CHAINAGE",
        help="The first frame, or the centreline's first point, has this chainage, such as 12+345 or '12m 34ch'.",
    )
    group.add_argument(
        "--direction",
        type=str.lower,
        choices=DIRECTIONS,
        help="Say whether chainage rises or falls from the start (default: rising).",
    )
    group.add_argument(
        "--severity", metavar="FILE", help="Take each class's severity, code and threshold from this CSV table."
    )
    group.add_argument(
        "--strip",
        type=_strip_mm,
        metavar="MM|off",
        help=f"Keep a picture of the whole rail at this many millimetres a pixel, or none (default: {STRIP_MM:g}).",
    )
    add_view_length(group)


def add_view_length(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--view-length",
        type=at_least(0.01),
        metavar="METRES",
        help="Each frame shows this length of rail (default: it is measured, or estimated from the head's width).",
    )


def _strip_mm(text: str) -> float:
    return 0.0 if text.lower() == "off" else decimal(text)


def _clock_offset(text: str) -> float:
    seconds = decimal(text)
    if abs(seconds) > _LONGEST_OFFSET_S:
        raise argparse.ArgumentTypeError(f"{text} seconds is over 150 years. Check the number")
    return seconds


def position_settings(arguments: argparse.Namespace) -> PositionSettings:
    return PositionSettings(arguments.positions, arguments.start_time, arguments.clock_offset, arguments.max_gap)


def survey_settings(arguments: argparse.Namespace) -> Optional[SurveySettings]:
    if not (arguments.out or arguments.surveys):
        given = [name for name in _ONLY_IN_A_SURVEY if getattr(arguments, name) is not None]
        if given:
            raise UsageError(f"--{given[0].replace('_', '-')} describes a survey, so it needs --out")
        return None
    return SurveySettings(
        folder=arguments.out or arguments.surveys,
        is_parent=not arguments.out,
        line=arguments.line,
        track=arguments.track,
        rail=arguments.rail,
        centreline=arguments.centreline,
        start_chainage=arguments.start_chainage,
        direction=arguments.direction,
        severity=arguments.severity,
        view_length_m=arguments.view_length,
        strip_mm=STRIP_MM if arguments.strip is None else arguments.strip,
    )
