"""This module parses the options of edge-infer, and runs it."""

import argparse
import logging
from pathlib import Path
from typing import Optional, Sequence

from edge.commands import network_options, options, source_options, survey_options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command, stop_on_signals
from edge.output.settings import ViewSettings
from edge.runtime.settings import InspectionSettings

log = logging.getLogger(__name__)


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-infer", description="Inspect photos, videos or a camera for track defects.")
    source_options.add_source_options(parser)
    options.add_model_options(parser, may_repeat=True)
    options.add_fastener_option(parser)
    survey_options.add_position_options(parser)
    survey_options.add_survey_options(parser)
    group = network_options.add_network_options(parser, "the live view, and Prometheus metrics at /metrics")
    group.add_argument("--show", action="store_true", help="Show the live view in a window, or else in the browser.")
    group.add_argument("--save-video", type=Path, metavar="FILE", help="Save the live view as .mp4 or .avi.")
    parser.add_argument("--frames", type=at_least(1), metavar="N", help="Stop after N frames of each camera.")
    source_options.allow_one_for_each_camera(parser)
    return run_command(parser, lambda arguments: _infer(_settings(arguments), arguments.json), argv)


def _settings(arguments: argparse.Namespace) -> InspectionSettings:
    views = ViewSettings(arguments.show, network_options.wants_server(arguments), save_video=arguments.save_video)
    source, *further = (
        each._replace(max_frames=arguments.frames) for each in source_options.source_settings(arguments)
    )
    settings = InspectionSettings(
        source=source,
        further_sources=further,
        fasteners=not arguments.no_fasteners,
        model=options.model_settings(arguments),
        positions=survey_options.position_settings(arguments),
        survey=survey_options.survey_settings(arguments),
        views=views._replace(address=network_options.address(arguments)) if views.is_wanted else views,
        broker=network_options.broker_settings(arguments),
    )
    settings.check()
    return settings


def _infer(settings: InspectionSettings, as_json: bool) -> int:
    from edge.output.terminal import JsonLinesSink, TextSink
    from edge.runtime.assembly import run_inspection

    terminal = (JsonLinesSink if as_json else TextSink)(keeps_survey=settings.survey is not None)
    outcome = run_inspection(settings, [terminal], stop=stop_on_signals())
    may_warn = settings.positions.source or (settings.survey and settings.survey.centreline)
    if outcome.survey and (may_warn or not as_json):
        from edge.output.report.summary import print_closing_summary

        print_closing_summary(outcome.survey, only_warnings=as_json)
    if not outcome.reached_the_end:
        log.error("Stopped early: the rest of the input was not inspected.")
    return FAILED if outcome.failed else DONE
