import cv2
import numpy as np
import pytest

from edge.sources.video import video_frames
from tests.helpers import errors, ffmpeg, json_lines, run, write_video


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
    assert "breaks off" in errors(done)[-1]


@pytest.mark.skipif(cv2.__version__.startswith("4.1."), reason="this OpenCV counts frames in place of their times")
def test_a_hole_in_the_middle_is_reported_but_a_variable_rate_is_not(video, tmp_path):
    ffmpeg("-i", video, "-vf", "select='lt(n,10)+gte(n,22)'", "-vsync", "vfr", tmp_path / "hole.mkv")
    (hole,) = (line for line in inspect(tmp_path / "hole.mkv", code=1) if "error" in line)
    assert (hole["frame"], hole["reason"]) == (10, "damaged video")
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
    assert name != "limited.mp4" or quick.chroma is not None or cv2.__version__.startswith("4.1.")


def test_a_survey_keeps_a_videos_colour(video, tmp_path):
    ffmpeg("-i", video, "-vf", "colorchannelmixer=bb=0.7", tmp_path / "rusty.mp4")
    run("edge-infer", tmp_path / "rusty.mp4", "--out", tmp_path / "s")
    blue, _, red = cv2.mean(cv2.imread(str(tmp_path / "s/pictures/finding-00001.jpg")))[:3]
    assert blue < 0.8 * red


def test_sound_that_outlasts_the_picture_is_no_fault(video, tmp_path):
    for name in ("a.mp4", "a.mkv"):
        ffmpeg("-i", video, "-f", "lavfi", "-i", "sine=d=1.1", "-c:v", "copy", tmp_path / name)
        assert len(inspect(tmp_path / name)) == 30


@pytest.mark.skipif(cv2.__version__.startswith("4.1."), reason="this OpenCV cannot count packets")
def test_a_clip_trimmed_without_encoding_is_no_fault(tmp_path):
    ffmpeg("-ss", 0.5, "-i", write_video(tmp_path / "long.mp4", 45), "-c", "copy", tmp_path / "trimmed.mp4")
    assert len(inspect(tmp_path / "trimmed.mp4")) == 30
