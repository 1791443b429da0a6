"""This module parses the options of edge-doctor, and runs it."""

import argparse
import json
from typing import Optional, Sequence

from edge.commands import options, source_options
from edge.commands.settings_file import SettingsUse
from edge.commands.shell import DONE, FAILED, run_command
from edge.tools.doctor.job import DoctorSettings, run_doctor

_SELF_TEST_FILE = "railedge-self-test.json"


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-doctor", description="Check this machine, and say how to fix it.")
    parser.add_argument(
        "--build-engine",
        action="store_true",
        help="Only build and check the model's engines, so that the first survey need not wait for that.",
    )
    parser.add_argument(
        "--self-test",
        nargs="?",
        const=_SELF_TEST_FILE,
        metavar="FILE",
        help=f"Also check and time every engine, and write the results to a file (default: {_SELF_TEST_FILE}).",
    )
    parser.add_argument("--positions", metavar="FILE", help="Only read this position log, and say what it holds.")
    options.add_camera_options(parser)
    options.add_model_options(parser, may_repeat=True)
    source_options.allow_one_for_each_camera(parser)
    return run_command(parser, _doctor, argv, SettingsUse(ignored=("positions",)))


def _doctor(arguments: argparse.Namespace) -> int:
    if arguments.positions:
        from edge.tools.doctor.positions import describe_positions, positions_text

        found = describe_positions(arguments.positions)
        print(json.dumps(found) if arguments.json else positions_text(found))
        return DONE
    settings = DoctorSettings(
        model=options.model_settings(arguments),
        cameras=source_options.camera_settings(arguments),
        build_engine=arguments.build_engine,
        self_test=arguments.self_test,
        as_json=arguments.json,
    )
    return DONE if run_doctor(settings) else FAILED
