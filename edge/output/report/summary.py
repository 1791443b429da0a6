"""This module sums up a survey in a few lines."""

import logging
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional

from edge.core.terminal import printable, table
from edge.core.tiling import REGION_NAMES
from edge.survey.reader import COMPLETE, CUT_SHORT, PARTLY_UNREAD, Survey
from edge.survey.severity import NO_ALARM, SEVERITIES
from edge.vision.scale import describe_speed

log = logging.getLogger(__name__)

Summary = Dict[str, Any]
_ADVICE = {
    CUT_SHORT: "The rest was not inspected. For files, the same edge-infer command resumes it.",
    PARTLY_UNREAD: "Some of its input is damaged or missing. Copy that again, and inspect it in a new survey.",
}


def print_closing_summary(folder: Path, only_warnings: bool) -> None:
    """Ends an inspection's output. With `only_warnings`, stdout is left to the JSON."""
    survey = Survey(folder)
    if not only_warnings:
        print(f"\n{summary_text(survey.summary())}")
        return
    for warning in survey.warnings():
        log.warning("%s", warning)


def summary_text(summary: Summary) -> str:
    names = [f"{key} {summary[key]}" for key in ("line", "track", "rail") if summary[key]]
    length = "" if summary["length_m"] is None else f" over {summary['length_m']:.0f} m"
    dropped = f", {summary['dropped']} dropped" if summary["dropped"] else ""
    lines = [printable(", ".join([f"Survey {summary['survey']}", *names]) + f": {summary['state']}.")]
    lines += [_ADVICE[summary["state"]]] if summary["state"] in _ADVICE else []
    lines += [f"{summary['frames']} frames{length}{dropped}.", *_coverage_lines(summary), *_task_lines(summary)]
    lines += [printable(f"Looked for: {', '.join(summary['looked_for'])}."), *_fastener_lines(summary)]
    lines += [*map(printable, _notes(summary)), "", *_finding_lines(summary), "", *_stretch_lines(summary)]
    if summary["fps"] and summary["view_m"]:
        lines.append(describe_speed(summary["view_m"], summary["fps"], summary["scale"]))
    lines.append("A camera sees neither cracks inside the rail nor the depth of wear.")
    return "\n".join(lines)


def _coverage_lines(summary: Summary) -> Iterator[str]:
    coverage = summary["coverage"]
    if coverage["inspected_m"] is None:
        yield "The length that was inspected is not known."
        return
    yield f"{_three_lengths(coverage)}."
    for rail in coverage["rails"] if len(coverage["rails"]) > 1 else ():
        camera = f"camera {rail['camera']}" if len(summary["cameras"]) > 1 else ""
        yield printable(f"  {', '.join(filter(None, (rail['rail'], camera)))}: {_three_lengths(rail)}.")
    if "pictures" in coverage["measured_by"]:
        yield f"Without positions, lengths are from the pictures' motion, at a scale {summary['scale']}."


def _task_lines(summary: Summary) -> Iterator[str]:
    for task in summary["tasks"] if len(summary["tasks"]) > 1 else ():
        lengths = "" if task["coverage"]["inspected_m"] is None else f": {_three_lengths(task['coverage'])}"
        yield printable(f"Task {task['task']} looked at {REGION_NAMES[task['region']]} with {task['model']}{lengths}.")


def _fastener_lines(summary: Summary) -> Iterator[str]:
    fasteners = summary["fasteners"]
    if not fasteners["inspected"]:
        yield "Fasteners were not inspected."
        return
    yield f"Fasteners: {_fastener_counts(fasteners)}"
    for each in fasteners["cameras"] if len(fasteners["cameras"]) > 1 else ():
        yield printable(f"  camera {each['camera']}: {_fastener_counts(each)}")


def _fastener_counts(counts: Dict[str, Any]) -> str:
    if not counts["inspected"]:
        return "not inspected."
    where = "" if counts["inspected_m"] is None else " All were in view along {inspected_m:.1f} m."
    return ("{seen} seen, of which {unusual} unusual or missing, and {hidden} more hidden." + where).format(**counts)


def _three_lengths(coverage: Dict[str, Any]) -> str:
    missed = "an unknown length" if coverage["not_inspected_m"] is None else f"{coverage['not_inspected_m']:.1f} m"
    partly_m = coverage.get("partly_inspected_m")
    partly = f" ({partly_m:.1f} m of it for only some classes)" if partly_m else ""
    inspected = f"{coverage['inspected_m']:.1f} m inspected{partly}"
    return f"{inspected}, {coverage['uncertain_m']:.1f} m uncertain, {missed} not inspected"


def _notes(summary: Summary) -> Iterator[str]:
    """Yields a sentence for each thing that is wrong with the survey's positions or lengths."""
    if summary["frames_without_position"]:
        yield f"{summary['frames_without_position']} of {summary['frames']} frames have no position."
    yield from summary["warnings"]


def _finding_lines(summary: Summary) -> Iterator[str]:
    found = sorted(summary["findings"], key=lambda each: -SEVERITIES.index(each["severity"]))
    rows = [[f["class"], "no alarm" if f["severity"] == NO_ALARM else f["severity"], f["count"]] for f in found]
    yield table([["finding", "severity", "count"], *rows]) if rows else "No findings in what was seen."
    if summary["rejected"]:
        yield f"{summary['rejected']} more were rejected in review."


def _stretch_lines(summary: Summary) -> Iterator[str]:
    def cause(stretch: Summary) -> str:
        whose = [f"{key} {stretch[key]}" for key in ("camera", "task") if len(summary[f"{key}s"]) > 1]
        return printable(", ".join([f"{stretch['kind']}: {stretch['reason']}", *whose]))

    rows = [[cause(each), each["count"], _metres(each["length_m"])] for each in summary["stretches"]]
    if rows:
        yield table([["not shown to be sound", "stretches", "metres"], *rows])
    elif summary["state"] == COMPLETE:
        yield "There is no gap in the videos or within a photo. Track between photos was not seen."


def _metres(length: Optional[float]) -> str:
    return "?" if length is None else f"{length:.1f}"


def comparison_text(comparison: Summary) -> str:
    rows: List[List[Any]] = [[printable(f"since {comparison['old']}"), "findings"]]
    rows += map(list, comparison["counts"].items())
    last = "`Not found again` is no proof of repair. --changes FILE lists them all."
    return "\n".join([table(rows), *map(printable, comparison["notes"]), last])
