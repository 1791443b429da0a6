"""Several bundles and several cameras in one survey."""

import json
import random
import signal
import threading

import numpy as np
import pytest

import railedge
from edge.commands import infer
from edge.core.fastenings import OF_FASTENINGS
from edge.core.fix import Fix, Geotag
from edge.core.frame import Frame
from edge.core.tiling import Tiling
from edge.core.view import Rail, View
from edge.survey.alignment import aligned
from edge.survey.mark import FramePosition
from edge.survey.route import Route
from edge.survey.tally import INSPECTED, Claim, count_claims
from edge.vision.retiling import retiled
from engines.patch import Patch
from engines.picture import Picture
from tests.edge.test_camera import camera, read_until  # noqa: F401
from tests.edge.test_stored import unpacked
from tests.edge.track import HEIGHT, METRES_PER_DEGREE, damage, metres, report, survey, tops, view, write_run
from tests.helpers import fetch, finish, json_lines, run, start, wait_until

LEFT, RIGHT, STEP = "...D............", "...........D....", 200
ROWS = tops(LEFT, STEP)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")

    def film(name, marks, rows=ROWS):
        return write_run(folder / f"{name}.avi", (view([marks], top) for top in rows), rows)

    return {"left": film("left", LEFT), "right": film("right", RIGHT), "late": film("late", RIGHT, ROWS[12:])}


def stored_bundles(folder):
    """A bundle of rail tiles, and the same one taken for a bundle of whole pictures."""
    rail, whole = (unpacked(2, folder / name) / "bundle" for name in ("rail", "whole"))
    manifest = json.loads((whole / "manifest.json").read_text())
    manifest["name"], manifest["tiling"]["mode"] = "pictures", "whole"
    (whole / "manifest.json").write_text(json.dumps(manifest))
    return {"rail": rail, "whole": whole}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    return stored_bundles(tmp_path_factory.mktemp("stored"))


def both(films, second="right"):
    return "--recordings", films["left"], "--rail", "left", "--recordings", films[second], "--rail", "right"


def test_each_cameras_findings_have_its_name_rail_and_offset(films, tmp_path):
    options = ("--camera-offset", 0, "--camera-offset", 1.5, "--start-chainage", "1+000")
    findings, stretches, summary = survey(tmp_path / "s", *both(films), *options)
    left, right = sorted(damage(findings), key=lambda row: row["camera"])
    assert [(row["camera"], row["rail"]) for row in (left, right)] == [("left", "left"), ("right", "right")]
    apart_m = metres(384 * (RIGHT.index("D") - LEFT.index("D"))) + 1.5
    assert float(right["chainage_m"]) - float(left["chainage_m"]) == pytest.approx(apart_m, abs=1)
    assert (float(right["latitude"]) - float(left["latitude"])) * METRES_PER_DEGREE == pytest.approx(apart_m, abs=1)
    coverage, length_m = summary["coverage"], metres(ROWS[-1])
    assert coverage["track_m"] == pytest.approx(length_m + 1.5, abs=0.3)
    assert coverage["not_inspected_m"] == pytest.approx(2 * 1.5, abs=0.4)  # each end was passed by one camera only
    assert summary["frames"] == 2 * len(ROWS) and summary["state"] == "complete" and not summary["warnings"]
    ends = [row for row in stretches if row["reason"] == "not filmed by this camera"]
    assert {row["camera"] for row in ends} == {"left", "right"}
    for row in ends:
        assert float(row["end_chainage_m"]) - float(row["chainage_m"]) == pytest.approx(float(row["length_m"]), abs=0.1)


def test_track_that_one_set_lacks_is_a_gap_for_its_rail_alone(films, tmp_path):
    _, stretches, summary = survey(tmp_path / "s", *both(films, "late"))
    left, right = summary["coverage"]["rails"]
    (gap,) = (row for row in stretches if row["kind"] == "not inspected" and float(row["length_m"]) > 0.1)
    assert (gap["camera"], gap["rail"]) == ("late", "right") and left["not_inspected_m"] < 0.1
    for length in (float(gap["length_m"]), right["not_inspected_m"], summary["coverage"]["not_inspected_m"]):
        assert length == pytest.approx(metres(ROWS[12]), abs=0.1)
    run("edge-report", tmp_path / "s", "--html", tmp_path / "report.html", "--compare", tmp_path / "s")
    assert "camera late" in (tmp_path / "report.html").read_text("utf-8")


def test_sets_and_tasks_resume_to_what_one_pass_gives(films, bundles, tmp_path):
    sets = [railedge.Recordings(films["left"], "a", "left"), railedge.Recordings([films["right"]], "b", "right")]

    def inspect(name, **options):
        return railedge.survey(sets, out=tmp_path / name, model=["starter", bundles["rail"]], **options)

    def found(made):
        return sorted((each.camera, each.task, each.label, each.best_frame) for each in made.findings)

    whole = inspect("whole")
    assert inspect("parts", frames=9).state == "cut short"
    with pytest.raises(railedge.RailedgeError, match="other tasks"):
        railedge.survey(sets, out=tmp_path / "parts")
    parts = inspect("parts")
    assert found(parts) == found(whole) and parts.state == "complete"
    assert [each[:2] for each in found(whole) if each[2] == "damage"] == [
        (name, task) for name in "ab" for task in ("rail", "rail-2")
    ]
    for one, other in zip(parts.tasks, whole.tasks):
        assert one.coverage.inspected_m == pytest.approx(other.coverage.inspected_m, abs=0.05)
        assert one.coverage.inspected_m > 0.7 * metres(ROWS[-1])


def test_a_bundle_of_whole_pictures_follows_the_rails_bundle_and_has_its_own_coverage(films, bundles, tmp_path):
    models = ("--model", bundles["whole"], "--model", "starter")
    line = json_lines(run("edge-infer", films["left"], *models, "--json", "--out", tmp_path / "s"))[0]
    assert [(tile["width"], tile["height"]) for tile in line["whole"]] == [(1024, 768)] and len(line["tiles"]) > 1
    findings, stretches, summary = report(tmp_path / "s")
    rail, whole = summary["tasks"]
    assert (rail["task"], whole["task"], whole["model"].split()[0]) == ("rail", "whole", "pictures")
    assert rail["coverage"] == summary["coverage"] and [row["task"] for row in damage(findings)] == ["rail"]
    # It was trained on no such picture, so what it did not inspect must not hide behind the rail's coverage.
    assert whole["coverage"]["inspected_m"] < 1 < rail["coverage"]["inspected_m"]
    missed_m = sum(float(row["length_m"]) for row in stretches if row["task"] == "whole")
    assert missed_m + whole["coverage"]["inspected_m"] == pytest.approx(summary["length_m"], abs=0.05)


def test_a_bundle_for_fastenings_runs_beside_the_starter_and_the_doctor_builds_both(tmp_path):
    bundle = stored_bundles(tmp_path)["whole"]
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / "manifest.json").write_text(json.dumps({**manifest, "tiling": OF_FASTENINGS._asdict()}))
    checks = json.loads(run("edge-doctor", "--build-engine", "--model", bundle, "--json").stdout)["checks"]
    assert [check["detail"].split(":")[0] for check in checks] == ["starter", "pictures"]
    assert "Task fasteners: pictures" in run("edge-infer", "--demo", "--frames", 1, "--model", bundle).stderr


def test_a_further_bundle_reports_what_it_sees_where_no_rail_is_judged(video, bundles, tmp_path):
    made = railedge.survey(video, out=tmp_path / "s", model=["starter", bundles["whole"]], rois=[(0, 0, 8, 8)])
    found = [(each.task, each.best_frame) for each in made.findings if each.label == "damage"]
    assert found == [("whole", 5), ("whole", 15), ("whole", 25)] and all(each.picture for each in made.findings)


@pytest.mark.parametrize("rail_share", [0.3, 0.5, 1.0])
def test_a_further_bundle_gets_tiles_of_its_own_scale_all_along_the_rail(rail_share):
    size, line = (1280, 720), ((600.0, 0.0), (600.0, 720.0))
    tiles = tuple(Patch.centred((600, 80 + 80 * n), (0, 1), 160, 160) for n in range(8))
    first = View((Rail(0, tiles, tuple(n / 2 for n in range(8)), line, 80.0),), along_rail=True, tiles_long=4.5)
    own = retiled(first._replace(tiler_state=object()), Tiling("rail", 96, rail_share), 32, size)
    (rail,), side = own.rails, 80 / rail_share
    assert own.tiles_long * side == pytest.approx(720) and max(np.diff(rail.starts)) <= 0.501
    for start_, tile in zip(rail.starts, rail.tiles):
        assert (*tile.centre, tile.breadth, tile.length) == pytest.approx((600, (start_ + 0.5) * side, side, side))
    assert (rail.starts[0], rail.starts[-1] + 1) == pytest.approx((0, own.tiles_long))


def test_a_lost_camera_is_a_gap_for_its_rail_while_the_other_goes_on(camera, films, tmp_path):  # noqa: F811
    camera.state = "unplugged"
    settings = f"camera = {films['left']}\nrail = left\ncamera-name = near\ncamera = {camera.url}\nrail = right\n"
    (tmp_path / "settings").write_text(f"{settings}camera-name = far\nsurveys = {tmp_path / 'all'}\nlisten = 0\n")
    process = start("edge-infer", "--settings", tmp_path / "settings", "--json")
    url = next(line for line in process.stderr if "http://" in line).split()[-1]
    lost = read_until(process, lambda line: "error" in line)
    read_until(process, lambda line: line["time_s"] > lost["time_s"] + 0.5)
    state, metrics = json.loads(fetch(url + "state")[1]), fetch(url + "metrics")[1].decode()
    camera.state = "well"
    back = read_until(process, lambda line: line["camera"] == "far")
    process.send_signal(signal.SIGINT)
    done = finish(process, code=1)
    assert (lost["camera"], lost["reason"]) == ("far", "camera lost") and back["time_s"] > lost["time_s"] + 0.5
    assert state["answer"]["headline"] == "Camera far: not inspecting: camera lost"
    assert state["cameras"]["near"]["picture"] and 'railedge_camera_fps{camera="far"} 0.0' in metrics
    (folder,) = (tmp_path / "all").iterdir()
    made = railedge.open_survey(folder)
    assert {(each.camera, each.rail) for each in made.stretches if each.reason == "camera lost"} == {("far", "right")}
    assert "hunter2" not in done.stderr + json.dumps(made.meta)


@pytest.mark.parametrize("has_positions", [True, False])
@pytest.mark.parametrize("lost, back", [(0, 12), (8, 18), (15, 99)])
def test_the_other_camera_measures_what_a_lost_one_missed(lost, back, has_positions, tmp_path, monkeypatch):
    """The cameras and the receiver are scripted, so that a busy machine drops nothing."""

    def frames(stream, *_):
        for number, top in enumerate(ROWS):
            if stream.name == "left" or not lost <= number < back:
                yield Frame(stream.name, number, Picture(view(["." * len(LEFT)], top)), 0.0, time_s=number / 4)
            elif number == lost:
                yield Frame.unseen(stream.name, "it is unplugged", "camera lost", number, number / 4)

    def locate(_, frame):
        fix = Fix(None, 48 + metres(ROWS[frame.number]) / METRES_PER_DEGREE, 11.0)
        return Geotag(fix if has_positions else None, 2e9 + frame.time_s)

    monkeypatch.setattr("edge.runtime.stream.Stream._open", frames)
    monkeypatch.setattr("edge.input.position.locator.Locator.locate", locate)
    cameras = [railedge.Camera("scripted", name, name) for name in ("left", "right")]
    made = railedge.survey(camera=cameras, out=tmp_path / "s", view_length=metres(HEIGHT))
    left, right = made.coverage.rails
    unseen_m = metres(ROWS[min(back, len(ROWS) - 1)] - ROWS[max(lost - 1, 0)])
    assert left.not_inspected_m < 0.05 and made.coverage.track_m == pytest.approx(metres(ROWS[-1]), abs=0.3)
    assert unseen_m - metres(HEIGHT) - 0.1 <= right.not_inspected_m <= unseen_m + 0.1  # its last view reaches ahead
    gaps = [each for each in made.stretches if each.kind == "not inspected" and each.length_m != 0]
    assert {(each.rail, each.reason) for each in gaps} == {("right", "camera lost")}


def test_a_survey_of_two_cameras_goes_on_after_a_kill(films, tmp_path):
    words = ("edge-infer", "--camera", films["left"], "--camera", films["right"], "--out", tmp_path / "s")
    process = start(*words)

    def saved():
        found = railedge.open_survey(tmp_path / "s").findings if (tmp_path / "s/survey.db").exists() else []
        return {(each.camera, each.uid) for each in found}

    try:
        wait_until(lambda: {name for name, _ in saved()} == {"left", "right"}, 90)
    finally:
        process.kill()
        process.communicate()
    before, frames = saved(), railedge.open_survey(tmp_path / "s").summary()["frames"]
    assert "Resuming" in run(*words, "--frames", 5, "--save-video", tmp_path / "view.avi").stderr
    made = railedge.open_survey(tmp_path / "s")
    assert made.state == "complete" and saved() >= before and made.summary()["frames"] == frames + 10
    assert {each.camera for each in made.stretches if each.reason == "between recordings"} == {"left", "right"}
    assert "no rail" not in {each.reason for each in made.stretches}  # it was in view at the kill, and not yet judged
    assert "never overwritten" in run(*words, code=1).stderr


def test_cameras_of_which_none_opens_leave_no_survey(camera, tmp_path):  # noqa: F811
    camera.state = "unplugged"
    with pytest.raises(railedge.RailedgeError, match=r"open camera camera-1.*open camera camera-2"):
        railedge.survey(camera=[camera.url, camera.url], out=tmp_path / "s", stop=threading.Event())
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    "line, cause",
    [
        ("--recordings a --recordings b --rail left --out s", "--rail is given once for 2 cameras"),
        ("--demo --rail left --rail right --out s", "--rail is given more than once"),
        ("--recordings a --recordings b --camera-name x --camera-name x", "name x is given more than once"),
        ("--recordings a --camera-name =1+1", "a camera's name is"),
        ("--recordings a --recordings b --roi c:0,0,9,9", "the cameras are a, b"),
        ("--recordings a --camera-offset 101 --out s", "within 100 metres"),
        ("c --recordings a", "--recordings goes with neither"),
        ("--camera --camera 97", "needs its number"),
        ("--camera 97 --camera /dev/video97", "camera 97 is given more than once"),
        ("--demo --model starter --model starter", "twice"),
    ],
)
def test_cameras_and_bundles_that_do_not_go_together(line, cause, capsys, monkeypatch):
    monkeypatch.setattr("edge.commands.shell._set_up_output", lambda: None)
    monkeypatch.setattr(infer, "stop_on_signals", threading.Event)
    with pytest.raises(SystemExit) as ending:
        infer.main(line.split())
    assert ending.value.code == 2 and cause in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(20))
def test_track_that_a_camera_could_not_count_is_never_inspected(seed):
    """With no positions, only the other camera knows how far they went while this one was lost."""
    chance = random.Random(seed)
    lost, back = sorted(chance.sample(range(5, 55), 2))
    speed, scale = chance.uniform(2, 20), chance.uniform(0.8, 1.2)

    def route(source, seconds, tile_m):
        frames = [FramePosition(source, s, s, leg=1 + (source == 2 and s > lost), odometer=speed * s) for s in seconds]
        return Route(frames, tile_m, 0.2)

    own, leading = route(2, [*range(lost + 1), *range(back + 1, 61)], scale), route(1, range(61), 1.0)
    everything = Claim([(own.metres.min(), own.metres.max())], ["left"], INSPECTED)
    moved = aligned(own, leading, 0.0).moved(count_claims(own.metres, "b", ["left"], [everything], 0)[0])
    missed_m = speed * (back + 1 - lost)
    assert moved.totals(True, "").not_inspected_m == pytest.approx(missed_m, abs=0.3)
    assert np.ptp(moved.edges) == pytest.approx(60 * speed)
