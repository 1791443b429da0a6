"""Inspected means seen: rendered runs with faults at known places."""

import csv
import json
import random
import re
import threading
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

import railedge
from edge.commands import report as edge_report
from edge.output.fleet.outbox import Outbox
from edge.survey.mark import FramePosition
from edge.survey.route import Route
from tests.edge.track import FPS, HEIGHT, METRES_PER_DEGREE, WIDTH, metres, outdoors, tops, view, write_run
from tests.helpers import ffmpeg, seeds

RAIL, SHORT_RAIL, STEP = "." * 72, "." * 18, 256
VIEW_M = metres(HEIGHT)
FAULTS = ("hide", "freeze", "skip", "darken", "cut")
LENGTHS = ("inspected_m", "uncertain_m", "not_inspected_m")


def covered(frame):
    return np.random.RandomState(0).randint(60, 140, frame.shape).astype(np.uint8)


def film(folder, faults, with_positions=True, marks=RAIL):
    """`faults` maps a frame's number to what goes wrong with it. Returns the files, in order."""
    parts, picture = [[]], None
    for number, top in enumerate(tops(marks, STEP)):
        fault = faults.get(number)
        picture = picture if fault == "freeze" else view([marks], top)
        if fault == "cut" and parts[-1]:
            parts.append([])
        if fault not in ("cut", "skip"):
            parts[-1].append(
                (top, covered(picture) if fault == "hide" else picture // (99 if fault == "darken" else 1))
            )
    return [
        write_run(folder / f"{index}.avi", [each for _, each in part], with_positions and [top for top, _ in part])
        for index, part in enumerate(parts)
    ]


def gpx(latitudes):
    """A fix each second from 09:00 UTC."""
    point = '<trkpt lat="{1:.8f}" lon="11"><time>2027-05-04T09:00:0{0}Z</time></trkpt>'
    points = "".join(point.format(*each) for each in enumerate(latitudes))
    return f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>'


def all_outputs(folder, capsys):
    """The three lengths as each output gives them."""
    files = {kind: folder.with_suffix(f".{kind}") for kind in ("coverage", "geojson", "kml", "html")}
    assert edge_report.main([str(folder), "--json", *(f"--{kind}={path}" for kind, path in files.items())]) == 0
    summary = json.loads(capsys.readouterr().out)
    edge_report.main([str(folder)])
    terminal = re.search(
        r"(\S+) m inspected, (\S+) m uncertain, (?:(\S+) m|an unknown length) not", capsys.readouterr().out
    )
    cards = re.findall(
        r'class="card (?:seen|unseen|unsure)"><b>(?:([\d.]+) m|unknown)', files["html"].read_text("utf-8")
    )
    document = ElementTree.parse(str(files["kml"])).find("./*/{http://www.opengis.net/kml/2.2}ExtendedData")
    kml = {data.get("name"): data[0].text for data in document}
    messages = dict(Outbox(folder, "broker").next_delivery(is_growing=False).messages)
    (mqtt,) = (content for topic, content in messages.items() if topic.startswith("coverage/"))
    geojson = json.loads(files["geojson"].read_text())
    lists = {
        "CSV": list(csv.DictReader(files["coverage"].read_text().splitlines())),
        "GeoJSON's features": [each["properties"] for each in geojson["features"]],
        "MQTT's stretches": [content for topic, content in messages.items() if topic.startswith("stretches/")],
    }
    outputs = {
        "terminal": terminal.groups(),
        "HTML": (cards[0], cards[2], cards[1]),
        **{
            name: [totals.get(key) for key in LENGTHS]
            for name, totals in (
                ("JSON", summary["coverage"]),
                ("GeoJSON", geojson["coverage"]),
                ("KML", kml),
                ("MQTT", mqtt),
            )
        },
    }
    for name, rows in lists.items():
        sums = [[row["length_m"] for row in rows if row["kind"] == kind] for kind in ("uncertain", "not inspected")]
        totals = [None if {None, ""} & set(each) else sum(map(float, each)) for each in sums]
        outputs[name] = [summary["coverage"]["inspected_m"], *totals]
    return {name: [None if each in (None, "") else float(each) for each in values] for name, values in outputs.items()}


@pytest.fixture
def agreed(capsys, monkeypatch):
    """Checks that all outputs of a survey give its coverage."""
    monkeypatch.setattr("edge.commands.shell._set_up_output", lambda: None)

    def check(survey):
        expected = [each if each is None else pytest.approx(each, abs=0.06) for each in survey.coverage[:3]]
        for name, lengths in all_outputs(survey.folder, capsys).items():
            assert lengths == expected, name

    return check


@pytest.mark.parametrize("seed", seeds(10))
def test_no_hidden_stretch_is_inspected_and_nearly_all_the_rest_is(tmp_path, agreed, seed):
    chance, with_positions, rows = random.Random(seed), seed % 2 == 0, tops(RAIL, STEP)
    faults, hidden = {}, []  # hidden stretches are in metres from the camera's first place
    for kind, earliest in zip((FAULTS[seed // 2], chance.choice(FAULTS))[:: chance.choice((1, -1))], (5, 55)):
        first = earliest + chance.randrange(35)
        last = first + chance.randrange(3, 10)
        faults.update(dict.fromkeys(range(first, last + 1), kind))
        hidden.append((metres(rows[first - 1]) + VIEW_M / 2, metres(rows[last + 1]) - VIEW_M / 2))
    inputs = film(tmp_path, faults, with_positions)
    survey = railedge.survey(inputs, out=tmp_path / "s", view_length=None if with_positions else VIEW_M)

    track_m, coverage = metres(rows[-1]), survey.coverage
    rest_m = track_m - sum(end - start for start, end in hidden)
    assert 0.9 * rest_m <= coverage.inspected_m <= rest_m + 0.1
    assert len([each for each in survey.stretches if each.kind == "not inspected"]) == 2
    if with_positions:
        assert sum(coverage[:3]) == pytest.approx(track_m, abs=0.05)
        (inspected,) = survey.account.inspected.values()
        assert all(min(end, b) - max(start, a) < 0.05 for start, end in hidden for a, b in inspected)
    else:
        assert coverage.not_inspected_m is None and survey.frames_without_position == survey.summary()["frames"]
    agreed(survey)


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("freeze", "frozen picture"),
        ("skip", "too fast"),
        ("darken", "dark"),
        ("hide", "no rail"),
        ("cut", "between recordings"),
    ],
)
def test_a_gap_names_its_cause(tmp_path, fault, reason):
    survey = railedge.survey(film(tmp_path, dict.fromkeys(range(14, 19), fault), marks=SHORT_RAIL), out=tmp_path / "s")
    (gap,) = (each for each in survey.stretches if each.kind == "not inspected")
    assert (gap.reason, gap.first_frame) == (reason, 13)
    assert gap.length_m == pytest.approx(metres(6 * STEP) - VIEW_M, abs=0.1)
    assert (gap.end_latitude - gap.latitude) * METRES_PER_DEGREE == pytest.approx(metres(6 * STEP), abs=0.05)


@pytest.mark.parametrize("fault", ["freeze", "darken"])
def test_without_positions_the_rail_beside_a_long_gap_counts_and_the_gap_has_no_length(tmp_path, fault):
    inputs = film(tmp_path, dict.fromkeys(range(14, 19), fault), with_positions=False, marks=SHORT_RAIL)
    survey = railedge.survey(inputs, out=tmp_path / "s", view_length=VIEW_M)
    seen_m = metres(tops(SHORT_RAIL, STEP)[-1] - 6 * STEP) + VIEW_M
    assert survey.coverage[:3] == (pytest.approx(seen_m, abs=0.15), 0, None)
    assert [(each.first_frame, each.last_frame, each.length_m) for each in survey.stretches] == [(13, 19, None)]


def test_one_frozen_picture_inspects_nothing(tmp_path, agreed):
    video = write_run(tmp_path / "a.avi", [view([SHORT_RAIL], 0)] * 60, range(0, 60 * 500, 500))
    survey = railedge.survey(video, out=tmp_path / "s")
    assert survey.coverage[:3] == (0, 0, pytest.approx(59, abs=0.05))
    assert [each.reason for each in survey.stretches] == ["frozen picture"]
    agreed(survey)


@pytest.mark.parametrize("buffers", [2, 4])
def test_a_camera_that_repeats_its_last_few_pictures_inspects_nothing_meanwhile(tmp_path, agreed, buffers):
    rows = tops(SHORT_RAIL, STEP)
    shown = rows[:8] + rows[8 - buffers : 8] * (12 // buffers) + rows[20:]
    survey = railedge.survey(
        write_run(tmp_path / "a.avi", (view([SHORT_RAIL], t) for t in shown), rows), tmp_path / "s"
    )
    assert survey.coverage.not_inspected_m == pytest.approx(metres(rows[20] - rows[7]) - VIEW_M, abs=0.1)
    agreed(survey)


def test_pictures_that_creep_do_not_vouch_for_positions_that_run():
    """The positions move 4 m a second and the pictures 10 cm, so no one step is past the receiver's slack."""
    frames = [
        FramePosition(1, 30 * s, s, latitude=48 + 4 * s / METRES_PER_DEGREE, longitude=11, leg=1, odometer=s)
        for s in range(26)
    ]
    assert [passage.last for passage in Route(frames, tile_m=0.1, tiles_in_view=2).passages] == [1]
    assert len(Route(frames, tile_m=3.5, tiles_in_view=2).passages) == 25


def test_frames_that_are_skipped_behind_smooth_positions_are_still_a_gap(tmp_path):
    rows = tops(SHORT_RAIL, STEP)
    kept = rows[:12] + rows[16:]
    survey = railedge.survey(
        write_run(tmp_path / "a.avi", [view([SHORT_RAIL], top) for top in kept], rows), tmp_path / "s"
    )
    assert [(each.first_frame, each.last_frame) for each in survey.stretches] == [(11, 12)]
    assert survey.coverage.not_inspected_m > 0.1


def test_a_receiver_that_is_stuck_measures_nothing(tmp_path):
    (video,) = film(tmp_path, dict.fromkeys(range(14, 19), "darken"), marks=SHORT_RAIL)
    subtitles = video.with_suffix(".SRT")
    subtitles.write_text(re.sub(r"latitude: [\d.]+", "latitude: 48.1", subtitles.read_text()))
    coverage = railedge.survey(video, out=tmp_path / "s", view_length=VIEW_M).coverage
    assert (coverage.measured_by, coverage.not_inspected_m) == ("pictures", None) and coverage.inspected_m > 10


def test_a_receiver_that_wanders_at_the_stops_makes_no_gap(tmp_path):
    forth = tops(SHORT_RAIL, STEP)
    rows = [forth[0]] * 70 + forth[:12] + [forth[12]] * 70 + forth[12:] + [forth[-1]] * 70
    drift = 250 * np.sin(np.arange(len(rows)) / 45)  # half a metre
    video = write_run(tmp_path / "a.avi", (view([SHORT_RAIL], top) for top in rows), list(rows + drift))
    coverage = railedge.survey(video, out=tmp_path / "s").coverage
    assert coverage.not_inspected_m == 0 and coverage.inspected_m == pytest.approx(metres(forth[-1]), abs=1)


def test_a_camera_that_shakes_at_a_stop_keeps_its_scale(tmp_path):
    forth = tops(SHORT_RAIL, STEP)
    rows, shake = forth[:12] + [forth[12]] * 100 + forth[12:], [0] * 12 + [30, -30] * 50 + [0] * len(forth)
    video = write_run(tmp_path / "a.avi", (view([SHORT_RAIL], top + by) for top, by in zip(rows, shake)), rows)
    survey = railedge.survey(video, out=tmp_path / "s")
    assert survey.summary()["view_m"] == pytest.approx(VIEW_M, rel=0.03) and survey.coverage.not_inspected_m == 0


def test_a_rail_that_is_hidden_at_the_start_is_a_gap_on_that_rail(tmp_path, agreed):
    rows = tops(RAIL, STEP)[:50]
    frames = [view([RAIL] * 2, top) for top in rows]
    for frame in frames[:30]:
        frame[:, frame.shape[1] // 2 :] = 2
    survey = railedge.survey(write_run(tmp_path / "a.avi", frames, rows), out=tmp_path / "s")
    (gap,) = (each for each in survey.stretches if each.kind == "not inspected")
    assert (gap.reason, gap.rail, gap.first_frame) == ("no rail", "left", 0)
    assert 30 <= gap.last_frame <= 36  # the finder takes a few frames to believe a new rail
    missed = {rail.rail: rail.not_inspected_m for rail in survey.coverage.rails}
    assert missed == {"left": pytest.approx(metres(rows[gap.last_frame]) - VIEW_M / 2, abs=0.2), "right": 0}
    agreed(survey)


def test_a_rail_that_drifts_half_out_of_the_picture_is_not_inspected_there(tmp_path):
    rows = tops(SHORT_RAIL, STEP)
    frames = [view([SHORT_RAIL] * 2, top) for top in rows]
    for number, frame in enumerate(frames):
        shift = min(25 * max(0, number - 5), 200)
        frame[:, 512:] = np.pad(frame[:, 512:], ((0, 0), (shift, 0)), "edge")[:, :512]
    survey = railedge.survey(write_run(tmp_path / "a.avi", frames, rows), out=tmp_path / "s")
    inspected = {rail.rail: rail.inspected_m for rail in survey.coverage.rails}
    assert inspected["right"] == pytest.approx(metres(rows[-1]), abs=0.05) and inspected["left"] < metres(rows[13])
    assert ("rail at the edge", "left") in [(each.reason, each.rail) for each in survey.stretches]


def test_a_third_rail_is_judged_and_accounted_for(tmp_path):
    track = outdoors([SHORT_RAIL, SHORT_RAIL, "....D" + "." * 13], columns=[220, 640, 1060])
    rows = list(range(0, 1400, 100))
    survey = railedge.survey(
        write_run(tmp_path / "a.avi", (track.frame(top)[:, :, 1] for top in rows)), out=tmp_path / "s"
    )
    assert [rail.rail for rail in survey.coverage.rails] == ["rail 1", "rail 2", "rail 3"]
    assert "rail 3" in [finding.rail for finding in survey.findings if finding.label == "damage"]


@pytest.mark.parametrize("light", [0.03, 0.1])
def test_rail_in_a_hard_shadow_is_not_inspected(tmp_path, light):
    rows, shadow = tops(SHORT_RAIL, STEP), range(3000, 3230)  # it is shorter than a tile

    def shaded(top):
        is_shaded = np.isin(top + np.arange(HEIGHT), shadow)[:, None]
        return (view([SHORT_RAIL], top) * np.where(is_shaded, light, 1)).astype(np.uint8)

    survey = railedge.survey(write_run(tmp_path / "a.avi", map(shaded, rows), rows), out=tmp_path / "s")
    start, end = (metres(row) - VIEW_M / 2 for row in (shadow[0], shadow[-1]))
    (inspected,) = survey.account.inspected.values()
    assert all(min(end, b) - max(start, a) < 0.1 for a, b in inspected)
    assert survey.coverage.inspected_m > survey.coverage.track_m - 1.2


@pytest.mark.parametrize("change", ["zoom", "tilt"])
def test_a_camera_that_zooms_or_tilts_is_never_too_fast(tmp_path, change):
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), *((0, 0.55) if change == "zoom" else (30, 1)))
    rows = tops(SHORT_RAIL, STEP // 2)[:24]
    frames = [view([SHORT_RAIL], top) for top in rows]
    frames[12:] = [cv2.warpAffine(each, turn, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE) for each in frames[12:]]
    survey = railedge.survey(write_run(tmp_path / "a.avi", frames, rows), out=tmp_path / "s")
    reasons = [each.reason for each in survey.stretches if each.kind == "not inspected"]
    assert reasons[:1] == ["view changed"] and "too fast" not in reasons


def test_a_videos_black_is_dark(tmp_path):
    """In H.264, black is 16."""
    ffmpeg("-f", "lavfi", "-i", "color=black:s=640x360:d=0.2", "-pix_fmt", "yuv420p", tmp_path / "a.mp4")
    assert [each.reason for each in railedge.survey(tmp_path / "a.mp4", out=tmp_path / "s").stretches] == ["dark"]


def test_a_jump_in_chainage_is_no_track(tmp_path, agreed):
    posts = "48.0,11,12+000", "48.00004,11,12+004.4", "48.00004,11,13+000", "48.009,11,13+996"
    (tmp_path / "line.csv").write_text("\n".join(["latitude,longitude,chainage", *posts]))
    survey = railedge.survey(film(tmp_path, {}, marks=SHORT_RAIL), tmp_path / "s", centreline=tmp_path / "line.csv")
    assert survey.coverage[:3] == (pytest.approx(metres(tops(SHORT_RAIL, STEP)[-1]), abs=0.05), 0, 0)
    agreed(survey)


def test_the_subtitles_tell_how_much_of_a_cut_video_is_lost(tmp_path, agreed):
    (video,) = film(tmp_path, {}, marks=SHORT_RAIL)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    survey = railedge.survey(video, out=tmp_path / "s")
    track_m = metres(tops(SHORT_RAIL, STEP)[-1])
    assert survey.state == "partly unread" and [each.reason for each in survey.stretches] == ["video cut short"]
    assert survey.coverage.track_m == pytest.approx(track_m, abs=0.05)
    assert survey.coverage.not_inspected_m == pytest.approx(track_m / 2, abs=1)
    agreed(survey)


@pytest.mark.parametrize("readable", [0, 1])
def test_the_subtitles_tell_how_much_is_lost_with_an_mp4s_index(tmp_path, agreed, readable):
    """A camera writes the index last, so nothing of such a video can be read."""
    *kept, lost = film(tmp_path, {12: "cut"} if readable else {}, marks=SHORT_RAIL)
    video, rows = lost.with_suffix(".mp4"), tops(SHORT_RAIL, STEP)
    ffmpeg("-i", lost, "-pix_fmt", "yuv420p", video)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    survey = railedge.survey([*kept, video], out=tmp_path / "s")
    gap = survey.stretches[-1]
    assert (survey.state, gap.reason) == ("partly unread", "unreadable") and gap.end_latitude > gap.latitude
    assert survey.coverage.track_m == pytest.approx(metres(rows[-1]), abs=0.05)
    assert survey.coverage.inspected_m == pytest.approx(readable * (metres(rows[11]) + VIEW_M / 2), abs=0.1)
    agreed(survey)


def test_a_log_tells_how_much_of_a_cut_mp4_is_lost(tmp_path):
    (whole,) = film(tmp_path, {}, with_positions=False, marks=SHORT_RAIL)
    video, speed = tmp_path / "a.mp4", metres(STEP) * FPS
    ffmpeg("-i", whole, "-g", 1, "-pix_fmt", "yuv420p", "-movflags", "+faststart", video)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    (tmp_path / "log.gpx").write_text(gpx([48 + second * speed / METRES_PER_DEGREE for second in range(5)]))
    coverage = railedge.survey(video, tmp_path / "s", positions=tmp_path / "log.gpx", start_time="log").coverage
    assert coverage.track_m == pytest.approx(metres(STEP) * len(tops(SHORT_RAIL, STEP)), abs=0.05)
    assert coverage.not_inspected_m == pytest.approx(coverage.track_m / 2, abs=1.5)


def test_positions_that_end_early_are_counted_and_the_pictures_measure_the_rest(tmp_path):
    (video,) = film(tmp_path, {})
    cues, rows = video.with_suffix(".SRT").read_text().split("\n\n"), tops(RAIL, STEP)
    video.with_suffix(".SRT").write_text("\n\n".join(cues[:60] + [cue.partition("[")[0] for cue in cues[60:]]))
    summary = railedge.survey(video, out=tmp_path / "s").summary()
    assert summary["frames_without_position"] == pytest.approx(len(rows) - 60, abs=1)
    assert summary["coverage"]["measured_by"] == "positions and pictures"
    assert summary["coverage"]["inspected_m"] == pytest.approx(metres(rows[-1]), rel=0.03)


def test_a_centreline_or_a_log_that_never_meets_the_video_is_named(tmp_path):
    (video,) = film(tmp_path, {}, marks="....")
    (tmp_path / "line.csv").write_text("latitude,longitude\n11,48.0\n11,48.01\n")
    (warning,) = railedge.survey(video, tmp_path / "a", centreline=tmp_path / "line.csv").summary()["warnings"]
    assert "No frame lies on the centreline" in warning
    (tmp_path / "log.gpx").write_text(gpx([48.0, 48.1, 48.2]))
    summary = railedge.survey(
        video, tmp_path / "b", positions=tmp_path / "log.gpx", start_time="2027-05-04T08:00Z"
    ).summary()
    assert summary["frames_without_position"] == summary["frames"] and "log.gpx" in summary["warnings"][0]


@pytest.mark.parametrize("meets_at", [None, 10])
def test_a_centreline_that_the_video_meets_late_or_never_takes_nothing_from_the_coverage(tmp_path, meets_at):
    north = 48 + (10 + meets_at) / METRES_PER_DEGREE if meets_at else 49  # it reaches 10 m past its end
    (tmp_path / "line.csv").write_text(f"latitude,longitude\n{north + 0.01},11\n{north},11\n")
    survey = railedge.survey(film(tmp_path, {}, marks=SHORT_RAIL), tmp_path / "s", centreline=tmp_path / "line.csv")
    assert survey.coverage[:3] == (pytest.approx(metres(tops(SHORT_RAIL, STEP)[-1]), abs=0.05), 0, 0)


def test_a_live_camera_that_freezes_is_a_gap_from_its_last_fresh_picture(tmp_path):
    """A replayed video stands in for the camera. It is given up after three seconds of one picture."""
    rows = tops(SHORT_RAIL, STEP // 2)[:30]
    video = write_run(tmp_path / "a.avi", [view([SHORT_RAIL], top) for top in rows + rows[-1:] * 150])
    stop = threading.Event()

    class UntilLost(railedge.Sink):
        def add(self, result):
            if result.frame.error:
                stop.set()

    survey = railedge.survey(camera=str(video), out=tmp_path / "s", sinks=[UntilLost()], stop=stop)
    (gap,) = (each for each in survey.stretches if each.reason == "camera lost")
    assert gap.end_time_s - gap.time_s > 2 and survey.coverage.not_inspected_m is None


def test_frames_that_are_findings_leave_a_finding(tmp_path, tile_model_copy):
    """No class is healthy, and the likeliest has under 0.5, as with a model that is unsure which defect it sees."""
    manifest = json.loads((tile_model_copy / "manifest.json").read_text())
    manifest["classes"] = [{"name": f"wear {n}", "role": "defect"} for n in range(len(manifest["classes"]))]
    manifest["head"]["temperature"], manifest["thresholds"]["confidence"] = 10, 0.05
    (tile_model_copy / "manifest.json").write_text(json.dumps(manifest))
    verdicts = []

    class Verdicts(railedge.Sink):
        def add(self, result):
            verdicts.append(result.verdict)

    inputs = film(tmp_path, {}, marks="......")
    survey = railedge.survey(inputs, out=tmp_path / "s", model=tile_model_copy, sinks=[Verdicts()])
    assert all(each.outcome == "finding" and each.confidence < 0.5 for each in verdicts)
    assert [finding.label for finding in survey.findings] == [verdicts[0].label]
