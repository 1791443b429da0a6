import shutil

import pytest

import railedge
from edge.core.classes import DEFECT, TrackClass
from edge.survey.mark import FINDING, FramePosition, Mark
from edge.survey.reviews import save_review
from edge.survey.severity import rules_for
from tests.helpers import write_tile


@pytest.mark.parametrize(
    "name, severity, code",
    [
        ("broken rail", "critical", ""),
        ("Broken_Rails", "critical", ""),
        ("RailBreak", "critical", ""),
        ("fractures", "critical", ""),
        ("transverse fracture", "critical", ""),
        ("Shellings", "high", "2221"),
        ("squat", "high", "227"),
        ("Squats", "high", "227"),
        ("scratches", "medium", ""),
        ("Flakings", "low", ""),
        ("wheel burns", "medium", "225"),
        ("missing clips", "high", ""),
        ("cracks", "high", ""),
        ("broken clip", "medium", ""),
    ],
)
def test_a_class_is_known_by_its_usual_names_and_plurals(name, severity, code):
    assert rules_for([TrackClass(name, DEFECT)], None)[name][:2] == (severity, code)


def test_a_users_row_holds_for_the_other_names_of_its_class_unless_they_have_their_own(tmp_path):
    (tmp_path / "a.csv").write_text("class,severity,code\nSquats,critical,X\nfracture,high,F\nbroken rail,critical,B\n")
    rules = rules_for([TrackClass(name, DEFECT) for name in ("squat", "Broken Rail", "fractures")], tmp_path / "a.csv")
    assert [rule.code for rule in rules.values()] == ["X", "B", "F"]


def test_a_class_with_no_known_severity_is_named(monkeypatch):
    said = []
    monkeypatch.setattr("edge.survey.severity.log.warning", lambda text, *values: said.append(text % values))
    assert rules_for([TrackClass("Riffel", DEFECT), TrackClass("squat", DEFECT)], None)["Riffel"].severity == "medium"
    assert said == ["No severity is known for Riffel, so it is medium. Set it with --severity."]


def severity_at(rule, length_mm, width_mm):
    frame = FramePosition(1, 0)
    return rule.at_size(Mark(FINDING, frame, frame, frame, length_mm=length_mm, width_mm=width_mm))[:2]


def test_a_mark_takes_the_most_severe_row_whose_sizes_it_reaches(tmp_path):
    rows = "Squat;none;;0;", "squats;critical;B;50 mm;20,5", "squat;medium;;10;", "squat;high;A;;", "flaking;high;;;40"
    (tmp_path / "a.csv").write_text("\n".join(["Class;Severity;Code;Min length (mm);Min. width", *rows]))
    rules = rules_for([TrackClass(name, DEFECT) for name in ("squat", "flaking", "crack")], tmp_path / "a.csv")
    sizes = (None, None), (9, 30), (10, 5), (60, 20), (60, 21)
    expected = [("high", "A"), ("none", "A"), ("medium", "A"), ("medium", "A"), ("critical", "B")]
    assert [severity_at(rules["squat"], *size) for size in sizes] == expected
    assert [severity_at(rules["flaking"], 2000, width)[0] for width in (39, 40)] == ["low", "high"]
    assert [severity_at(rules["crack"], length, 2)[0] for length in (199, 200)] == ["high", "critical"]


def test_a_row_with_no_size_replaces_the_presets_sizes(tmp_path):
    (tmp_path / "a.csv").write_text("class,severity\ncrack,medium\n")
    assert severity_at(rules_for([TrackClass("crack", DEFECT)], tmp_path / "a.csv")["crack"], 750, 2)[0] == "medium"


@pytest.mark.parametrize(
    "cells, cause", [(",-1", "negative"), (',"1,000"', "unclear"), (",long", "number"), ("0.5,9", "both")]
)
def test_a_size_that_is_not_clear_is_refused(tmp_path, cells, cause):
    (tmp_path / "a.csv").write_text(f"class,severity,threshold,min_length_mm\ncrack,high,{cells}\n")
    with pytest.raises(railedge.RailedgeError, match=f"line 2.*{cause}"):
        rules_for([TrackClass("crack", DEFECT)], tmp_path / "a.csv")


@pytest.fixture(scope="module")
def one_high_finding(tmp_path_factory):
    folder = tmp_path_factory.mktemp("severity")
    assert railedge.survey(write_tile(folder / "a.jpg", "damage", 2), out=folder / "s").findings[0].severity == "high"
    return folder / "s"


@pytest.mark.parametrize(
    "label, severity",
    [("broken rail", "critical"), ("Schienenbruch", "high"), ("scratches", "medium"), ("welds", "none")],
)
def test_a_reviewer_lowers_severity_only_with_a_known_class(one_high_finding, tmp_path, label, severity):
    shutil.copytree(str(one_high_finding), str(tmp_path / "s"))
    save_review(tmp_path / "s", ("finding", 1), "relabelled", label)
    assert railedge.open_survey(tmp_path / "s").findings[0].severity == severity
