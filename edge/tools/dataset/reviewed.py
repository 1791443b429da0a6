"""This module reads the pictures of a survey that a reviewer has labelled."""

import os
from pathlib import Path

from edge.core.fastenings import FASTENERS
from edge.survey.reader import Survey
from edge.tools.dataset.sample import UNSPLIT, LabelledFile, Splits
from engines.errors import RailedgeError


def read_reviewed(root: str) -> Splits:
    survey = Survey(Path(root))
    samples = [
        LabelledFile(
            os.path.join(root, item["picture"]),
            f"{survey.identity}/{item['source_number']:06d}/{item['frame']:09d}",
            item["reviewed_class"],
            recording="" if item["time_s"] is None else f"{survey.identity}/{item['source_number']}",
            is_fastening=item.get("task") == FASTENERS,
            outline=tuple(tuple(map(float, corner.split(","))) for corner in (item.get("outline") or "").split()),
        )
        for item in survey.items
        if item["reviewed_class"] and item["picture"]
    ]
    if not samples:
        raise RailedgeError(f"No picture of the survey {root} is reviewed. Label some: edge-report {root} --serve")
    return {UNSPLIT: samples}
