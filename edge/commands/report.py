"""This module parses the options of edge-report, and runs it."""

import argparse
from pathlib import Path
from typing import Dict, Optional, Sequence

from edge.commands import network_options
from edge.commands.argument_types import at_least
from edge.commands.settings_file import SettingsUse
from edge.commands.shell import DONE, FAILED, run_command, stop_on_signals
from engines.errors import UsageError

_EXPORTS = {
    "html": "Write the report, as one page that opens offline.",
    "csv": "Write the findings, for a spreadsheet.",
    "coverage": "Write the stretches that were not shown to be sound, or a register's stretches, as CSV.",
    "geojson": "Write a map for a GIS, with findings as points and those stretches as lines.",
    "kml": "Write that map for Google Earth.",
    "notes": "Write the reviewers' notes, on findings and on other pictures, as CSV.",
    "changes": "Write the comparison, or the history of each defect in a register, as CSV.",
}
_LABEL_SETS = ("yolo", "coco")


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-report", description="Summarise, export, compare or review surveys.")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "surveys",
        nargs="*",
        default=[],
        type=Path,
        metavar="SURVEY",
        help="Read this survey. Several surveys, or a folder of them, give a register of each line and track.",
    )
    subject.add_argument(
        "--severity-presets",
        action="store_true",
        help="Print the built-in table of severities, to edit for edge-infer --severity.",
    )
    for name, meaning in _EXPORTS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=meaning)
    parser.add_argument(
        "--work-list",
        type=_work_list_path,
        metavar="FILE",
        help="Write the jobs for a gang, as an .html page to print and sign off, or as a .csv table.",
    )
    parser.add_argument(
        "--job-distance",
        type=at_least(0.0),
        default=5.0,
        metavar="M",
        help="Findings of one class that are at most this many metres apart are one job (default: %(default)g).",
    )
    for name in _LABEL_SETS:
        meaning = (
            f"Write the reviewed pictures as a {name.upper()} set for a labelling tool, in a new folder or a .zip."
        )
        parser.add_argument(f"--{name}", type=_set_path, metavar="FOLDER", help=meaning)
    parser.add_argument(
        "--compare", type=Path, metavar="OLD", help="Compare the survey with this earlier one of the same track."
    )
    parser.add_argument(
        "--tolerance",
        type=at_least(1.0),
        default=10.0,
        metavar="M",
        help="A defect's places in two surveys are at most this many metres apart (default: %(default)g).",
    )
    parser.add_argument("--json", action="store_true", help="Write the summary as JSON.")
    parser.add_argument("--settings", metavar="FILE", help="Take the broker and the token from this settings file.")
    network_options.add_network_options(parser, "the page for reviewing and labelling")
    parser.add_argument("--resend", action="store_true", help="With --mqtt, also send what the broker has had before.")
    return run_command(parser, _report, argv, SettingsUse(ignored=("surveys",), only_with={"listen": "serve"}))


def _work_list_path(text: str) -> Path:
    if not text.lower().endswith((".html", ".htm", ".csv")):
        raise argparse.ArgumentTypeError("give a file ending in .html or .csv; for a PDF, print the page")
    return Path(text)


def _set_path(text: str) -> Path:
    if text.lower().endswith((".json", ".txt", ".yaml")):
        raise argparse.ArgumentTypeError("the set holds pictures too, so give a folder or a .zip")
    return Path(text)


def _report(arguments: argparse.Namespace) -> int:
    if arguments.severity_presets:
        from edge.survey.severity import PRESETS

        print(PRESETS.read_text(encoding="utf-8"), end="")
        return DONE
    from edge.output.register.job import holds_surveys

    if len(arguments.surveys) > 1 or holds_surveys(arguments.surveys[0]):
        return _registers(arguments)
    from edge.output.report.job import ReportSettings, report_survey

    if arguments.changes and not arguments.compare:
        raise UsageError("--changes needs --compare OLD, or several surveys")
    survey, broker = arguments.surveys[0], network_options.broker_settings(arguments)
    reported = report_survey(
        ReportSettings(
            survey, _exports(arguments), arguments.compare, arguments.tolerance, arguments.json, arguments.job_distance
        )
    )
    publisher = None
    if broker:
        from edge.output.fleet.publisher import send_survey

        publisher = send_survey(broker, survey, arguments.resend)
    if network_options.wants_server(arguments):
        from edge.output.review.job import serve_review

        serve_review(*reported, network_options.address(arguments), stop_on_signals())
    if publisher:
        publisher.close()
    return FAILED if publisher and publisher.failed else DONE


def _registers(arguments: argparse.Namespace) -> int:
    from edge.output.register.job import EXPORTS, report_registers

    exports = _exports(arguments)
    refused = [name for name in exports if name not in EXPORTS]
    refused += [name for name in ("compare", "mqtt") if getattr(arguments, name)]
    refused += ["serve"] if network_options.wants_server(arguments) else []
    if refused:
        raise UsageError(f"--{refused[0].replace('_', '-')} takes one survey. A register has --{', --'.join(EXPORTS)}")
    return DONE if report_registers(arguments.surveys, exports, arguments.tolerance, arguments.json) else FAILED


def _exports(arguments: argparse.Namespace) -> Dict[str, Path]:
    from edge.survey.schema import DATABASE

    kinds = (*_EXPORTS, "work_list", *_LABEL_SETS)
    wanted = {name: getattr(arguments, name) for name in kinds if getattr(arguments, name)}
    if any(path.resolve().name.startswith(DATABASE) for path in wanted.values()):
        raise UsageError(f"an export named {DATABASE} could overwrite a survey")
    if len({path.resolve() for path in wanted.values()}) < len(wanted):
        raise UsageError("each export needs a file of its own")
    return wanted
