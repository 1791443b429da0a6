"""This module does edge-report's work on many surveys."""

import json
import logging
import os
import time
from pathlib import Path
from typing import Dict, Iterator, List, Sequence, Tuple

from edge.core.files import write_file
from edge.input.files import is_hidden
from edge.output.register.defects import RegisteredDefect, Sighting
from edge.output.register.last_seen import SeenStretch
from edge.output.register.register import Register, by_track, columns_of
from edge.output.register.text import register_text
from edge.output.report.exports import csv_table
from edge.survey.database import SurveyError
from edge.survey.reader import Survey
from edge.survey.schema import DATABASE

log = logging.getLogger(__name__)

EXPORTS = ("html", "csv", "coverage", "changes")


def holds_surveys(path: Path) -> bool:
    """Tells whether it is a folder of surveys, rather than one survey."""
    return next(surveys_under(path), path) != path


def surveys_under(path: Path) -> Iterator[Path]:
    """Yields the surveys at any depth in a folder, or the folder itself if it is one."""
    for folder, folders, files in os.walk(str(path)):
        folders[:] = [] if DATABASE in files else sorted(name for name in folders if not is_hidden(name))
        if DATABASE in files:
            yield Path(folder)
        else:  # os.walk follows no links
            yield from (each for each in (Path(folder, name) for name in folders) if _is_linked_survey(each))


def _is_linked_survey(path: Path) -> bool:
    return path.is_symlink() and os.path.isfile(str(path / DATABASE))


def report_registers(paths: Sequence[Path], exports: Dict[str, Path], tolerance_m: float, as_json: bool) -> bool:
    """Writes the exports and prints the registers. Returns False if some survey could not be read."""
    (surveys, errors), now = _read(paths), time.time()
    for error in errors:
        log.error("%s", error)
    if not surveys:
        return False
    registers = [Register(each, tolerance_m, now) for each in by_track(surveys)]
    for kind, path in exports.items():
        write_file(path, _export(kind, registers, now))
    if as_json:
        print(json.dumps({"registers": [each.to_json() for each in registers], "errors": errors}))
    else:
        print("\n\n\n".join(map(register_text, registers)))
    return not errors


def _read(paths: Sequence[Path]) -> Tuple[List[Survey], List[str]]:
    """A survey that is given twice, or with a copy of itself, counts once."""
    surveys: Dict[str, Survey] = {}
    errors = []
    for folder in (each for path in paths for each in list(surveys_under(path)) or [path]):
        try:
            survey = Survey(folder)
        except SurveyError as error:
            errors.append(str(error))
            continue
        first = surveys.setdefault(survey.identity, survey)
        if first.folder.resolve() != folder.resolve():
            log.warning("%s is a copy of %s, and is left out with any reviews of its own.", folder, first.folder)
    return list(surveys.values()), errors


def _export(kind: str, registers: Sequence[Register], now: float) -> bytes:
    if kind == "html":
        from edge.output.register.page import register_page

        return register_page(registers, now)
    if kind == "coverage":
        return csv_table(columns_of(SeenStretch), (row for each in registers for row in each.stretches))
    if kind == "changes":
        rows = (row for each in registers for history in each.histories.values() for row in history)
        return csv_table(columns_of(Sighting), rows)
    return csv_table(columns_of(RegisteredDefect), (row for each in registers for row in each.defects))
