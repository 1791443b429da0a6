"""edge-infer's options for positions and surveys, and what they open."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Optional, Union

from edge.commands.argument_types import at_least

if TYPE_CHECKING:
    from edge.input.position.locator import Locator
    from edge.model.manifest import Manifest
    from edge.survey.session import Plan

_ONLY_IN_A_SURVEY = ("line", "track", "rail", "centreline", "start_chainage", "direction", "severity", "view_length")
_SHAPING = ("roi", "positions", "start_time", "clock_offset", "max_gap", "centreline", "start_chainage", "direction")


def add_survey_options(parser: argparse.ArgumentParser) -> None:
    position = parser.add_argument_group("position (default: a video's .SRT, a photo's own tags)")
    position.add_argument("--positions", metavar="FILE|URL", help="a log; or gpsd, /dev/PORT[,BAUD], mavlink:ADDRESS")
    position.add_argument(
        "--start-time", type=_start_time, metavar="TIME", help="of the video, like 2027-05-04T09:00:00Z, or `log`"
    )
    position.add_argument(
        "--clock-offset", type=_seconds, metavar="S", help="added to a frame's time for the receiver's"
    )
    position.add_argument("--max-gap", type=at_least(0.1), default=5.0, metavar="S", help="between fixes (default: 5)")

    survey = parser.add_argument_group("survey")
    where = survey.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, metavar="SURVEY", help="save a survey here, or resume the one that is here")
    where.add_argument("--surveys", type=Path, metavar="FOLDER", help="save a new, numbered survey in this folder")
    survey.add_argument("--line", metavar="NAME")
    survey.add_argument("--track", metavar="NAME")
    survey.add_argument("--rail", type=str.lower, choices=("left", "right"), help="when only one is in view")
    survey.add_argument("--centreline", metavar="FILE", help="CSV, GPX or GeoJSON, to take chainage from")
    survey.add_argument(
        "--start-chainage", type=_chainage, metavar="KM+M", help="of the first frame or centreline point"
    )
    survey.add_argument(
        "--direction", type=str.lower, choices=("rising", "falling"), help="of chainage (default: rising)"
    )
    survey.add_argument("--severity", metavar="FILE", help="severity, code and threshold for each class, as CSV")
    add_view_length(survey)


def add_view_length(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--view-length", type=at_least(0.01), metavar="METRES", help="of the track that is judged in a frame"
    )


def _seconds(text: str) -> float:
    seconds = float(text.replace(",", "."))
    if not math.fabs(seconds) < 1e10:
        raise ValueError(text)
    return seconds


def _start_time(text: str) -> Union[str, float]:
    from dateutil.parser import isoparse

    if text.lower() == "log":
        return "log"
    moment = isoparse(text)
    if moment.tzinfo is None:
        raise argparse.ArgumentTypeError(f"{text} names no zone. End it with Z for UTC, or with one like +02:00")
    return moment.timestamp()


def _chainage(text: str) -> float:
    from edge.input.position.centreline import parse_chainage

    metres = 0.0 if text == "0" else parse_chainage(text)
    if metres is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not kilometres+metres, like 12+345")
    return metres


def check_survey_options(arguments: argparse.Namespace) -> None:
    given = [name for name in _ONLY_IN_A_SURVEY if getattr(arguments, name) is not None]
    if given and not (arguments.out or arguments.surveys):
        raise argparse.ArgumentTypeError(f"--{given[0].replace('_', '-')} describes a survey, so it needs --out")
    if arguments.surveys and arguments.start_chainage is not None and not arguments.centreline:
        raise argparse.ArgumentTypeError("each restart would count from --start-chainage again. Add a --centreline")
    if arguments.start_time == "log" and not arguments.positions:
        raise argparse.ArgumentTypeError("--start-time log needs --positions")


def open_locator(arguments: argparse.Namespace) -> "Locator":
    from edge.input.position.locator import Locator, PositionOptions

    chosen = PositionOptions(arguments.positions, arguments.start_time, arguments.clock_offset, arguments.max_gap)
    return Locator(chosen, None if arguments.camera is not None else arguments.paths)


def survey_plan(arguments: argparse.Namespace, manifest: "Manifest") -> "Optional[Plan]":
    if not (arguments.out or arguments.surveys):
        return None
    from edge.input.position.centreline import read_centreline
    from edge.survey.session import Plan
    from edge.survey.severity import rules_for
    from edge.survey.store import next_survey_in
    from edge.survey.trip import Line

    direction, start = -1 if arguments.direction == "falling" else 1, arguments.start_chainage
    centreline = arguments.centreline and read_centreline(arguments.centreline, start or 0.0, direction)
    return Plan(
        folder=arguments.out or next_survey_in(arguments.surveys),
        paths=None if arguments.camera is not None else arguments.paths,
        manifest=manifest,
        rules=rules_for(manifest.classes, arguments.severity, manifest.thresholds.alarm),
        line=Line(centreline, start, direction),
        view_m=arguments.view_length,
        names={name: getattr(arguments, name) or "" for name in ("line", "track", "rail")},
        options={name: getattr(arguments, name) for name in _SHAPING},
    )
