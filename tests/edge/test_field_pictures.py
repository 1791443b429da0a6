"""Flat profiles, anamorphic video, and the rarer kinds of file on a card."""

import importlib.util

import numpy as np
import pytest
from PIL import Image

from edge.input.demo import render_tile
from edge.input.photo.reader import photo_frame
from edge.input.video.reader import video_frames
from tests.helpers import ffmpeg, json_lines, run, write_tile

LIGHT = "pow(val/255,2.2)"
D_LOG = f"255*if(lte({LIGHT},0.0078),6.025*{LIGHT}+0.0929,0.256663*log({LIGHT}*0.9892+0.0108)/log(10)+0.584555)"


def greys(path, grey=True):
    return np.array([each.picture.grey(each.picture.whole) for each in video_frames(str(path), grey)], int)


@pytest.mark.parametrize(
    "curve, pixels",
    [(D_LOG, "yuv420p"), (D_LOG, "yuv420p10le"), ("64+val/2", "yuvj420p")],
    ids=["log", "10 bits", "linear"],
)
def test_a_flat_profile_gives_the_findings_of_a_normal_one(video, tmp_path, curve, pixels):
    flatten = f"format=gray,lut=y='{curve}',scale=in_range=pc,format={pixels}"
    ffmpeg("-i", video, "-vf", flatten, "-crf", 6, tmp_path / "a.mp4")
    flat, normal = (run("edge-infer", path, "--json") for path in (tmp_path / "a.mp4", video))
    assert [line["label"] for line in json_lines(flat)] == [line["label"] for line in json_lines(normal)]
    assert flat.stderr.count("contrast is restored") == 1 and "contrast" not in normal.stderr
    assert np.abs(greys(tmp_path / "a.mp4") - greys(video)).mean() < 12


def test_a_blank_picture_or_a_hazy_start_is_no_flat_profile(video, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=gray:s=64x64:d=0.1", "-vf", "noise=alls=3", tmp_path / "blank.mp4")
    assert greys(tmp_path / "blank.mp4").mean() == pytest.approx(128, abs=2)
    ffmpeg("-i", video, "-vf", "eq=contrast=0.5:enable='lt(n,3)'", "-qp", 0, tmp_path / "hazy.mp4")
    assert np.abs(greys(tmp_path / "hazy.mp4")[3:] - greys(video)[3:]).max() <= 1


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize("squeezed", ["288:384", "384:192"])
def test_anamorphic_video_gets_its_true_shape(video, tmp_path, squeezed, grey):
    ffmpeg("-i", video, "-frames:v", 2, "-vf", f"setsar=1,scale={squeezed}", "-crf", 8, tmp_path / "a.mp4")
    assert np.abs(greys(tmp_path / "a.mp4", grey) - greys(video, grey)[:2]).mean() < 3


def test_an_iphones_heic_is_upright_and_placed_or_named(tmp_path):
    path, tile = tmp_path / "IMG_0001.HEIC", render_tile("damage", 2)[:300]
    if not importlib.util.find_spec("pillow_heif"):
        path.write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
        assert "HEIC photo, which this installation cannot read" in photo_frame(str(path), True).error
        return
    importlib.import_module("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x8825: {1: "N", 2: (48, 0, 0), 3: "E", 4: (11, 0, 0)}})
    Image.fromarray(np.rot90(tile)).convert("RGB").save(path, quality=95, exif=exif.tobytes())
    assert np.abs(photo_frame(str(path), True).picture.pixels.astype(int) - tile).mean() < 2
    (line,) = json_lines(run("edge-infer", tmp_path, "--json"))
    assert (line["latitude"], line["longitude"]) == (48, 11)
    path.write_bytes(path.read_bytes()[:-2000])
    assert "cut off or damaged" in photo_frame(str(path), True).error


def test_avif_is_read_or_named(tmp_path):
    path, tile = tmp_path / "a.avif", render_tile("", 0)
    if ".avif" in Image.registered_extensions():
        Image.fromarray(tile).save(path, quality=95)
        assert np.abs(photo_frame(str(path), True).picture.pixels.astype(int) - tile).mean() < 2
    else:
        path.write_bytes(b"\0\0\0\x18ftypavif" + bytes(100))
        assert "AVIF picture, which this installation cannot read" in photo_frame(str(path), True).error


def test_no_picture_on_a_card_is_passed_over_unsaid(video, tmp_path):
    photo = write_tile(tmp_path / "a.jpg").read_bytes()
    for name in ("a.MPO", "b.mpo", "c.odd"):  # a stereo camera saves the first beside its JPEG
        (tmp_path / name).write_bytes(photo * 2)
    (tmp_path / "d.insv").write_bytes(video.read_bytes() + b"\0\0\0\3trailer of the maker's own")
    (tmp_path / "notes.doc").write_text("no picture")
    done = run("edge-infer", tmp_path, "--json")
    assert [line["source"].rpartition("/")[2] for line in json_lines(done)] == ["a.jpg", "b.mpo"] + ["d.insv"] * 30
    assert "are not read: c.odd." in done.stderr
