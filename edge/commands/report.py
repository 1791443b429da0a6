"""edge-report"""

import argparse
import contextlib
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Dict, Optional, Sequence

from edge.commands import network_options
from edge.commands.argument_types import at_least
from edge.commands.shell import DONE, FAILED, run_command, stop_on_signals, write_file

if TYPE_CHECKING:
    from edge.output.report.compare import Comparison
    from edge.survey.reader import Survey

log = logging.getLogger(__name__)

_EXPORTS = {
    "html": "the report, as one page that opens offline",
    "csv": "the findings, for a spreadsheet",
    "coverage": "the stretches that are uncertain or were not inspected, as CSV",
    "geojson": "findings as points and those stretches as lines",
    "kml": "the same, for Google Earth",
    "changes": "the comparison, as CSV",
}


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-report", description="Summarise, export, compare or review a survey.")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("survey", nargs="?", type=Path, metavar="SURVEY", help="a folder from edge-infer --out")
    what.add_argument("--severity-presets", action="store_true", help="print the table to edit for --severity")
    for name, meaning in _EXPORTS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=meaning)
    parser.add_argument("--compare", type=Path, metavar="OLD", help="with an earlier survey of the same track")
    parser.add_argument(
        "--tolerance", type=at_least(1.0), default=10.0, metavar="M", help="between a defect's two places (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="write the summary as JSON")
    parser.add_argument("--settings", metavar="FILE", help="take the broker and the token from this file")
    network_options.add_network_options(parser, "the page for reviewing and labelling")
    parser.add_argument("--resend", action="store_true", help="with --mqtt: also what the broker has acknowledged")
    return run_command(parser, _report, argv)


def _report(arguments: argparse.Namespace) -> int:
    from edge.output.report.compare import Comparison
    from edge.output.report.summary import comparison_text, summary_text
    from edge.survey.reader import Survey
    from edge.survey.severity import PRESETS

    if arguments.severity_presets:
        print(PRESETS.read_text(encoding="utf-8"), end="")
        return DONE
    wanted, broker = _wanted(arguments), network_options.broker(arguments)
    survey = Survey(arguments.survey)
    comparison = Comparison(survey, Survey(arguments.compare), arguments.tolerance) if arguments.compare else None
    if comparison and comparison.model_changed:
        log.warning("The model has changed since %s. Some differences may be the model's.", comparison.old_name)
    for name, path in wanted.items():
        write_file(path, _export(name, survey, comparison))
    summary = {**survey.summary(), **({"comparison": comparison.summary()} if comparison else {})}
    texts = [summary_text(summary), *([comparison_text(summary["comparison"])] if comparison else [])]
    print(json.dumps(summary) if arguments.json else "\n\n".join(texts))
    publisher = None
    if broker:
        from edge.output.fleet.outbox import Outbox
        from edge.output.fleet.publisher import Publisher

        if arguments.resend:
            Outbox(arguments.survey, str(broker)).forget_deliveries()
        publisher = Publisher(broker, [arguments.survey])
    if network_options.wants_server(arguments):
        _review(arguments)
    return FAILED if publisher and not publisher.close() else DONE


def _wanted(arguments: argparse.Namespace) -> Dict[str, Path]:
    from edge.survey.schema import DATABASE

    wanted = {name: getattr(arguments, name) for name in _EXPORTS if getattr(arguments, name)}
    if any(path.resolve().name.startswith(DATABASE) for path in wanted.values()):
        raise argparse.ArgumentTypeError(f"an export named {DATABASE} could overwrite a survey")
    if len({path.resolve() for path in wanted.values()}) < len(wanted):
        raise argparse.ArgumentTypeError("each export needs a file of its own")
    if arguments.changes and not arguments.compare:
        raise argparse.ArgumentTypeError("--changes needs --compare OLD")
    return wanted


def _export(name: str, survey: "Survey", comparison: "Optional[Comparison]") -> bytes:
    from edge.output.report import compare, exports

    if name == "html":
        from edge.output.report.page import report_page

        return report_page(survey, comparison)
    if name == "changes" and comparison:
        return exports.csv_table(compare.COLUMNS, comparison.rows)
    writers = {"csv": exports.findings_csv, "coverage": exports.coverage_csv, "geojson": exports.geojson}
    return writers.get(name, exports.kml)(survey)


def _review(arguments: argparse.Namespace) -> None:
    from edge.output.report.review_app import review_app
    from edge.output.web.browser import open_in_browser

    stop = stop_on_signals()
    with contextlib.closing(network_options.serve(review_app(arguments.survey), arguments, "Review")) as server:
        log.info("Each verdict is saved at once. Ctrl-C ends the review.")
        open_in_browser(server.private_url)
        while not stop.wait(0.2):
            pass
