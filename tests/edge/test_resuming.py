"""What may not be resumed, and surveys that start at the same moment."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import railedge
from edge.survey.folder import NumberReservation, create_survey
from tests.edge.test_survey import film
from tests.edge.track import tops
from tests.helpers import finish, start, write_tile

RAIL = "..D...D..."
CENTRELINE = "latitude,longitude,chainage\n48.0,11,12+000\n48.009,11,13+000\n"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("recordings"), tops(RAIL, 192)
    film(folder / "1.avi", rows[:6], (RAIL,))
    film(folder / "3.avi", rows[6:], (RAIL,))
    write_tile(folder / "0.jpg")
    return folder


@pytest.fixture
def resume(recordings, tmp_path):
    """A survey that was cut short in its last file, and the function that goes on with it."""
    shutil.copytree(str(recordings), str(tmp_path / "card"))
    (tmp_path / "line.csv").write_text(CENTRELINE)

    def go_on(**options):
        return railedge.survey(tmp_path / "card", out=tmp_path / "s", centreline=tmp_path / "line.csv", **options)

    assert go_on(frames=15).state == "cut short"
    return go_on


def change_one_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "name, change",
    [
        ("card/1.avi", lambda path: shutil.copy(str(path.with_name("3.avi")), str(path))),
        ("card/1.avi", change_one_byte),
        ("card/0.jpg", lambda path: write_tile(path, "damage")),
        ("card/3.avi", change_one_byte),
        ("card/3.SRT", lambda path: path.write_text(path.read_text().replace("48.0", "48.1"))),
        ("card/2.jpg", lambda path: write_tile(path, "damage")),
        ("line.csv", lambda path: path.write_text(CENTRELINE + "48.018,11,15+000\n")),
    ],
)
def test_a_survey_does_not_resume_with_other_files(resume, tmp_path, name, change):
    before = (tmp_path / "s/survey.db").read_bytes()
    change(tmp_path / name)
    with pytest.raises(
        railedge.RailedgeError, match=rf"{(tmp_path / name).stem}\.\w+(, or its subtitles,)? (has changed|is new)"
    ):
        resume()
    assert (tmp_path / "s/survey.db").read_bytes() == before


def test_files_that_were_only_copied_again_or_added_at_the_end_resume(resume, tmp_path):
    for path in (tmp_path / "card").iterdir():
        os.utime(str(path), (1, 1))
    write_tile(tmp_path / "card/4.jpg", "damage", 2)
    resumed = resume()
    assert resumed.state == "complete" and [finding.label for finding in resumed.findings] == ["damage"] * 3


def test_starts_at_one_moment_get_numbers_of_their_own(tmp_path):
    def start_survey(_):
        reservation = NumberReservation(tmp_path / "new/surveys")
        create_survey(reservation.folder, {})
        reservation.release()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(start_survey, range(40)))
    assert len({name[:4] for name in os.listdir(str(tmp_path / "new/surveys"))}) == 40
    assert not list(tmp_path.glob("new/surveys/.*"))


def test_two_commands_share_a_folder_of_surveys(tmp_path):
    for process in [start("edge-infer", "--demo", "--surveys", tmp_path) for _ in range(2)]:
        finish(process)
    assert sorted(name[:4] for name in os.listdir(str(tmp_path))) == ["0001", "0002"]
