import json
import signal
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from edge.core.classes import TrackClass
from edge.input.demo import SIDE
from edge.survey.batch import Batch
from edge.survey.folder import create_survey
from edge.survey.mark import UNCERTAIN, Extent, FramePosition, Mark
from edge.survey.pictures import MAX_UNCERTAIN_PICTURES
from edge.survey.severity import rules_for
from edge.survey.store import Store
from engines.picture import Picture
from tests.edge.track import METRES_PER_DEGREE, damage, gaps, metres, report, survey, tops, view, write_run
from tests.helpers import errors, finish, json_lines, run, start, write_tile

RAIL = "...D.....D....D..."
OTHER = "...D........D....."
DAMAGE_M = [metres((index + 0.5) * SIDE) for index, mark in enumerate(RAIL) if mark == "D"]
HALF_A_VIEW_M = metres(384)  # a position is the camera's


def along(row):
    return (float(row["latitude"]) - 48) * METRES_PER_DEGREE


def film(path, positions, rails=(RAIL,), change=lambda number, frame: frame):
    frames = (view(rails, top, round(50 * np.sin(number / 5))) for number, top in enumerate(positions))
    return write_run(path, (change(number, frame) for number, frame in enumerate(frames)), positions)


@pytest.fixture(scope="module")
def plain_run(tmp_path_factory):
    return film(tmp_path_factory.mktemp("run") / "run.avi", tops(RAIL, 192))


@pytest.mark.parametrize("step", [64, 500])
def test_one_finding_for_each_defect_at_its_place(tmp_path, step):
    options = [
        "--line",
        "North",
        "--track",
        "Up",
        "--rail",
        "left",
        "--start-chainage",
        "12+000",
        "--direction",
        "falling",
    ]
    findings, stretches, summary = survey(tmp_path / "s", film(tmp_path / "a.avi", tops(RAIL, step)), *options)
    assert [along(row) for row in damage(findings)] == pytest.approx(DAMAGE_M, abs=HALF_A_VIEW_M)
    for row in damage(findings):
        assert float(row["chainage_m"]) == pytest.approx(12000 - (along(row) - metres(384)), abs=0.02)
        assert row["chainage"].startswith("11+9") and 0.06 < float(row["length_m"]) < 0.16  # the pit is 0.08
        assert [row[key] for key in ("line", "track", "rail", "severity")] == ["North", "Up", "left", "high"]
        assert int(row["first_frame"]) <= int(row["best_frame"]) <= int(row["last_frame"])
        picture = cv2.imread(str(tmp_path / "s" / row["picture"]), 0)
        assert (picture[:, 150:230] < 25).sum() > 1000  # the pit
    assert gaps(stretches) == [] and summary["state"] == "complete"
    assert summary["view_m"] == pytest.approx(metres(768), rel=0.03)


def test_standing_still_and_reversing_multiply_nothing(tmp_path):
    forth = tops(RAIL, 192)
    positions = forth[:6] + [forth[5]] * 150 + forth[6:] + forth[::-1] + forth
    findings, stretches, summary = survey(tmp_path / "s", film(tmp_path / "a.avi", positions))
    assert [along(row) for row in damage(findings)] == pytest.approx(DAMAGE_M, abs=HALF_A_VIEW_M)
    assert gaps(stretches) == [] and summary["length_m"] == pytest.approx(metres(forth[-1]), abs=0.1)


@pytest.mark.parametrize(
    "turn, direction, side_of_first",
    [(0, "rising", "right"), (0, "falling", "left"), (1, "rising", "right"), (2, "rising", "right")],
)
def test_two_rails_stay_apart_and_their_sides_follow_chainage(tmp_path, turn, direction, side_of_first):
    """The camera moves towards the picture's bottom, so the rail on the picture's left is on its right hand."""
    video = film(tmp_path / "a.avi", tops(RAIL, 256), (RAIL, OTHER), lambda _, frame: np.rot90(frame, turn))
    findings, _, _ = survey(tmp_path / "s", video, "--direction", direction)
    sides = [row["rail"] for row in damage(findings)]
    assert len(sides) == 5 and sides.count(side_of_first) == 3 and set(sides) == {"left", "right"}


def test_a_serious_defect_seen_once_survives(tmp_path):
    sound, marked = "......", "..D..."
    positions = tops(sound, 32)
    video = write_run(tmp_path / "a.avi", (view([marked if top == 576 else sound], top) for top in positions))
    assert len(damage(survey(tmp_path / "s", video)[0])) == 1


def test_a_video_split_in_the_middle_of_a_defect_is_one_survey(tmp_path):
    positions = tops(RAIL, 192)
    parts = film(tmp_path / "part9.avi", positions[:17]), film(tmp_path / "part10.avi", positions[17:])
    findings, stretches, _ = survey(tmp_path / "s", *parts)
    assert [row["continues_in"] for row in damage(findings)] == ["", "part10.avi", ""] and gaps(stretches) == []
    assert damage(findings)[1]["last_frame"] == "16"


@pytest.mark.parametrize(
    "reason, spoil",
    [
        ("dark", lambda frame: frame // 30),
        ("glare", lambda frame: np.full_like(frame, 252)),
        ("blur", lambda frame: cv2.blur(frame, (1, 150))),
        ("no rail", lambda frame: np.random.RandomState(0).randint(60, 140, frame.shape).astype(np.uint8)),
        ("rail too narrow", lambda frame: np.pad(frame[:, ::8], ((0, 0), (448, 448)), "edge")),
    ],
)
def test_frames_that_show_nothing_are_a_gap_with_their_reason(tmp_path, tile_model, reason, spoil):
    video = film(tmp_path / "a.avi", tops(RAIL, 192), change=lambda n, frame: spoil(frame) if 20 <= n < 30 else frame)
    model = ["--model", tile_model] if reason == "rail too narrow" else []  # the starter judges such a rail
    findings, stretches, _ = survey(tmp_path / "s", video, *model)
    assert gaps(stretches) == [(reason, 19, 30)] and len(damage(findings)) == 2
    (gap,) = (row for row in stretches if row["reason"] == reason)
    assert float(gap["length_m"]) == pytest.approx(metres(11 * 192 - 768), abs=0.05)  # less what was in view


def test_a_shadow_on_the_rail_is_a_gap_of_its_own_length(tmp_path):
    def shaded(top):
        rows = top + np.arange(768)
        return np.where(((rows > 1800) & (rows < 2600))[:, None], 0, view([RAIL], top)).astype(np.uint8)

    positions = tops(RAIL, 192)[:20]
    video = write_run(tmp_path / "a.avi", map(shaded, positions), positions)
    _, stretches, _ = survey(tmp_path / "s", video, "--roi", "320,0,384,768")
    assert {reason for reason, _, _ in gaps(stretches)} == {"dark"}


def test_frames_that_do_not_overlap_are_too_fast(tmp_path):
    _, stretches, _ = survey(tmp_path / "s", film(tmp_path / "a.avi", tops(RAIL, 900)))
    assert gaps(stretches) == [("too fast", 0, 6)]


def test_a_rail_that_leaves_the_view_is_a_gap_on_that_rail(tmp_path):
    def hide(number, frame):
        frame[:, 512:] = frame[:, 512:] if number < 20 else 2
        return frame

    video = write_run(tmp_path / "a.avi", (hide(n, view((RAIL, OTHER), top)) for n, top in enumerate(tops(RAIL, 192))))
    _, stretches, _ = survey(tmp_path / "s", video)
    assert [(row["reason"], row["rail"]) for row in stretches if row["kind"] == "not inspected"] == [
        ("no rail", "left")
    ]


def test_a_cut_off_video_and_an_unreadable_photo_are_gaps(plain_run, tmp_path):
    (tmp_path / "cut.avi").write_bytes(plain_run.read_bytes()[: plain_run.stat().st_size // 2])
    (tmp_path / "empty.jpg").touch()
    inputs = tmp_path / "cut.avi", tmp_path / "empty.jpg", write_tile(tmp_path / "pit.jpg", "damage", 2)
    findings, stretches, _ = survey(tmp_path / "s", *inputs, code=1)
    assert {"video cut short", "unreadable"} <= {reason for reason, _, _ in gaps(stretches)}
    assert [findings[-1][key] for key in ("source", "latitude", "chainage")] == [inputs[2].name, "", ""]


def test_the_severity_table_sets_alarms_codes_and_thresholds(plain_run, tmp_path):
    table = tmp_path / "severity.csv"
    table.write_text(run("edge-report", "--severity-presets").stdout.replace("damage,high,,", "damage,critical,227,"))
    findings, _, _ = survey(tmp_path / "a", plain_run, "--severity", table)
    assert {(row["severity"], row["code"]) for row in damage(findings)} == {("critical", "227")}
    table.write_bytes("\ufeffOur table\r\n\r\nClass;Severity;Threshold\r\nDamage;Low;0,999\r\n".encode())
    findings, stretches, _ = survey(tmp_path / "b", plain_run, "--severity", table)
    assert not damage(findings) and [row["reason"] for row in stretches].count("low confidence") == 3
    table.write_text("class,severity\ndamage,urgent\n")
    assert "line 2" in errors(run("edge-infer", plain_run, "--out", tmp_path / "c", "--severity", table, code=1))[0]
    assert not (tmp_path / "c").exists()


def test_maps_put_longitude_first_and_names_stay_text(plain_run, tmp_path):
    name = '=HYPERLINK("x") <b>&\x01'
    findings, _, _ = survey(tmp_path / "s", plain_run, write_tile(tmp_path / "a.jpg", "damage", 2), f"--line={name}")
    assert findings[0]["line"] == "'" + name
    run("edge-report", tmp_path / "s", "--geojson", tmp_path / "a.geojson", "--kml", tmp_path / "a.kml")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [11.0, float(findings[0]["latitude"])]}
    assert features[len(findings) - 1]["geometry"] is None and features[0]["properties"]["line"] == name
    kml, space = ElementTree.parse(str(tmp_path / "a.kml")), {"k": "http://www.opengis.net/kml/2.2"}
    assert kml.find(".//k:Point/k:coordinates", space).text.startswith("11.00000000,48.0000")
    assert kml.find(".//k:Data[@name='line']/k:value", space).text.startswith(name[:-1])


def test_an_existing_survey_or_folder_is_never_touched(plain_run, tmp_path):
    run("edge-infer", plain_run, "--out", tmp_path / "s")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "already complete" in run("edge-infer", plain_run, "--out", tmp_path / "s", code=1).stderr
    assert "other inputs" in run("edge-infer", "--demo", "--out", tmp_path / "s", code=1).stderr
    assert "not a survey" in run("edge-infer", plain_run, "--out", tmp_path, code=1).stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_without_out_it_says_that_nothing_is_saved(plain_run):
    done = run("edge-infer", plain_run, "--json")
    assert "Nothing is saved" in done.stderr
    assert along(json_lines(done)[10]) == pytest.approx(metres(1920 + 384), abs=0.02)


def test_a_camera_opens_a_new_survey_at_each_start(plain_run, tmp_path):
    run("edge-infer", "--camera", "97", "--surveys", tmp_path, code=1)
    for _ in range(2):
        process = start("edge-infer", "--camera", plain_run, "--surveys", tmp_path)
        assert process.stdout.readline().startswith("saved finding 1: ")
        newest = max(tmp_path.glob("000*Z"))
        assert report(newest)[2]["state"] == "still recording"
        assert "Another process" in run("edge-infer", plain_run, "--out", newest, code=1).stderr
        process.send_signal(signal.SIGTERM)
        assert "complete" in finish(process).stdout
    assert sorted(path.name[:4] for path in tmp_path.glob("*Z")) == ["0001", "0002"]
    assert report(newest)[0][0]["utc"].endswith("Z")


def test_pictures_of_uncertain_stretches_are_capped(tmp_path):
    create_survey(tmp_path / "s", {})
    opened, place, picture = Store(tmp_path / "s"), FramePosition(1, 0), Picture(np.zeros((8, 8), np.uint8))
    marks = [
        Mark(UNCERTAIN, place, place, place, reason="odd", extent=Extent(leg, 0, 1), picture=picture)
        for leg in range(250)
    ]
    opened.commit(Batch(marks))
    opened.close()
    assert len(list((tmp_path / "s" / "pictures").iterdir())) == MAX_UNCERTAIN_PICTURES == 200


def test_one_blurred_rail_does_not_break_the_motion_of_the_other(tmp_path):
    def smear_first(_, frame):
        frame[:, :512] = cv2.blur(frame[:, :512], (1, 150))
        return frame

    findings, stretches, _ = survey(
        tmp_path / "s", film(tmp_path / "a.avi", tops(RAIL, 192), (OTHER, RAIL), smear_first)
    )
    assert [row["rail"] for row in damage(findings)] == ["left"] * 3
    assert {(row["reason"], row["rail"]) for row in stretches if row["kind"] == "not inspected"} == {("blur", "right")}


def test_sides_hold_when_the_camera_turns_round(tmp_path):
    out = film(tmp_path / "out.avi", tops(RAIL, 256), (RAIL, "." * len(RAIL)))
    back = film(tmp_path / "back.avi", tops(RAIL, 256)[::-1], (RAIL, "." * len(RAIL)), lambda _, f: np.rot90(f, 2))
    findings, _, summary = survey(tmp_path / "s", out, back, "--start-chainage", "1+000")
    assert [row["rail"] for row in damage(findings)] == ["right"] * 6
    assert summary["view_m"] == pytest.approx(metres(768), rel=0.03)


def test_chainage_from_the_pictures_ends_where_their_count_breaks(tmp_path):
    frames = (view([RAIL], top) // (40 if 21 <= number < 26 else 1) for number, top in enumerate(tops(RAIL, 192)))
    options = "--start-chainage", "1+000", "--view-length", metres(768)
    first, _, last = damage(survey(tmp_path / "s", write_run(tmp_path / "a.avi", frames), *options)[0])
    assert float(first["chainage_m"]) == pytest.approx(1000 + DAMAGE_M[0] - HALF_A_VIEW_M, abs=HALF_A_VIEW_M)
    assert last["chainage"] == ""


def test_a_photo_of_two_rails_leaves_the_others_their_name(tmp_path):
    for name, rails in (("1.jpg", [RAIL]), ("2.jpg", [RAIL, OTHER]), ("3.jpg", [RAIL])):
        cv2.imwrite(str(tmp_path / name), view(rails, 960))
    findings, _, _ = survey(tmp_path / "s", *sorted(tmp_path.glob("*.jpg")), "--rail", "left")
    assert [row["rail"] for row in damage(findings)] == ["left", "rail 1", "rail 2", "left"]


def test_findings_that_turn_out_to_be_one_are_merged_but_not_removed(plain_run, tmp_path):
    run("edge-infer", plain_run, "--out", tmp_path / "s")
    before, opened = damage(report(tmp_path / "s")[0]), Store(tmp_path / "s")
    place = FramePosition(1, 5)
    between = Mark("finding", place, place, place, label="damage", rail=0, extent=Extent(1 << 32, 3, 10))
    assert opened.commit(Batch([between])) == []
    opened.close()
    after = damage(report(tmp_path / "s")[0])
    assert [(row["id"], row["merged_ids"]) for row in after] == [
        (before[0]["id"], before[1]["id"]),
        (before[2]["id"], ""),
    ]


def test_an_empty_threshold_keeps_the_presets(tmp_path):
    (tmp_path / "a.csv").write_text("class,severity,code\nDamage,low,227.0\n")
    assert rules_for([TrackClass("damage", "defect")], str(tmp_path / "a.csv")) == {"damage": ("low", "227", 0.4, ())}
