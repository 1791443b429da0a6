import contextlib
import json
import sqlite3

import pytest
import simplejpeg

from edge.survey.reader import Survey
from edge.survey.reviews import save_review
from edge.tools.dataset.layouts import read_sets
from tests.helpers import errors, run, write_tile


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Four findings: confirmed and outlined, given a class of the reviewer's own, rejected, and not reviewed."""
    folder = tmp_path_factory.mktemp("export")
    for seed in range(4):
        write_tile(folder / "photos" / f"{seed}.jpg", "damage", seed)
    run("edge-infer", folder / "photos", "--out", folder / "survey")
    assert "edge-report" in errors(run("edge-report", folder / "survey", "--yolo", folder / "none", code=1))[0]
    assert len(Survey(folder / "survey").findings) == 4 and not (folder / "none").exists()
    with contextlib.closing(sqlite3.connect(str(folder / "survey/survey.db"))) as database, database:
        database.execute("UPDATE marks SET outline = NULL")
        outline = json.dumps([[30, 60], [120, 70], [50, 90]])
        database.execute("UPDATE marks SET outline = ? WHERE kind = 'finding' AND id = 1", [outline])
    save_review(folder / "survey", ("finding", 1), "confirmed")
    save_review(folder / "survey", ("finding", 2), "relabelled", "no: Riß #2")
    save_review(folder / "survey", ("finding", 3), "rejected")
    return folder / "survey"


@pytest.mark.parametrize("name", ["set", "set.zip"])
@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_reviewed_pictures_come_back_with_their_classes_and_boxes(survey, tmp_path, kind, name):
    run("edge-report", survey, f"--{kind}", tmp_path / name)
    ((outlined, relabelled, rejected),) = read_sets([str(tmp_path / name)], {})[0].values()
    first = Survey(survey).findings[0]
    with open(outlined.path, "rb") as file:
        jpeg = file.read()
    assert jpeg == (survey / first.picture).read_bytes()
    height, width, _, _ = simplejpeg.decode_jpeg_header(jpeg)
    ((label, *box),) = outlined.boxes
    assert label == first.label
    assert box == pytest.approx([30 / width, 60 / height, 120 / width, 90 / height], abs=1e-5)
    assert relabelled.boxes == (("no: Riß #2", 0, 0, 1, 1),) and (rejected.label, rejected.boxes) == (None, ())


def test_edited_labels_are_never_replaced(survey, tmp_path):
    (tmp_path / "edited.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert "a new folder" in errors(run("edge-report", survey, "--yolo", tmp_path, code=1))[0]
    assert "a folder or a .zip" in run("edge-report", survey, "--coco", tmp_path / "a.json", code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["edited.txt"]
