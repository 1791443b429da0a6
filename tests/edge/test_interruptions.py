import random
import re
import signal
import time

import pytest

from edge.survey.reader import Survey
from tests.edge.test_survey import film
from tests.edge.track import report, survey, tops
from tests.helpers import finish, run, start, write_tile

RAIL = "..D...D..." * 12
COMPARED = ("class", "confidence", "latitude", "chainage_m", "length_m", "source", "first_frame", "last_frame")


def essence(findings):
    return [[row[key] for key in COMPARED] for row in findings]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, positions = tmp_path_factory.mktemp("card"), tops(RAIL, 160)
    for number, part in enumerate((positions[:100], positions[100:])):
        film(folder / f"{number}.avi", part, (RAIL,))
    write_tile(folder / "photo.jpg", "damage", 2)
    return folder, "--start-chainage", "1+000"


@pytest.fixture(scope="module")
def uninterrupted(inputs, tmp_path_factory):
    return survey(tmp_path_factory.mktemp("whole") / "s", *inputs)


def test_a_survey_stopped_again_and_again_ends_as_if_it_never_was(inputs, uninterrupted, tmp_path):
    for frames in (1, 2, 14, 5, 88, 3, 60):
        run("edge-infer", *inputs, "--out", tmp_path / "s", "--frames", frames)
    _, stretches, summary = report(tmp_path / "s")
    assert summary["state"] == "cut short" and stretches[-1]["reason"] == "survey cut short"
    findings, stretches, summary = survey(tmp_path / "s", *inputs)
    assert [row[0] for row in essence(findings)] == [row[0] for row in essence(uninterrupted[0])]
    assert [(r["first_frame"], r["last_frame"]) for r in findings] == [
        (r["first_frame"], r["last_frame"]) for r in uninterrupted[0]
    ]
    assert (summary["state"], summary["frames"]) == ("complete", uninterrupted[2]["frames"])
    assert not [row for row in stretches if row["kind"] == "not inspected"]


def test_ctrl_c_saves_what_is_in_view_and_says_that_it_was_cut_short(inputs, tmp_path):
    process = start("edge-infer", *inputs, "--out", tmp_path / "s", "--json")
    next(line for line in process.stdout if '"outcome": "finding"' in line)
    process.send_signal(signal.SIGINT)
    assert "saved finding 1: damage" in finish(process, code=1).stderr
    assert report(tmp_path / "s")[2]["state"] == "cut short"


def test_killed_at_50_random_moments_nothing_saved_is_lost(inputs, uninterrupted, tmp_path):
    """Each kill hits the survey that the last one left, until that is complete."""
    chance, kills, completed, promised = random.Random(0), 0, 0, {}
    while kills < 50 or not completed:
        folder = tmp_path / str(completed)
        process = start("edge-infer", *inputs, "--out", folder)
        while process.poll() is None and not (folder / "survey.db").exists():
            time.sleep(0.005)
        said = ""
        if chance.random() < 0.4:  # around a commit
            said = process.stdout.readline()
            time.sleep(chance.uniform(0, 0.02))
        else:
            time.sleep(chance.uniform(0, 1.2))
        process.kill()
        said += process.stdout.read()
        assert "Traceback" not in process.stderr.read()
        process.wait()
        promised.update({int(number): name for number, name in re.findall(r"saved finding (\d+): (\w+)", said)})
        opened = Survey(folder)
        assert promised.items() <= {row.id: row.label for row in opened.findings}.items()
        assert all((folder / row.picture).read_bytes().endswith(b"\xff\xd9") for row in opened.findings)
        if opened.state == "complete":
            assert essence(report(folder)[0]) == essence(uninterrupted[0])
            completed, promised = completed + 1, {}
        else:
            assert opened.state == "cut short"
            kills += 1
