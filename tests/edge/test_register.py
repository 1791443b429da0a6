import contextlib
import csv
import datetime
import json
import shutil
import sqlite3

import numpy as np
import pytest

import railedge
from edge.survey.reader import Survey
from edge.survey.reviews import CONFIRMED, REJECTED, RELABELLED, save_review
from tests.edge.track import tops, view, write_run
from tests.helpers import errors, run

JANUARY = "..D..D....D...D....D..D.....D..."
LATER = JANUARY[:14] + "." + JANUARY[15:24] + "D" + JANUARY[25:]  # the fourth is mended, and another has come
ROWS = tops(JANUARY, 256)
NOW = datetime.datetime.now(datetime.timezone.utc)


def survey(folder, marks, rows, days_ago, track="Up", dark=(), error_px=0):
    frames = (view([marks], top) * np.uint8(top not in dark) for top in rows)
    video = write_run(folder.with_suffix(".avi"), frames, [top + error_px for top in rows])
    line = folder.parent / "line.csv"
    line.write_text("latitude,longitude\n47.999,11\n48.01,11\n")
    when = NOW - datetime.timedelta(days=days_ago)
    railedge.survey(video, folder, line="=North <b>", track=track, centreline=line, start_time=when, strip=0)
    return folder


def alarms(folder):
    return sorted((each for each in Survey(folder).findings if each.severity != "none"), key=lambda each: each.latitude)


def resize(folder, finding, length_mm):
    with contextlib.closing(sqlite3.connect(str(folder / "survey.db"))) as database, database:
        query = "UPDATE marks SET length_mm = ?, width_mm = 10 WHERE kind = 'finding' AND id = ?"
        database.execute(query, [length_mm, finding.id])


@pytest.fixture(scope="module")
def surveys(tmp_path_factory):
    """Their names are not in the order of time. The second runs backwards, and the third over the first half."""
    folder = tmp_path_factory.mktemp("surveys")
    first = survey(folder / "c", JANUARY, ROWS, 100, dark=ROWS[38:41])
    second = survey(folder / "b", LATER, ROWS[:-10][::-1], 40, track="UP", error_px=250)
    third = survey(folder / "a", LATER, ROWS[:18], 3)
    survey(folder / "down", JANUARY, ROWS[:6], 1, track="Down")
    old, newer, newest = alarms(first), alarms(second), alarms(third)
    save_review(first, ("finding", old[0].id), CONFIRMED, note="=watch it")
    save_review(first, ("finding", old[1].id), REJECTED)
    save_review(first, ("finding", old[2].id), REJECTED)
    save_review(first, ("finding", old[4].id), RELABELLED, "squat")
    for index, sizes in enumerate([(20, 26, 39.4), (20, 20, 21), (20, 25, 45)]):
        for place, found, size in zip((first, second, third), (old, newer, newest), sizes):
            resize(place, found[index], size)
    return folder


def registers(*paths, **options):
    return json.loads(run("edge-report", *paths, "--json", **options).stdout)["registers"]


@pytest.fixture(scope="module")
def up(surveys):
    down, up = registers(surveys)
    assert (down["track"], len(down["surveys"]), up["track"]) == ("Down", 1, "Up")
    return up


def defects_of(register):
    return sorted((each for each in register["defects"] if each["history"][0]["class"]), key=lambda d: d["chainage_m"])


def test_each_defect_is_listed_once_with_its_history(up):
    assert [each["survey"] for each in up["surveys"]] == ["c", "b", "a"] and up["warnings"] == []
    told = [(each["state"], "".join(seen["survey"] for seen in each["history"])) for each in defects_of(up)]
    assert told == [
        *[("still present", "cba")] * 3,
        ("not found again", "cb"),
        *[("still present", "cb")] * 2,
        ("found once", "b"),
        ("found once", "c"),  # nobody has looked there since
    ]


def test_growth_and_reviews_are_carried_forward_but_no_rejection_of_what_has_grown(up):
    confirmed, rejected, grown, _, relabelled = defects_of(up)[:5]
    assert [confirmed[key] for key in ("length_mm", "growth_mm", "growth_mm_per_30_days")] == [39.4, 19.4, 6.0]
    assert [confirmed[key] for key in ("review", "reviewed_in", "note")] == ["confirmed", "c", "=watch it"]
    assert (rejected["review"], rejected["severity"]) == ("rejected", "none")
    assert grown["review"] == "unreviewed" and grown["severity"] != "none" and "it has grown" in grown["remark"]
    assert (relabelled["class"], relabelled["code"], relabelled["survey"]) == ("squat", "227", "b")


def test_each_stretch_has_the_age_of_the_last_survey_that_inspected_it(up, surveys):
    stretches = up["stretches"]
    told = [(each["survey"], each["days_ago"]) for each in stretches if each["length_m"] > 1 or not each["survey"]]
    assert told == [("a", 3), ("b", 40), ("c", 100), (None, None), ("c", 100)]
    assert all(abs(a["end_chainage_m"] - b["chainage_m"]) <= 0.1 for a, b in zip(stretches, stretches[1:]))
    assert sum(each["length_m"] for each in stretches) == pytest.approx(Survey(surveys / "c").coverage.track_m, abs=0.2)


def test_track_between_two_surveys_was_never_inspected(surveys, tmp_path):
    (register,) = registers(surveys / "a", survey(tmp_path / "end", JANUARY, ROWS[-8:], 0))
    never = [each["length_m"] for each in register["stretches"] if each["survey"] is None]
    assert never == [pytest.approx((len(ROWS) - 8 - 17) * 0.512, abs=0.3)]


def test_the_text_and_the_exports_hold_the_register(up, surveys, tmp_path):
    files = {kind: tmp_path / kind for kind in ("csv", "coverage", "changes", "html")}
    options = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    text = run("edge-report", *(surveys / name for name in "abca"), *options).stdout
    assert "track Up: 3 surveys" in text and "+19" in text and "over 90 days ago" in text
    defects, stretches, history = (
        list(csv.DictReader(files[kind].read_text().splitlines())) for kind in list(files)[:3]
    )
    assert [each["defect"] for each in defects] == [each["defect"] for each in up["defects"]]
    assert len(stretches) == len(up["stretches"]) and len(history) == sum(len(d["history"]) for d in up["defects"])
    assert defects[0]["line"] == "'=North <b>" and "=North &lt;b&gt;" in files["html"].read_text("utf-8")


def test_a_damaged_survey_is_named_and_one_without_a_place_stands_alone(surveys, tmp_path):
    shutil.copytree(str(surveys / "a"), str(tmp_path / "broken"))
    (tmp_path / "broken/survey.db").write_bytes(b"x" * 5000)
    shutil.copy(str(surveys / "down.avi"), str(tmp_path))
    run("edge-infer", tmp_path / "down.avi", "--out", tmp_path / "lost", "--line", "=North <b>", "--track", "Up")
    done = run("edge-report", surveys / "a", tmp_path, "--json", code=1)
    (register,) = json.loads(done.stdout)["registers"]
    assert "broken" in errors(done)[0] and {each["survey"] for each in register["stretches"]} <= {"a", None}
    assert any("no place" in (each["remark"] or "") for each in register["defects"])
    assert sum(each.endswith(": lost.") for each in register["warnings"]) == 2


def test_what_takes_one_survey_is_refused(surveys, tmp_path):
    assert "--kml takes one survey" in run("edge-report", surveys, "--kml", tmp_path / "k", code=2).stderr


def test_a_later_survey_of_the_same_track_leaves_nothing_to_the_earlier_ones(tmp_path):
    rows = ROWS[:8]
    for days_ago in (9, 5, 1):
        survey(tmp_path / f"{days_ago}", JANUARY, rows[:: 1 if days_ago == 5 else -1], days_ago)
    (register,) = registers(tmp_path)
    assert [(each["days_ago"], each["length_m"]) for each in register["stretches"]] == [
        (1, pytest.approx(3.6, abs=0.1))
    ]


def test_each_cameras_rail_has_its_own_stretches(surveys, tmp_path):
    cameras = [
        "--recordings",
        surveys / "a.avi",
        "--rail",
        "left",
        "--recordings",
        surveys / "down.avi",
        "--rail",
        "right",
    ]
    run("edge-infer", *cameras, "--centreline", surveys / "line.csv", "--out", tmp_path / "both")
    (register,) = registers(tmp_path)
    told = [(each["rail"], each["survey"], round(each["length_m"])) for each in register["stretches"]]
    assert told == [("left", "both", 9), ("right", "both", 3), ("right", None, 6)]
