import functools
import importlib.util
import random
import re
import shutil

import cv2
import numpy as np
import pytest

from edge.input.video.damage.slices import SliceCheck
from edge.input.video.reader import video_frames
from tests.helpers import errors, ffmpeg, json_lines, run, write_tile, write_video

HAS_PYAV = importlib.util.find_spec("av") is not None
needs_pyav = pytest.mark.skipif(not HAS_PYAV, reason="OpenCV does not tell of this, and PyAV is not installed")


@pytest.fixture(scope="module")
def encoded(video, tmp_path_factory):
    """Encodes the video once for each set of options, since H.265 takes seconds. A test must not change the file."""

    @functools.lru_cache(maxsize=None)
    def encode(name, *options, loops=0):
        path = tmp_path_factory.mktemp("encoded") / name
        ffmpeg("-stream_loop", loops, "-i", video, *options, path)
        return path

    return encode


def inspect(path, code=0):
    return json_lines(run("edge-infer", path, "--json", code=code))


def test_every_frame_is_judged_in_order(video):
    lines = inspect(video)
    assert [line["frame"] for line in lines] == list(range(30))
    assert [line["frame"] for line in lines if line["label"] == "damage"] == [5, 15, 25]
    assert lines[15]["time_s"] == pytest.approx(0.5, abs=0.001)


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", ["-c", "copy", "-movflags", "+faststart"]),
        ("a.mkv", ["-c", "copy"]),
        ("a.avi", ["-c:v", "mjpeg", "-q:v", 2]),
    ],
)
def test_a_cut_off_video_says_what_is_missing(video, tmp_path, name, options):
    path = tmp_path / name
    ffmpeg("-i", video, *options, path)
    assert len(inspect(path)) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = run("edge-infer", path, "--json", code=1)
    *seen, last = json_lines(done)
    assert 5 < len(seen) < 20
    assert (last["outcome"], last["reason"]) == ("unusable", "video cut short")
    assert seen[-1]["outcome"] != "healthy"
    assert "breaks off" in errors(done)[-1]


@pytest.mark.skipif(cv2.__version__.startswith("4.1."), reason="this OpenCV counts frames in place of their times")
def test_a_hole_in_the_middle_is_reported_but_a_variable_rate_is_not(video, tmp_path):
    ffmpeg("-i", video, "-vf", "select='lt(n,10)+gte(n,22)'", "-vsync", "vfr", tmp_path / "hole.mkv")
    (hole,) = (line for line in inspect(tmp_path / "hole.mkv", code=1) if "error" in line)
    assert (hole["frame"], hole["reason"]) == (10, "damaged video")
    # What is built on the lost frames is never healthy.
    after = [line["outcome"] for line in inspect(tmp_path / "hole.mkv", code=1)[11:]]
    assert after == ["unusable"] * 3 + ["finding"] + ["unusable"] * 4
    ffmpeg("-i", video, "-vf", "select='lt(n,10)+not(mod(n+1,3))'", "-vsync", "vfr", tmp_path / "varied.mkv")
    assert len(inspect(tmp_path / "varied.mkv")) == 17


@pytest.mark.parametrize(
    "name, options",
    [
        ("limited.mp4", ["-pix_fmt", "yuv420p"]),
        ("full.mp4", ["-pix_fmt", "yuvj420p"]),
        ("deep.mp4", ["-pix_fmt", "yuv420p10le"]),
        ("turned.mp4", ["-c", "copy", "-metadata:s:v", "rotate=90"]),
        ("rgb.avi", ["-c:v", "png"]),
    ],
)
def test_decoding_only_the_brightness_gives_the_same_grey(video, tmp_path, name, options):
    ffmpeg("-i", video, "-frames:v", 3, *options, tmp_path / name)
    quick, usual = ([frame.picture for frame in video_frames(str(tmp_path / name), grey)][1] for grey in (True, False))
    assert np.abs(quick.grey(quick.whole).astype(int) - usual.grey(usual.whole)).mean() < 2
    assert name != "limited.mp4" or quick.chroma is not None or not HAS_PYAV


def test_a_survey_keeps_a_videos_colour(video, tmp_path):
    ffmpeg("-i", video, "-vf", "colorchannelmixer=bb=0.7", tmp_path / "rusty.mp4")
    run("edge-infer", tmp_path / "rusty.mp4", "--out", tmp_path / "s")
    blue, _, red = cv2.mean(cv2.imread(str(tmp_path / "s/pictures/finding-00001.jpg")))[:3]
    assert blue < 0.8 * red


def test_sound_that_outlasts_the_picture_is_no_fault(video, tmp_path):
    for name in ("a.mp4", "a.mkv"):
        ffmpeg("-i", video, "-f", "lavfi", "-i", "sine=d=1.6", "-c:v", "copy", tmp_path / name)
        assert len(inspect(tmp_path / name)) == 30


def test_a_clip_trimmed_without_encoding_is_no_fault(tmp_path):
    ffmpeg("-ss", 0.5, "-i", write_video(tmp_path / "long.mp4", 45), "-c", "copy", tmp_path / "trimmed.mp4")
    assert len(inspect(tmp_path / "trimmed.mp4")) == 30


def times_rise(lines):
    times = [line["time_s"] for line in lines if "error" not in line]
    return all(later > earlier for earlier, later in zip(times, times[1:]))


@pytest.mark.parametrize(
    "name, options",
    [
        ("hevc.mp4", ["-c:v", "libx265", "-crf", 10, "-x265-params", "log-level=none", "-tag:v", "hvc1"]),
        ("mjpeg.mov", ["-c:v", "mjpeg", "-q:v", 2]),
        ("raw.h264", ["-c", "copy"]),
        ("broadcast.ts", ["-c", "copy"]),
        (
            "GOPR0001.MP4",
            ["-f", "lavfi", "-i", "sine=d=1", "-map", "1:a", "-map", "0:v", "-c:v", "copy", "-timecode", "01:00:00:00"],
        ),
        ("varied.mp4", ["-vf", "setpts='(N+max(0,N-10)*1.5)/30/TB'", "-vsync", "vfr", "-crf", 12]),
    ],
)
def test_every_usual_kind_of_video_gives_the_same_findings(video, tmp_path, name, options):
    ffmpeg("-i", video, *options, tmp_path / name)
    if name.startswith("GOPR") and cv2.__version__.startswith("4.1."):  # it loses the last frames, and we say so
        assert inspect(tmp_path / name, code=1)[-1]["reason"] == "video cut short"
        return
    lines = inspect(tmp_path / name)
    assert len(lines) == 30 and times_rise(lines)
    assert [line["frame"] for line in lines if line["label"] == "damage"] == [5, 15, 25]


@pytest.mark.skipif(cv2.__version__.startswith("4.1."), reason="this OpenCV does not read a clip's rotation")
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_clip_is_upright(video, tmp_path, degrees):
    ffmpeg("-i", video, "-frames:v", 2, "-vf", "crop=320:200:0:0", tmp_path / "plain.mp4")
    ffmpeg("-i", tmp_path / "plain.mp4", "-c", "copy", "-metadata:s:v", f"rotate={degrees}", tmp_path / "turned.mp4")
    ffmpeg("-i", tmp_path / "turned.mp4", "-frames:v", 1, "-pix_fmt", "gray", tmp_path / "upright.png")
    picture = next(video_frames(str(tmp_path / "turned.mp4"), grey=True)).picture
    assert np.abs(picture.grey(picture.whole).astype(int) - cv2.imread(str(tmp_path / "upright.png"), 0)).mean() < 2


@needs_pyav
@pytest.mark.parametrize("share", [0.02, 0.15])
@pytest.mark.parametrize(
    "name, codec",
    [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg"), ("b.mp4", "libx265")],
)
def test_bad_frames_in_the_middle_are_a_gap_and_the_rest_is_judged(encoded, tmp_path, name, codec, share):
    path = tmp_path / name
    options = ["-c:v", codec, "-g", 10, "-b:v", "3M", "-x265-params", "log-level=none"]
    whole = encoded(name, *options, loops=1)
    content = bytearray(whole.read_bytes())
    lost = int(share * len(content))
    content[len(content) // 2 : len(content) // 2 + lost] = bytes(lost)
    true = {frame.picture.pixels.tobytes() for frame in video_frames(str(whole), grey=True)}
    path.write_bytes(content)
    frames = list(video_frames(str(path), grey=True))
    seen = [frame for frame in frames if frame.picture]
    assert all(later.time_s > earlier.time_s for earlier, later in zip(seen, seen[1:]))
    assert (seen[-1].time_s, seen[-1].reason) == (pytest.approx(59 / 30, abs=0.04), "")
    gaps = [frame for frame in frames if frame.reason]
    assert any(frame.error for frame in gaps) and all(0.5 < frame.time_s < 1.7 for frame in gaps)
    trusted = [frame for frame in seen if not frame.reason]
    assert len(trusted) >= 30 and all(frame.picture.pixels.tobytes() in true for frame in trusted)


@needs_pyav
def test_a_damaged_video_does_not_restart_the_decoder_of_a_whole_one(video, tmp_path, monkeypatch):
    path = tmp_path / "a.mp4"
    ffmpeg("-stream_loop", 3, "-i", video, "-g", 10, "-b:v", "3M", path)
    copy = damaged(path, large_packets(path)[5][0] + 900, b"\xff\x80" * 400)
    whole = video_frames(str(path), grey=True)
    next(whole)
    assert any(frame.error for frame in video_frames(str(copy), grey=True))
    monkeypatch.setattr("av.open", lambda *_, **__: pytest.fail("the whole video was opened again"))
    assert [frame.reason for frame in whole] == [""] * 119


def test_a_video_that_vanishes_while_it_is_read_is_told(video, tmp_path):
    (tmp_path / "a.mp4").write_bytes(video.read_bytes())
    frames = video_frames(str(tmp_path / "a.mp4"))
    next(frames)
    (tmp_path / "a.mp4").unlink()
    assert "cannot read it" in list(frames)[-1].error


def test_a_title_in_an_old_encoding_does_no_harm(video, tmp_path):
    path = tmp_path / "a.avi"
    ffmpeg("-i", video, "-metadata", "title=Gr_n", path)
    path.write_bytes(path.read_bytes().replace(b"Gr_n", b"Gr\xfcn", 1))
    assert [frame.reason for frame in video_frames(str(path))] == [""] * 30


def damaged(path, start, content):
    whole = bytearray(path.read_bytes())
    whole[start : start + len(content)] = content
    path.with_name("damaged" + path.suffix).write_bytes(whole)
    return path.with_name("damaged" + path.suffix)


def large_packets(path):
    """The start and size of each but the first."""
    import av

    with av.open(str(path)) as file:
        return [(packet.pos, packet.size) for packet in file.demux(video=0) if packet.size > 2000][1:]


def assert_trusted_frames_are_true(path, copy):
    """Same pixels, at the same time, as in the whole file."""
    whole, frames = ([*video_frames(str(each), grey=True)] for each in (path, copy))
    trusted = [frame for frame in frames if not frame.reason]
    assert any(frame.error for frame in frames) and len(trusted) >= len(whole) / 3
    for frame in trusted:
        assert np.array_equal(frame.picture.pixels, whole[round(30 * frame.time_s)].picture.pixels), frame.number
    return frames


@needs_pyav
@pytest.mark.parametrize("name, codec", [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("b.mp4", "mpeg4")])
def test_damage_that_the_decoder_paints_over_is_never_healthy(video, tmp_path, name, codec):
    path, chance = tmp_path / name, random.Random(0)
    ffmpeg("-i", video, "-c:v", codec, "-g", 10, "-bf", 2, "-b:v", "3M", "-threads", 1, path)
    for start, size in chance.sample(large_packets(path), 5):
        copy = damaged(path, start + size // 3, bytes(chance.choice(b"\xff\x80\0") for _ in range(size // 3)))
        assert len(assert_trusted_frames_are_true(path, copy)) == 30
    lines = inspect(copy, code=1)
    assert all(line["outcome"] != "healthy" for line in lines if "error" in line)


@needs_pyav
@pytest.mark.parametrize(
    "name, codec",
    [("a.mp4", "libx264"), ("b.mp4", "libx265"), ("a.mkv", "libx265"), ("a.ts", "libx265")],
)
def test_a_zeroed_stretch_within_a_frame_is_never_healthy(encoded, tmp_path, name, codec):
    path = tmp_path / name
    options = "-c:v", codec, "-g", 10, "-b:v", "3M", "-x265-params", "log-level=none:open-gop=0"
    ffmpeg("-i", encoded("a.mp4", *options), "-c", "copy", path)
    for start, size in random.Random(0).sample(large_packets(path), 6):
        within_a_transport_packet = start + size // 2 // 188 * 188 + 20
        assert_trusted_frames_are_true(path, damaged(path, within_a_transport_packet, bytes(100)))


@needs_pyav
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.hevc"])
def test_zeroed_sectors_anywhere_in_h265_are_told_and_never_healthy(encoded, tmp_path, name):
    path, chance = tmp_path / name, random.Random(0)
    settings = "log-level=none:frame-threads=1:pools=none:info=0"  # the same bytes on any machine, and no notes
    options = "-c:v", "libx265", "-g", 10, "-b:v", "3M", "-x265-params", settings
    ffmpeg("-i", encoded("a.mp4", *options), "-c", "copy", path)
    true = {frame.picture.pixels.tobytes() for frame in video_frames(str(path), grey=True)}
    sectors = path.stat().st_size // 512
    for _ in range(12):
        copy = damaged(
            path, 512 * chance.randrange(sectors // 10, sectors * 8 // 10), bytes(chance.choice([512, 4096]))
        )
        frames = list(video_frames(str(copy), grey=True))
        assert any(frame.error for frame in frames)
        assert all(frame.picture.pixels.tobytes() in true for frame in frames if not frame.reason)


@needs_pyav
@pytest.mark.parametrize("group", [1, 2])
def test_a_raw_stream_that_loses_a_key_frame_tells_of_its_group(encoded, tmp_path, group):
    path = tmp_path / "a.hevc"
    shutil.copy(encoded("a.hevc", "-c:v", "libx265", "-g", 10, "-x265-params", "log-level=none:scenecut=0"), path)
    notes = [found.start() for found in re.finditer(rb"x265 \(build", path.read_bytes())]
    frames = list(video_frames(str(damaged(path, notes[group], bytes(4096))), grey=True))
    assert any(frame.error for frame in frames)


@needs_pyav
def test_a_damaged_file_that_vanishes_before_it_is_read_again_is_told(video, tmp_path):
    path = tmp_path / "a.mp4"
    ffmpeg("-stream_loop", 5, "-i", video, "-c:v", "mpeg4", "-b:v", "3M", path)
    copy = damaged(path, path.stat().st_size * 3 // 4, bytes(20_000))
    frames = video_frames(str(copy), grey=True)
    next(frames)
    copy.unlink()
    assert "was gone" in list(frames)[-1].error


def test_zeros_that_end_a_slice_of_h265_are_damage_unless_the_camera_often_writes_them():
    plain, padded = (memoryview(b"\0\0\1\x02picture" + bytes(zeros)) for zeros in (0, 40))
    seldom, often = SliceCheck("hevc", b""), SliceCheck("hevc", b"")
    assert [seldom.is_zeroed(each) for each in [plain, plain, padded]] == [False, False, True]
    assert not any(often.is_zeroed(each) for each in [padded, plain, padded, padded])


@needs_pyav
def test_damage_that_the_h265_decoder_only_logs_is_never_healthy(video, tmp_path):
    import av

    path, chance, logged = tmp_path / "a.mp4", random.Random(0), 0
    settings = "log-level=none:open-gop=0:frame-threads=1:pools=none:aq-strength=3:qg-size=8"
    ffmpeg("-i", video, "-c:v", "libx265", "-g", 10, "-crf", 16, "-x265-params", settings, path)
    for start, size in large_packets(path) * 20:  # most bad bytes decode as valid
        copy = damaged(path, start + size // 3, bytes(chance.randrange(256) for _ in range(size // 3)))
        with av.open(str(copy)) as file:
            file.streams.video[0].codec_context.options = {"err_detect": "explode"}
            file.streams.video[0].codec_context.thread_count = 1
            try:
                list(file.decode(video=0))
            except av.FFmpegError:
                logged += 1
                assert_trusted_frames_are_true(path, copy)
        if logged == 2:
            break
    assert logged


@needs_pyav
@pytest.mark.parametrize("name", ["a.mov", "a.ts"])
def test_a_cameras_padding_is_no_damage(video, tmp_path, name):
    intra = ["-vf", "scale=1440:1080", "-r", 25, "-pix_fmt", "yuv420p10le", "-avcintra-class", 50]
    ffmpeg("-i", video, "-frames:v", 3, "-c:v", "libx264", *intra, tmp_path / name)
    assert [frame.reason for frame in video_frames(str(tmp_path / name))] == [""] * 3


@pytest.mark.parametrize("header", [b"", b"\1\0\0\0\xff"])
def test_only_zeros_inside_a_slice_are_damage(header):
    def is_zeroed(*units):
        packet = b"".join((len(unit).to_bytes(4, "big") if header else b"\0\0\1") + unit for unit in units)
        return SliceCheck("h264", header).is_zeroed(memoryview(packet))

    picture, notes, zeros = b"\x65picture", b"\x06notes", bytes(40)
    assert not is_zeroed(notes + zeros + b"more", picture + zeros, picture + zeros)
    assert is_zeroed(notes, picture, picture + zeros + b"more")


@needs_pyav
@pytest.mark.parametrize(
    "name, codec, share",
    [("a.avi", "mjpeg", 0.4), ("b.avi", "mpeg4", 0.4), ("a.mkv", "libx264", 0.005), ("a.mp4", "libx264", 0.4)],
)
def test_frames_after_a_damaged_stretch_keep_their_times_and_numbers(video, tmp_path, name, codec, share):
    path = tmp_path / name
    ffmpeg("-stream_loop", 1, "-i", video, "-c:v", codec, "-g", 10, "-b:v", "3M", "-threads", 1, path)
    size = path.stat().st_size
    frames = assert_trusted_frames_are_true(path, damaged(path, int(share * size), bytes(size // 6)))
    assert (frames[-1].number, frames[-1].reason) == (59, "")


@pytest.mark.parametrize("zeroed", [True, False])
def test_a_fragmented_mp4_that_breaks_off_is_cut_short(video, tmp_path, zeroed):
    path = tmp_path / "a.mp4"
    ffmpeg("-i", video, "-g", 10, "-movflags", "frag_keyframe+empty_moov", path)
    assert not any(frame.reason for frame in video_frames(str(path)))
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"moof") - 2].ljust(len(content) * zeroed, b"\0"))
    assert list(video_frames(str(path)))[-1].reason == "video cut short"


@needs_pyav
@pytest.mark.parametrize(
    "name, options",
    [
        ("late.mkv", ["-output_ts_offset", 600]),
        ("long sound.mkv", ["-f", "lavfi", "-i", "sine=d=5"]),
        ("interlaced.mts", ["-flags", "+ildct+ilme"]),
        ("open.ts", ["-g", 10, "-x264-params", "open-gop=1"]),
        ("xvid.avi", ["-c:v", "mpeg4", "-bf", 2]),
        ("odd.mkv", ["-vf", "scale=321:191", "-c:v", "ffv1"]),
        ("a.webm", ["-deadline", "realtime", "-cpu-used", 8]),
        ("a.wmv", []),
        ("a.ogv", []),
        ("live.webm", ["-deadline", "realtime", "-cpu-used", 8, "-live", 1]),
        ("copied.avi", ["-c", "copy"]),
        ("a.mpg", ["-bf", 2]),
    ],
)
def test_a_whole_video_is_not_called_damaged(video, tmp_path, name, options):
    ffmpeg("-i", video, *options, tmp_path / name)
    frames = list(video_frames(str(tmp_path / name), grey=True, keep_colour=True))
    assert [frame.reason for frame in frames] == [""] * 30
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 30, abs=0.002)


@needs_pyav
@pytest.mark.parametrize(
    "name, options",
    [("a.wmv", []), ("a.ogv", []), ("live.webm", ["-live", 1]), ("a.webm", []), ("a.flv", [])],
)
def test_a_lost_end_is_told_in_rarer_containers_too(video, tmp_path, name, options):
    path = tmp_path / name
    ffmpeg("-i", video, "-deadline", "realtime", "-cpu-used", 8, "-b:v", "2M", *options, path)
    content = path.read_bytes()
    if name == "a.webm":  # its length stays
        assert any(f.error for f in video_frames(str(damaged(path, len(content) // 2, bytes(len(content) // 3)))))
    path.write_bytes(content[: len(content) * 2 // 3])
    assert list(video_frames(str(path)))[-1].error


@needs_pyav
def test_colours_that_cannot_be_converted_cost_only_their_file(video, tmp_path):
    ffmpeg("-i", video, "-frames:v", 2, "-pix_fmt", "yuv420p10le", "-colorspace", "bt2020c", tmp_path / "a.mp4")
    odd, *others = json_lines(run("edge-infer", tmp_path / "a.mp4", video, "--json", code=1))
    assert "colours" in odd["error"] and len(others) == 30


@needs_pyav
def test_opencv_reads_the_same_where_pyav_is_not_installed(video, monkeypatch):
    usual = list(video_frames(str(video)))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    frames = list(video_frames(str(video)))
    assert [(frame.number, frame.reason) for frame in frames] == [(number, "") for number in range(30)]
    assert [frame.time_s for frame in frames] == pytest.approx([frame.time_s for frame in usual], abs=0.001)
    assert np.abs(frames[15].picture.pixels.astype(int) - usual[15].picture.pixels).mean() < 2


def test_of_two_tracks_the_first_is_inspected(video, tmp_path):
    both = ["-map", "0:v", "-map", "0:v", "-filter:v:0", "scale=160:120,setsar=1", "-b:v:0", "50k", "-b:v:1", "5M"]
    ffmpeg("-i", video, *both, tmp_path / "a.mp4")
    assert next(video_frames(str(tmp_path / "a.mp4"))).picture.size == (160, 120)


def test_a_stream_that_grows_past_the_limit_is_refused_from_there(tmp_path):
    for width in (64, 9000):
        ffmpeg("-f", "lavfi", "-i", f"color=s={width}x16:d=0.2", tmp_path / f"{width}.h264")
    (tmp_path / "a.h264").write_bytes(b"".join((tmp_path / f"{width}.h264").read_bytes() for width in (64, 9000)))
    frames = list(video_frames(str(tmp_path / "a.h264")))
    assert all(max(frame.picture.size) <= 8192 for frame in frames if frame.picture)
    assert "past the limit" in frames[-1].error or not HAS_PYAV


@needs_pyav
def test_colour_that_comes_after_a_grey_start_is_kept(video, tmp_path):
    ffmpeg("-i", video, "-vf", "colorchannelmixer=bb=0.7:enable='gte(n,5)'", tmp_path / "a.mp4")
    kept, whole = ([f.picture for f in video_frames(str(tmp_path / "a.mp4"), grey, True)] for grey in (True, False))
    assert kept[0].is_grey and np.abs(kept[9].bgr(kept[9].whole).astype(int) - whole[9].pixels).mean() < 2


def test_a_recording_that_lost_power_before_its_index_is_named(video, tmp_path):
    (tmp_path / "a.mp4").write_bytes(video.read_bytes()[:-2000])
    (line,) = inspect(tmp_path / "a.mp4", code=1)
    assert line["outcome"] == "unusable" and "power" in line["error"]


def test_a_drones_card_is_inspected_once(video, tmp_path):
    card = tmp_path / "DCIM" / "100MEDIA"
    photo = write_tile(card / "DJI_0002.JPG").read_bytes()
    for name in ("DJI_0001.MP4", "DJI_0001.LRF", "GL010001.LRV", "._DJI_0001.MP4"):
        (card / name).write_bytes(video.read_bytes())
    for name in ("DJI_0001.THM", "DJI_0001.SCR", "DJI_0002.DNG", ".hidden.jpg"):
        (card / name).write_bytes(photo)
    sources = [line["source"].rpartition("/")[2] for line in inspect(tmp_path)]
    assert sources == ["DJI_0001.MP4"] * 30 + ["DJI_0002.JPG"]


@pytest.mark.parametrize("zeroed", [True, False])
@pytest.mark.parametrize("name", ["a.mov", "a.avi", "a.ts", "a.mkv"])
def test_a_copy_that_was_never_finished_is_cut_short(video, tmp_path, name, zeroed):
    path = tmp_path / name
    codec = ["-c:v", "mjpeg"] if name in ("a.mov", "a.avi") else ["-c", "copy"]
    ffmpeg("-i", video, *codec, "-movflags", "+faststart", path)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 5 // 8 + 1].ljust(len(content) * zeroed, b"\0"))
    *_, last, end = video_frames(str(path))
    assert (last.reason, end.reason, end.picture) == ("video cut short", "video cut short", None)


def test_a_rate_that_falls_sharply_is_no_damage(video, tmp_path):
    ffmpeg("-i", video, "-vf", "setpts='(N+max(0,N-10)*9)/30/TB'", "-vsync", "vfr", tmp_path / "slow.mp4")
    assert [frame.reason for frame in video_frames(str(tmp_path / "slow.mp4"))] == [""] * 30
