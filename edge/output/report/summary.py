"""A survey in a few lines."""

from edge.core.terminal import printable, table
from edge.survey.reader import COMPLETE, CUT_SHORT
from edge.survey.rows import Row
from edge.survey.severity import NO_ALARM, SEVERITIES
from edge.vision.scale import describe_speed


def summary_text(summary: Row) -> str:
    names = [f"{key} {summary[key]}" for key in ("line", "track", "rail") if summary[key]]
    length = "" if summary["length_m"] is None else f" over {summary['length_m']:.0f} m"
    dropped = f", {summary['dropped']} dropped" if summary["dropped"] else ""
    lines = [printable(", ".join([f"Survey {summary['survey']}", *names]) + f": {summary['state']}.")]
    if summary["state"] == CUT_SHORT:
        lines.append("The rest was not inspected. For files, the same edge-infer command resumes it.")
    lines += [f"{summary['frames']} frames{length}{dropped}.", ""]

    found = sorted(summary["findings"], key=lambda each: -SEVERITIES.index(each["severity"]))
    rows = [[f["class"], "no alarm" if f["severity"] == NO_ALARM else f["severity"], f["count"]] for f in found]
    lines += [table([["finding", "severity", "count"], *rows]) if rows else "No findings in what was seen.", ""]
    if summary["rejected"]:
        lines.insert(-1, f"{summary['rejected']} more were rejected in review.")

    rows = [
        [
            f"{each['kind']}: {each['reason']}",
            each["count"],
            "?" if each["length_m"] is None else f"{each['length_m']:.1f}",
        ]
        for each in summary["stretches"]
    ]
    if rows:
        lines.append(table([["not shown to be sound", "stretches", "metres"], *rows]))
    elif summary["state"] == COMPLETE:
        lines.append("No gap within a video or a photo. Track between separate photos or recordings was not seen.")
    if summary["fps"] and summary["view_m"]:
        lines.append(describe_speed(summary["view_m"], summary["fps"], summary["scale"]))
    lines.append("A camera sees neither cracks inside the rail nor the depth of wear.")
    return "\n".join(lines)


def comparison_text(comparison: Row) -> str:
    rows = [[printable(f"since {comparison['old']}"), "findings"], *map(list, comparison["counts"].items())]
    changed = ["The model has changed, so some differences may be the model's."] * comparison["model_changed"]
    return "\n".join([table(rows), *changed, "`Not found again` is no proof of repair. --changes FILE lists them all."])
