import json
import shutil
import signal

import pytest

from edge.survey.reader import Survey
from edge.survey.reviews import CONFIRMED, REJECTED, RELABELLED, save_review
from tests.archive.recordings import archive, outcomes, process_reading, record, results
from tests.helpers import errors, finish, run, start, wait_until, write_tile


def names_in(folder):
    return sorted(each.name for each in folder.iterdir() if not each.name.startswith("."))


def test_each_recording_gets_a_survey_once_and_a_bad_file_is_named(tmp_path):
    folder, out = tmp_path / "archive", tmp_path / "archive/surveys"
    first = record(folder / "north/up/a.avi")
    for name in ("north/up/a.mp4", "GH010001.MP4", "GH020001.MP4"):
        shutil.copy(first, folder / name)
    write_tile(folder / "north/photos/1.jpg", "damage")
    (folder / "bad.mp4").write_bytes(b"no video")
    (folder / "north/railedge.conf").write_text("line = North\ntrack = Down\nseverity = table.csv\n")
    (folder / "north/table.csv").write_text("class,severity,code\ndamage,low,X1\n")
    (folder / "north/up/railedge.conf").write_text("track = Up\n")

    done = run("edge-archive", folder, "--out", out, "--workers", 2, code=1)
    assert [str(folder / "bad.mp4") in line for line in errors(done)] == [True]
    assert "[5/5]" in done.stderr and "4 made, 0 skipped" in done.stdout and "No new survey: bad.mp4" in done.stdout
    assert names_in(out) == ["GH010001", "north-photos", "north-up-a", "north-up-a-2"]
    survey = Survey(out / "north-up-a")
    assert survey.state == "complete" and survey.findings and survey.findings[0].latitude > 48
    assert [survey.meta["names"][key] for key in ("line", "track")] == ["North", "Up"]
    assert survey.meta["severity"]["damage"]["code"] == "X1"
    assert Survey(out / "GH010001").summary()["frames"] == 2 * survey.summary()["frames"]

    moved = folder.rename(tmp_path / "moved")
    (moved / "bad.mp4").unlink()
    assert set(outcomes(archive(moved, moved / "surveys")).values()) == {"skipped"}
    write_tile(moved / "north/photos/2.jpg")
    (moved / "north/up/railedge.conf").write_text("track = Up\n# a comment changes nothing\n")
    (moved / "GH020001.MP4").write_bytes(first.name.encode())
    again = archive(moved, moved / "surveys", "--workers", 1, code=1)
    assert [name for name, each in sorted(outcomes(again).items()) if each == "made"] == [
        "GH010001.MP4",
        "north/photos",
    ]
    assert "GH020001.MP4" in again["GH010001.MP4"]["errors"][0]
    assert Survey(moved / "surveys/GH010001").state == "partly unread"


def test_a_new_model_judges_again_and_every_review_is_kept(tmp_path, bundle_copy):
    record(tmp_path / "in/a.avi", "..D...D...D...")
    out, place = tmp_path / "out", tmp_path / "out/a"
    archive(tmp_path / "in", out)
    old = Survey(place)
    first, second, third = sorted((each for each in old.findings if each.severity != "none"), key=lambda f: f.latitude)
    sample = next(each["number"] for each in old.items if each["kind"] == "sample")
    save_review(place, ("finding", first.id), CONFIRMED, note="seen on foot")
    save_review(place, ("finding", second.id), REJECTED)
    save_review(place, ("finding", third.id), RELABELLED, "fracture")
    save_review(place, ("sample", sample), RELABELLED, "squat")

    def reviews():
        found = (each for each in Survey(place).findings if each.review != "unreviewed")
        return {each.reviewed_class: (each.review, each.note, round(each.latitude, 5)) for each in found}

    before = reviews()
    manifest = json.loads((bundle_copy / "manifest.json").read_text())
    manifest["thresholds"]["alarm"] = 0.45
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    assert archive(tmp_path / "in", out, "--model", bundle_copy)["a.avi"]["reviews_carried"] == 4
    assert Survey(place).meta["model"]["version"] != old.meta["model"]["version"] and reviews() == before
    assert Survey(out / ".earlier/a-1").identity == old.identity

    # Beside the rail nothing is found, so the defects remain only because a reviewer saw them.
    assert archive(tmp_path / "in", out, "--roi", "720,0,300,768")["a.avi"]["reviews_carried"] == 4
    assert reviews() == {name: ("added", *rest) for name, (_, *rest) in before.items() if name != "healthy"}
    assert all(each.picture and each.severity != "none" for each in Survey(place).findings)
    assert archive(tmp_path / "in", out)["a.avi"]["reviews_carried"] == 4
    assert {name: each[1:] for name, each in reviews().items()}.items() >= {
        first.label: before[first.label][1:]
    }.items()


def test_a_killed_worker_and_a_killed_command_lose_nothing(tmp_path, long_video, one_pass):
    out = tmp_path / "out"
    for kills_the_command in (True, False):
        command = start("edge-archive", long_video.parent, "--out", out, "--workers", 1)
        wait_until(lambda: any(out.glob(".working/*/*/survey.db")) and process_reading([command], long_video), 120)  # noqa: B023
        if kills_the_command:
            assert "Another edge-archive" in errors(run("edge-archive", long_video.parent, "--out", out, code=1))[0]
            command.kill()
            finish(command, -signal.SIGKILL)  # the worker holds these pipes too, so it has gone
            assert names_in(out) == []
            shutil.rmtree(out / ".working")
        else:
            process_reading([command], long_video).kill()
            assert "A worker died on long.avi" in finish(command).stderr
    assert results(out / "long") == one_pass and not (out / ".working").exists()


def test_a_survey_that_was_being_replaced_at_a_power_cut_comes_back(tmp_path):
    write_tile(tmp_path / "in/1.jpg")
    archive(tmp_path / "in", tmp_path / "out")
    (tmp_path / "out/.leaving").mkdir()
    (tmp_path / "out/in").rename(tmp_path / "out/.leaving/in")
    assert outcomes(archive(tmp_path / "in", tmp_path / "out")) == {"in": "skipped"}


def test_a_folders_settings_can_leave_the_fastenings_out(tmp_path):
    write_tile(tmp_path / "in/1.jpg")
    archive(tmp_path / "in", tmp_path / "out", "--no-fasteners")
    (tmp_path / "in/railedge.conf").write_text("no-fasteners = yes\n")
    assert outcomes(archive(tmp_path / "in", tmp_path / "out")) == {"in": "skipped"}
    (tmp_path / "in/railedge.conf").unlink()
    assert outcomes(archive(tmp_path / "in", tmp_path / "out")) == {"in": "made"}


@pytest.mark.parametrize(
    "words, code, cause",
    [
        ("missing --out out", 1, "does not exist"),
        ("empty --out out", 1, "holds no photo or video"),
        ("in --out in", 2, "the archive itself"),
        ("in --out out --model nothing", 1, "nothing"),
        ("in --out out --centreline nothing.csv", 1, "Cannot read the file"),
        ("in --out out --scheduler=", 2, "it is empty"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, words, code, cause):
    write_tile(tmp_path / "in/1.jpg")
    (tmp_path / "empty").mkdir()
    assert cause in run("edge-archive", *words.split(), cwd=tmp_path, code=code).stderr
    assert not (tmp_path / "out").exists()
