"""What earlier versions stored. Add a fixture for each new format, and never change one."""

import contextlib
import csv
import json
import sqlite3

import pytest

from edge.survey import schema
from edge.survey.reviews import save_review
from tests.edge.track import gaps, report
from tests.helpers import json_lines, run, unpack_fixture

FORMATS = (1, 2)


def unpacked(number, folder):
    """A survey of rendered rail. Formats 1 and 2 also hold its bundle, the run of that, and a photo of damage."""
    return unpack_fixture(f"format-{number}", folder)


def exported_then(path):
    """The rows of a stored export. `source` had the whole path then, and has only the file's name now."""
    rows = csv.DictReader(path.read_text().splitlines())
    return [{**row, "source": row["source"].rpartition("/")[2]} for row in rows]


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
    then = exported_then(tmp_path / "findings.csv")
    assert then and [{column: row[column] for column in then[0]} for row in findings] == then
    save_review(survey, ("finding", 1), "confirmed")
    assert report(survey)[0] == [{**findings[0], "review": "confirmed", "reviewed_class": "damage"}, *findings[1:]]


def test_a_stored_survey_of_format_3_gives_what_it_gave(tmp_path):
    """It has two findings, a review and a dark gap. Bundles and runs are still at format 2."""
    survey = unpacked(3, tmp_path) / "survey"
    before = (survey / "survey.db").read_bytes()
    run("edge-report", survey, "--html", tmp_path / "report.html")
    findings, stretches, summary = report(survey)
    for now, name in ((findings, "findings.csv"), (stretches, "stretches.csv")):
        then = exported_then(tmp_path / name)
        assert then and [{column: row[column] for column in then[0]} for row in now] == then
    lengths = [summary["coverage"][key] for key in ("inspected_m", "uncertain_m", "not_inspected_m")]
    assert lengths == pytest.approx([9.73, 0, 1.02], abs=0.02) and (survey / "survey.db").read_bytes() == before


def cut_short_survey(number, folder):
    """A survey that formats 1 and 2 left after 12 of 23 frames, and the command that resumes it."""
    unpack_fixture("cut-short", folder)
    survey, bundle = folder / f"survey-{number}", unpacked(number, folder) / "bundle"
    with contextlib.closing(sqlite3.connect(str(survey / "survey.db"))) as database, database:
        for table, column in (("meta", "value"), ("sources", "path")):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, '/tmp/rail', ?)", [str(folder)])
    options = "--model", bundle, "--precision", "fp32", "--start-chainage", "1+000"
    return survey, ("edge-infer", folder / "rail.mp4", "--out", survey, *options)


@pytest.mark.parametrize("number", (1, 2))
def test_a_stored_survey_that_was_cut_short_resumes_with_its_own_severity_table(number, tmp_path):
    survey, command = cut_short_survey(number, tmp_path)
    before, _, summary = report(survey)
    assert summary["state"] == "cut short" and summary["coverage"]["not_inspected_m"] is None
    assert "Resuming" in run(*command).stderr
    findings, stretches, summary = report(survey)
    assert [row["uid"] for row in findings[:2]] == [row["uid"] for row in before]
    assert [float(row["chainage_m"]) for row in findings] == pytest.approx([1001.2, 1004.2, 1007.3], abs=0.8)
    assert (summary["state"], summary["frames"], gaps(stretches)) == ("complete", 23, [])
    assert summary["coverage"]["track_m"] == pytest.approx(8.45, abs=0.02) and summary["coverage"]["inspected_m"] > 6


@pytest.mark.parametrize("number", (1, 2))
def test_a_stored_surveys_coverage_is_the_same_before_and_after_its_file_is_upgraded(number, tmp_path):
    survey = unpacked(number, tmp_path) / "survey"
    _, stretches, summary = report(survey)
    uncertain_m = {1: 0.77, 2: 0.38}[number]  # four and two cells of a quarter of a tile
    lengths = [summary["coverage"][key] for key in ("inspected_m", "uncertain_m", "not_inspected_m")]
    assert lengths == pytest.approx([5.38 - uncertain_m, uncertain_m, 0], abs=0.02)
    save_review(survey, ("finding", 1), None, note="seen")
    with contextlib.closing(sqlite3.connect(str(survey / "survey.db"))) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (schema.FORMAT,)
    _, stretches_now, summary_now = report(survey)
    assert [(each["id"], each["note"]) for each in summary_now["notes"]] == [("finding-1", "seen")]
    assert (stretches_now, {**summary_now, "notes": []}) == (stretches, summary)


def test_a_stored_survey_whose_pictures_never_moved_inspected_nothing(tmp_path):
    survey = unpacked(2, tmp_path) / "survey"
    with contextlib.closing(sqlite3.connect(str(survey / "survey.db"))) as database, database:
        database.execute("DELETE FROM marks")
        database.execute("UPDATE meta SET value = 'null' WHERE key = 'tile_m'")
        database.execute("UPDATE trail SET latitude = latitude + 0.0001 WHERE frame")
    coverage = report(survey)[2]["coverage"]
    assert coverage["inspected_m"] == 0 and coverage["not_inspected_m"] == pytest.approx(16.5, abs=0.1)


def test_a_stored_survey_of_two_short_videos_far_apart_keeps_what_each_inspected(tmp_path):
    """Neither is long enough to have given a scale, which is no sign that its pictures stood still."""
    survey = unpacked(2, tmp_path) / "survey"
    with contextlib.closing(sqlite3.connect(str(survey / "survey.db"))) as database, database:
        database.execute("DELETE FROM marks")
        database.execute("UPDATE meta SET value = 'null' WHERE key = 'tile_m'")
        reached = json.loads(database.execute("SELECT value FROM meta WHERE key = 'reached'").fetchone()[0])
        database.execute("INSERT INTO sources VALUES (2, 'far.mp4', 1)")
        later = [2, *reached[1:4], reached[4] + 0.001, *reached[5:]]
        database.executemany(f"INSERT OR REPLACE INTO trail VALUES ({schema.blanks(8)})", [reached, later])
        database.execute("UPDATE meta SET value = ? WHERE key = 'reached'", [json.dumps(later)])
    summary = report(survey)[2]
    assert summary["coverage"]["inspected_m"] == pytest.approx(5.38, abs=0.02)
    assert [each["reason"] for each in summary["stretches"]] == ["between recordings"]
    assert "recorded only its gaps" in summary["warnings"][0]
