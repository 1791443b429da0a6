"""This module sets each finding of a compared survey beside the one that the old survey had there."""

from typing import Any, Dict

from edge.output.report.compare import KNOWN_JOINT, Comparison
from edge.survey.mark import FINDING

_SHOWN = ("id", "utc", "chainage", "length_m", "length_mm", "width_mm", "outline", "picture", "whole_frame", "heat_map")


def changes_by_item(comparison: Comparison) -> Dict[str, Dict[str, Any]]:
    """Returns what became of each new finding, under its item's key, with the old finding as `earlier`."""
    earlier = {
        each.id: {"class": each.final_label, **{name: getattr(each, name) for name in _SHOWN}}
        for each in comparison.old.findings
    }
    return {
        f"{FINDING}-{row.id}" if isinstance(row.id, int) else row.id: {
            "change": row.change,
            "remark": row.explanation,
            "is_known_joint": row.remark == KNOWN_JOINT,
            "earlier": None if row.old_id is None else earlier.get(row.old_id),
        }
        for row in comparison.rows
        if row.id is not None
    }
