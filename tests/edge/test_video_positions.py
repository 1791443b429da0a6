"""When a video started, and the positions that it carries itself."""

import contextlib
import json
import struct
import time

import pytest

from edge.input.files import file_items
from edge.input.position.embedded import own_positions
from edge.input.position.files import read_positions
from edge.input.position.gpmf import read_gpmf
from edge.input.position.locator import Locator
from edge.input.position.settings import PositionSettings
from edge.input.position.video_start import Recording
from edge.input.video.mp4 import Mp4
from engines.errors import RailedgeError
from tests.edge.test_positions import START, nmea_second
from tests.helpers import errors, ffmpeg, json_lines, mutations, run, shared

ANDROID = {"com.android.version": 14}


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START + seconds))


def clip(path, at=None, *options, fps=2, **tags):
    """Four seconds of video, whose header is stamped `at` seconds into the log."""
    tags.update({} if at is None else {"creation_time": stamp(at)})
    metadata = [part for name, value in tags.items() for part in ("-metadata", f"{name}={value}")]
    source = ["-f", "lavfi", "-i", f"testsrc=s=64x64:d=4:r={fps}"]
    ffmpeg(*source, *options, "-pix_fmt", "yuv420p", "-movflags", "use_metadata_tags", *metadata, path)
    return path


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """It runs north at 0.0001 degrees a second."""
    path = tmp_path_factory.mktemp("log") / "a.nmea"
    path.write_text("".join(nmea_second(START + second, 0.006 * second) for second in range(120)))
    return path


def placed(paths, log=None, index=0, **settings):
    """Gives each video's name, and how many seconds into the log one of its frames was placed."""
    paths, found = [str(path) for path in paths], {}
    locator = Locator(PositionSettings(log and str(log), **settings), paths)
    for frame in file_items(paths, grey=True):
        fix = locator.locate(frame).fix
        found.setdefault(frame.source.rpartition("/")[2], []).append(fix and round((fix.latitude - 48) * 1e4, 1))
    return [(name, seconds[index]) for name, seconds in found.items()]


@pytest.mark.parametrize(
    "at, fps, tags, first, last",
    [
        (30, 2, ANDROID, 26, 29.5),
        (30, 2, {**ANDROID, "com.android.capture.fps": 4}, 26, 29.5),
        (90, 2, {"com.apple.quicktime.creationdate": "2027-05-04T11:00:10+0200"}, 10, 13.5),
        (0, 10, {"com.android.capture.fps": 2.0}, 0, 19.5),
        (30, 10, {**ANDROID, "com.android.capture.fps": 2.0}, 10, 29.5),
        (30, 30, {**ANDROID, "com.android.capture.fps": 120}, 29, 30),
        (30, 2, {"com.apple.photos.captureMode": "Time-lapse"}, None, None),
    ],
    ids=["android", "dim light", "iphone", "time-lapse", "android time-lapse", "slow motion", "unknown rate"],
)
def test_a_phones_clip_is_placed_by_its_true_start_and_rate(log, tmp_path, at, fps, tags, first, last):
    path = clip(tmp_path / "a.mp4", at, fps=fps, **tags)
    assert [placed([path], log, index)[0][1] for index in (0, -1)] == [first, last]


def test_the_command_says_which_start_it_used_or_why_none(log, tmp_path):
    clip(tmp_path / "a.mp4", 30, **ANDROID), clip(tmp_path / "GH020001.MP4", 0)
    done = run("edge-infer", tmp_path, "--positions", log, "--json", code=1)
    assert "a.mp4 starts at 2027-05-04T09:00:26.000Z, since Android stamps a clip's end" in done.stderr
    assert "GH010001.MP4 is missing" in errors(done)[0]
    assert [line["latitude"] for line in json_lines(done)[::8]] == [None, 48.0026]


@pytest.mark.parametrize(
    "names", [("GH010001", "GH020001", "GH010002", "GH020002"), ("GOPR0001", "GP010001", "GOPR0002", "GP010002")]
)
def test_a_gopros_chapters_are_read_in_their_order_and_follow_on(log, tmp_path, names):
    paths = [clip(tmp_path / f"{name}.MP4", at) for name, at in zip(names, (10, 10, 60, 60))]
    expected = [(path.name, seconds) for path, seconds in zip(paths, (10, 14, 60, 64))]
    assert placed([tmp_path], log) == placed(sorted(paths), log) == expected
    assert placed(paths[3:], log) == expected[3:]
    assert [seconds for _, seconds in placed([tmp_path], log, start_time="log")] == [0, 4, 50, 54]
    paths[2].unlink()
    assert [seconds for _, seconds in placed([tmp_path], log)] == [10, 14, None]


@pytest.mark.parametrize("start_time", [None, START + 10.0])
def test_a_second_camera_with_the_same_stamp_is_not_taken_for_a_next_part(log, tmp_path, caplog, start_time):
    clip(tmp_path / "cam1.mp4", 10), clip(tmp_path / "cam2.mp4", 10)
    assert placed([tmp_path], log, start_time=start_time) == [("cam1.mp4", 10), ("cam2.mp4", None)]
    assert "same time as cam1.mp4" in caplog.text and placed([tmp_path / "cam2.mp4"], log) == [("cam2.mp4", 10)]


def test_a_start_time_keeps_the_pause_between_two_stamped_videos(log, tmp_path):
    for name, at in (("a", 7200), ("b", 7205), ("c", 7260)):  # a clock in another zone, in whole seconds
        clip(tmp_path / f"{name}.mp4", at)
    assert [seconds for _, seconds in placed([tmp_path], log, start_time=START + 1.0)] == [1, 5, 60]


def cues(text):
    return "".join(f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{text.format(48 + n / 1e4)}\n\n" for n in range(4))


AUTEL = "HOME(E: 12.0, N: 49.0) 2027-05-04 11:00:00\nGPS(E: 11.000000, N: {:.6f}, 520)"
ASS = "[Script Info]\n\n[Events]\nFormat: Layer, Start, End, Text\n" + "".join(
    f"Dialogue: 0,0:00:0{n}.00,0:00:0{n + 1}.00,Default,,0,0,0,,"
    + AUTEL.format(48 + n / 1e4).replace("\n", r"\N")
    + "\n"
    for n in range(4)
)


@pytest.mark.parametrize("name, text", [("a.SRT", cues(AUTEL)), ("a.ASS", ASS)], ids=["srt", "ass"])
def test_autels_subtitles_are_picked_up(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert placed([clip(tmp_path / "a.MP4")], index=3) == [("a.MP4", 1.5)]
    (tmp_path / name).write_text(text.replace("E:", "W:").replace("N:", "S:"))
    assert read_positions(str(tmp_path / name)).reports[0][:3] == (0, -48, -11)


@pytest.fixture(scope="module")
def with_subtitles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dji")
    (folder / "cues.srt").write_text(cues("F/2.8, GPS (11.0000, {:.4f}, 20), D 5.00m"))
    return clip(folder / "DJI_0001.MP4", 0, "-i", folder / "cues.srt", "-c:s", "mov_text", **ANDROID)


def test_djis_subtitle_track_is_used_with_no_option(with_subtitles):
    lines = json_lines(run("edge-infer", with_subtitles, "--json"))
    assert [(line["latitude"], line["longitude"]) for line in lines[0:4:3]] == [(48, 11), (48.00015, 11)]


def test_a_telemetry_track_that_cannot_be_read_is_named(with_subtitles, tmp_path, caplog):
    (tmp_path / "a.mp4").write_bytes(with_subtitles.read_bytes().replace(b"tx3g", b"djmd").replace(b"sbtl", b"meta"))
    assert placed([tmp_path]) == [("a.mp4", None)]
    assert "telemetry track (djmd" in caplog.text and "exiftool" in caplog.text


def test_a_real_gopro_is_placed_and_timed_by_its_own_track(tmp_path, caplog):
    path = shared("cases/logs/gopro_max.mp4")
    first = json_lines(run("edge-infer", path, "--json", "--frames", 1))[0]
    assert [first["latitude"], first["longitude"]] == pytest.approx([33.126770, -117.327344], abs=1e-6)
    assert (
        json.loads(run("edge-doctor", "--positions", path, "--json").stdout)["first"]["utc"][:19]
        == "2019-11-18T23:45:14"
    )
    # Its header is in local time, so without its track it has no start, even where that time lies within the log.
    true_start, header = 1574120715, 1574091932  # all but its first second of fixes say 15.4 s past the minute
    (tmp_path / "a.nmea").write_text("".join(nmea_second(t + n) for t in (header, true_start) for n in range(-2, 14)))
    (tmp_path / "no track.mp4").write_bytes(path.read_bytes().replace(b"GPS5", b"NONE"))
    for video, start in ((path, pytest.approx(true_start, abs=1)), (tmp_path / "no track.mp4", None)):
        locator = Locator(PositionSettings(str(tmp_path / "a.nmea")), [str(video)])
        assert locator.locate(next(file_items([str(video)], grey=True))).utc == start
    assert "local time" in caplog.text


def entry(key, content, size=1):
    return struct.pack(">4scBH", key, b"?", size, len(content) // size) + content + bytes(-len(content) % 4)


def gps9(*kinds_of_fix):
    rows = (struct.pack(">7i2H", 480000000, -110000000, 0, 0, 0, 9985, 32400000, 150, kind) for kind in kinds_of_fix)
    stream = entry(b"SCAL", struct.pack(">2i", 10**7, 10**7), 4) + entry(b"GPS9", b"".join(rows), 32)
    return entry(b"DEVC", entry(b"STRM", stream))


def test_a_newer_gopros_fixes_are_spread_over_their_payload():
    assert list(read_gpmf([(2.0, 1.0, gps9(0, 3))])) == [(2, None), (2.5, (START, 48, -11, "gnss"))]


def test_damaged_indexes_and_tracks_never_crash_a_reader(with_subtitles, tmp_path):
    real = Mp4(str(shared("cases/logs/gopro_max.mp4")))
    _, _, payload = next(real.samples(next(track for track in real.tracks if track.codec == "gpmd")))
    for content in (gps9(3, 3), payload[payload.index(b"GPSF") - 60 :][:700]):
        wrapped = content if content[:4] == b"DEVC" else entry(b"DEVC", entry(b"STRM", content[60:]))
        assert any(fix for _, fix in read_gpmf([(0, 1, wrapped)]))
        for changed in mutations(wrapped, 400):
            assert all(abs(fix.latitude) < 90 for _, fix in read_gpmf([(0, 1, changed)]) if fix)
    media, _, index = with_subtitles.read_bytes().partition(b"moov")
    for changed in mutations(index, 600):
        (tmp_path / "a.mp4").write_bytes(media + b"moov" + changed)
        video = Mp4(str(tmp_path / "a.mp4"))
        Recording(video, own_positions(video)).stated_time()
        with contextlib.suppress(RailedgeError):
            read_positions(video.path)
