"""This module does edge-report's work: it exports a survey, compares it, sends it and serves it for review."""

import contextlib
import json
import logging
import threading
from pathlib import Path
from typing import Dict, NamedTuple, Optional

from edge.core.files import write_file
from edge.output.report import compare, exports
from edge.output.report.summary import comparison_text, summary_text
from edge.output.settings import Address
from edge.survey.reader import Survey

log = logging.getLogger(__name__)


class ReportSettings(NamedTuple):
    """Says which survey is reported, and how."""

    survey: Path
    exports: Dict[str, Path]  # by their kind, such as `csv`
    compare_with: Optional[Path]
    tolerance_m: float
    as_json: bool
    job_reach_m: float


def report_survey(settings: ReportSettings) -> None:
    """Writes the exports, and prints the summary."""
    survey, comparison = Survey(settings.survey), None
    if settings.compare_with:
        comparison = compare.Comparison(survey, Survey(settings.compare_with), settings.tolerance_m)
        if comparison.model_changed:
            log.warning("The model has changed since %s. Some differences may be the model's.", comparison.old_name)
    for kind, path in settings.exports.items():
        if kind in ("yolo", "coco"):
            from edge.output.report.labels import export_labels

            export_labels(survey, kind, path)
        elif kind == "work_list":
            from edge.output.report.work_list import WorkList

            work_list = WorkList(survey, settings.job_reach_m)
            write_file(path, work_list.csv() if path.suffix.lower() == ".csv" else work_list.page())
        else:
            write_file(path, _export(kind, survey, comparison))
    summary = {**survey.summary(), **({"comparison": comparison.summary()} if comparison else {})}
    texts = [summary_text(summary), *([comparison_text(summary["comparison"])] if comparison else [])]
    print(json.dumps(summary) if settings.as_json else "\n\n".join(texts))


def _export(kind: str, survey: Survey, comparison: Optional[compare.Comparison]) -> bytes:
    if kind == "html":
        from edge.output.report.page import report_page

        return report_page(survey, comparison)
    if kind == "changes" and comparison:
        return exports.csv_table(compare.COLUMNS, comparison.rows)
    writers = {"csv": exports.findings_csv, "coverage": exports.coverage_csv, "geojson": exports.geojson}
    return writers.get(kind, exports.kml)(survey)


def serve_review(survey: Path, address: Address, stop: threading.Event) -> None:
    """Serves the review page until `stop` is set."""
    from edge.output.report.review_app import review_app
    from edge.output.web.browser import open_in_browser
    from edge.output.web.server import Server

    with contextlib.closing(Server(review_app(survey), address, "Review")) as server:
        log.info("Each verdict is saved at once. Ctrl-C ends the review.")
        open_in_browser(server.private_url)
        while not stop.wait(0.2):
            pass
