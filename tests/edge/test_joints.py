"""From above, a clean break looks like a joint. So a joint is an alarm until the user says otherwise."""

import csv
import json

import pytest

import railedge
from edge.core.classes import DEFECT, TrackClass, chosen_role
from edge.input.demo import render_tile
from edge.survey.reviews import save_review
from edge.survey.severity import rules_for
from tests.edge.track import tops, view, write_run
from tests.helpers import json_lines, run, write_tile


@pytest.fixture
def photo(tmp_path):
    return write_tile(tmp_path / "joint.jpg", "joint", 1)


def verdict(*arguments):
    (line,) = json_lines(run("edge-infer", *arguments, "--json"))
    return line["label"], line["outcome"]


def test_a_joint_keeps_its_label_and_is_a_finding_unless_the_track_is_jointed(photo, tmp_path):
    assert verdict(photo) == ("joint", "finding") and verdict(photo, "--jointed") == ("joint", "healthy")
    for word, outcome in (("Yes", "healthy"), ("no # welded", "finding")):
        (tmp_path / "settings").write_text(f"jointed = {word}\n")
        assert verdict(photo, "--settings", tmp_path / "settings") == ("joint", outcome)
    (tmp_path / "settings").write_text("jointed = partly\n")
    assert "Write yes or no" in run("edge-infer", photo, "--settings", tmp_path / "settings", code=2).stderr


def test_the_api_takes_jointed_and_the_survey_records_it(photo, tmp_path, inspector):
    with railedge.Inspector(jointed=True) as on_jointed_track:
        outcomes = [each.inspect(render_tile("joint", 1)).outcome for each in (inspector, on_jointed_track)]
    assert outcomes == ["finding", "healthy"]
    (tmp_path / "table.csv").write_text(run("edge-report", "--severity-presets").stdout)
    for jointed, severity in ((False, "high"), (True, "none")):
        survey = railedge.survey(photo, tmp_path / severity, jointed=jointed, severity=tmp_path / "table.csv")
        assert [(each.label, each.severity) for each in survey.findings] == [("joint", severity)]
        assert survey.summary()["jointed"] is jointed
        assert ("Joints raise no alarm" in run("edge-report", survey.folder).stdout) is jointed


def test_a_role_that_the_user_gave_the_joint_holds(photo, bundle_copy):
    manifest = json.loads((bundle_copy / "manifest.json").read_text())
    next(each for each in manifest["classes"] if each["name"] == "joint")["role"] = chosen_role("joint", "harmless")
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    assert verdict(photo, "--model", bundle_copy) == ("joint", "healthy")


def test_an_earlier_table_that_silences_joints_is_obeyed_with_a_warning(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr("edge.survey.severity.log.warning", lambda text, *values: said.append(text % values))
    (tmp_path / "a.csv").write_text("class,severity,code,threshold,note\njoint,none,,0.5,\njoints,none,,0.5,Ours\n")
    assert rules_for([TrackClass("joint", DEFECT)], tmp_path / "a.csv")["joint"].severity == "none"
    assert len(said) == 1 and "a clean break may raise none" in said[0]


def filmed(folder, marks, error_px=0):
    rows = tops(marks, 256)
    frames = (view([marks], top) for top in rows)
    return write_run(folder.with_suffix(".avi"), frames, [top + error_px for top in rows])


def test_a_survey_does_not_resume_with_another_word_on_joints(tmp_path):
    video = filmed(tmp_path / "s", "...J...")
    railedge.survey(video, tmp_path / "s", frames=2)
    with pytest.raises(railedge.RailedgeError, match="jointed"):
        railedge.survey(video, tmp_path / "s", jointed=True)


def test_a_known_joint_does_not_alarm_again_but_a_new_gap_near_it_does(tmp_path):
    before = "......J........."
    old = railedge.survey(filmed(tmp_path / "old", before), tmp_path / "old")

    def joints(name, marks, error_px):
        if not (tmp_path / name).exists():
            railedge.survey(filmed(tmp_path / name, marks, error_px), tmp_path / name)
        done = run("edge-report", tmp_path / name, "--compare", old.folder, "--json", "--csv", tmp_path / "a.csv")
        rows = [row for row in json.loads(done.stdout)["comparison"]["findings"] if row["class"] == "joint"]
        exported = [
            row for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines()) if row["class"] == "joint"
        ]
        assert [row["severity"] for row in exported] == [row["severity"] for row in rows]
        return [(row["change"], row["severity"]) for row in rows]

    assert joints("same", before, 1000) == [("still present", "high")]
    save_review(old.folder, ("finding", next(each.id for each in old.findings if each.label == "joint")), "confirmed")
    assert joints("same", before, 1000) == [("still present", "none")]
    assert joints("broken", "......J...J.....", 0) == [("still present", "none"), ("new", "high")]
