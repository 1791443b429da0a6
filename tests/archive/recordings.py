"""Small recordings, and what their surveys have to agree on."""

import json

import psutil

from edge.survey.reader import Survey
from tests.edge.track import tops, view, write_run
from tests.helpers import json_lines, run

_NOT_OF_THE_TRACK = ("id", "uid", "survey", "merged_ids", "picture", "heat_map", "whole_frame")


def record(path, marks="..D...", step=256):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = tops(marks, step)
    return write_run(path, (view([marks], top) for top in rows), rows)


def archive(folder, out, *options, code=0):
    return {
        line["recording"]: line
        for line in json_lines(run("edge-archive", folder, "--out", out, "--json", *options, code=code))
    }


def outcomes(lines):
    return {name: line["outcome"] for name, line in lines.items()}


def results(folder):
    """All that a survey says, but for names and numbers, which depend on when it happened to save."""
    survey = Survey(folder)
    rows = ({k: v for k, v in each._asdict().items() if k not in _NOT_OF_THE_TRACK} for each in survey.findings)
    return sorted(json.dumps(row) for row in rows), {**survey.summary(), "survey": "", "findings": ""}


def process_reading(parents, path):
    for parent in parents:
        for process in [psutil.Process(parent.pid), *psutil.Process(parent.pid).children()]:
            if any(each.path == str(path) for each in process.open_files()):
                return process
    return None
