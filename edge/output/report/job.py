"""This module does edge-report's work: it exports a survey, compares it and sums it up."""

import json
import logging
from pathlib import Path
from typing import Dict, NamedTuple, Optional, Tuple

from edge.core.files import write_file
from edge.output.report import compare, exports
from edge.output.report.notes import Note, all_notes
from edge.output.report.summary import comparison_text, summary_text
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


def report_survey(settings: ReportSettings) -> Tuple[Survey, Optional[compare.Comparison]]:
    """Writes the exports and prints the summary. Returns what it read."""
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
    summary = {**survey.summary(), "notes": [dict(each._asdict()) for each in all_notes(survey)]}
    summary.update({"comparison": comparison.summary()} if comparison else {})
    texts = [summary_text(summary), *([comparison_text(summary["comparison"])] if comparison else [])]
    print(json.dumps(summary) if settings.as_json else "\n\n".join(texts))
    return survey, comparison


def _export(kind: str, survey: Survey, comparison: Optional[compare.Comparison]) -> bytes:
    if kind == "html":
        from edge.output.report.page import report_page

        return report_page(survey, comparison)
    if kind == "changes" and comparison:
        return exports.csv_table(compare.COLUMNS, comparison.rows)
    if kind == "notes":
        return exports.csv_table(Note._fields, all_notes(survey))
    writers = {"csv": exports.findings_csv, "coverage": exports.coverage_csv, "geojson": exports.geojson}
    return writers.get(kind, exports.kml)(survey)
