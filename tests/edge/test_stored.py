"""What earlier versions stored. Add a fixture for each new format, and never change one."""

import json
import tarfile

import pytest

from edge.survey.reviews import save_review
from tests.edge.track import report
from tests.helpers import ROOT, json_lines, run

FORMATS = (1, 2)


def unpacked(number, folder):
    """A run, its bundle, a survey made with that, and a photo of damage. All are of rendered rail."""
    with tarfile.open(str(ROOT / f"tests/fixtures/format-{number}.tar.xz")) as archive:
        archive.extractall(str(folder))
    return folder


@pytest.mark.parametrize("number", FORMATS)
def test_a_stored_bundle_gives_the_verdict_that_it_gave(number, tmp_path):
    stored = unpacked(number, tmp_path)
    (line,) = json_lines(
        run("edge-infer", stored / "damage.jpg", "--model", stored / "bundle", "--precision", "fp32", "--json")
    )
    expected = json.loads((stored / "damage.json").read_text())
    assert (line["outcome"], line["label"]) == (expected["outcome"], expected["label"]) == ("finding", "damage")
    assert line["confidence"] == pytest.approx(expected["confidence"], abs=0.05)


@pytest.mark.parametrize("number", FORMATS)
def test_a_stored_survey_opens_whole_and_unchanged_and_takes_a_review(number, tmp_path):
    survey = unpacked(number, tmp_path) / "survey"
    before = (survey / "survey.db").read_bytes()
    run("edge-report", survey, "--html", tmp_path / "report.html")
    findings = report(survey)[0]
    assert (survey / "survey.db").read_bytes() == before
    header, *rows = (line.split(",") for line in (tmp_path / "findings.csv").read_text().splitlines())
    assert rows and [[finding[column] for column in header] for finding in findings] == rows
    save_review(survey, ("finding", 1), "confirmed")
    assert report(survey)[0] == [{**findings[0], "review": "confirmed", "reviewed_class": "damage"}, *findings[1:]]
