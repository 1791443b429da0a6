"""Values as people type them, on the command line and in the settings file."""

import pytest

import railedge
from tests.edge.test_survey import RAIL, film
from tests.edge.track import report, tops
from tests.helpers import run, write_tile


@pytest.mark.parametrize(
    "text, line",
    [
        ("Line #2", "Line #2"),
        ("Line # 2", "Line # 2"),
        ("#2", "#2"),
        ("Line #2  # the branch", "Line #2"),
        ('"North # main"  # quoted', "North # main"),
        ("O'Hare; 50%", "O'Hare; 50%"),
        ("# none yet", ""),
    ],
)
def test_a_name_in_the_settings_may_hold_a_number_sign(tmp_path, text, line):
    (tmp_path / "settings").write_text(f"line = {text}\nrail = left #the cess side\n")
    run("edge-infer", write_tile(tmp_path / "a.jpg"), "--settings", tmp_path / "settings", "--out", tmp_path / "s")
    assert railedge.open_survey(tmp_path / "s").meta["names"] == {"line": line, "track": "", "rail": "left"}


@pytest.mark.parametrize("typed, is_kept", [((), False), (("--strip", 2), True)])
def test_the_settings_can_turn_the_strip_off(tmp_path, typed, is_kept):
    (tmp_path / "settings").write_text("strip = off  # the card is small\n")
    run("edge-infer", "--demo", "--settings", tmp_path / "settings", "--out", tmp_path / "s", *typed)
    assert (tmp_path / "s/strip.db").exists() == is_kept


def test_every_number_takes_a_decimal_comma(tmp_path):
    options = "--view-length", "0,38", "--max-gap", "2,5", "--clock-offset=-0,25"
    run("edge-infer", "--demo", "--frames", 1, "--out", tmp_path / "s", *options)
    stored = railedge.open_survey(tmp_path / "s").meta["options"]
    assert [stored[key] for key in ("view_m", "max_gap", "clock_offset")] == [0.38, 2.5, -0.25]


@pytest.mark.parametrize(
    "option, cause",
    [
        ("--clock-offset=7,200", "could mean 7200 or 7.200"),
        ("--clock-offset=9e9", "over 150 years"),
        ("--view-length=38cm", "with no unit"),
        ("--view-length=nan", "not a plain number"),
        ("--start-time=9999-12-31T23:59:59Z", "Check its year"),
        ("--start-time=0001-01-01T00:00:00+02:00", "Check its year"),
        ("--start-time=20270-05-04T09:00:00Z", "like 2027-05-04T09:00:00Z"),
    ],
)
def test_a_value_that_is_unclear_or_out_of_range_is_a_usage_error(tmp_path, option, cause):
    assert cause in run("edge-infer", "--demo", "--out", tmp_path / "s", option, code=2).stderr


def test_a_finding_that_spans_two_files_counts_each_frame_once(tmp_path):
    rows = tops(RAIL, 96)[:45]
    railedge.survey(film(tmp_path / "whole.avi", rows), out=tmp_path / "whole")
    parts = [film(tmp_path / "1.avi", rows[:34]), film(tmp_path / "2.avi", rows[34:])]
    railedge.survey(parts, out=tmp_path / "parts")
    whole, split = (report(tmp_path / name)[0][1] for name in ("whole", "parts"))
    assert split["continues_in"] and int(split["frames"]) == pytest.approx(int(whole["frames"]), abs=1)
    assert int(whole["frames"]) == int(whole["last_frame"]) - int(whole["first_frame"]) + 1
