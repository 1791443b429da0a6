"""edge-report"""

import argparse
import json
import logging
from pathlib import Path
from typing import Optional, Sequence

from edge.commands.shell import DONE, run_command

log = logging.getLogger(__name__)

_EXPORTS = {
    "csv": ("findings_csv", "the findings, for a spreadsheet"),
    "coverage": ("coverage_csv", "the stretches that are uncertain or were not inspected, as CSV"),
    "geojson": ("geojson", "findings as points and those stretches as lines"),
    "kml": ("kml", "the same, for Google Earth"),
}


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-report", description="Summarise a survey, and export it.")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("survey", nargs="?", type=Path, metavar="SURVEY", help="a folder from edge-infer --out")
    what.add_argument("--severity-presets", action="store_true", help="print the table to edit for --severity")
    for name, (_, meaning) in _EXPORTS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=meaning)
    parser.add_argument("--json", action="store_true", help="write the summary as JSON")
    return run_command(parser, _report, argv)


def _report(arguments: argparse.Namespace) -> int:
    from edge.report import exports
    from edge.report.summary import summary_text
    from edge.report.survey import Survey
    from edge.survey.schema import DATABASE
    from edge.survey.severity import PRESETS

    if arguments.severity_presets:
        print(PRESETS.read_text(encoding="utf-8"), end="")
        return DONE
    wanted = {name: getattr(arguments, name) for name in _EXPORTS if getattr(arguments, name)}
    if any(path.name.startswith(DATABASE) for path in wanted.values()):
        raise argparse.ArgumentTypeError(f"an export named {DATABASE} could overwrite a survey")
    if len({path.resolve() for path in wanted.values()}) < len(wanted):
        raise argparse.ArgumentTypeError("each export needs a file of its own")
    survey = Survey(arguments.survey)
    for name, path in wanted.items():
        path.write_bytes(getattr(exports, _EXPORTS[name][0])(survey))
        log.info("Wrote %s.", path)
    print(json.dumps(survey.summary()) if arguments.json else summary_text(survey.summary()))
    return DONE
