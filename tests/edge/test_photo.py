import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.core.frame import UnreadableError
from edge.input.demo import render_tile
from edge.input.photo.reader import read_photo
from tests.helpers import shared

TILE = render_tile("damage", 0)[100:, :300].copy()
TILE[:30, :60] = 250
STORED_FOR_ORIENTATION = {
    1: TILE,
    2: TILE[:, ::-1],
    3: TILE[::-1, ::-1],
    4: TILE[::-1],
    5: TILE.T,
    6: np.rot90(TILE),
    7: TILE[::-1, ::-1].T,
    8: np.rot90(TILE, -1),
}


def difference(path, grey):
    picture = read_photo(str(path), grey)
    return np.abs(picture.grey(picture.whole).astype(int) - TILE).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", sorted(STORED_FOR_ORIENTATION))
def test_every_orientation_loads_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    options = {"tiffinfo": dict(exif)} if suffix == "tif" else {"exif": exif.tobytes(), "quality": 98}
    Image.fromarray(np.ascontiguousarray(STORED_FOR_ORIENTATION[orientation])).save(str(path), **options)
    assert difference(path, grey=True) < 1.5


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize(
    "mode, suffix", [("RGBA", "png"), ("LA", "png"), ("P", "png"), ("CMYK", "jpg"), ("RGB", "bmp")]
)
def test_every_colour_mode_gives_the_same_tones(tmp_path, mode, suffix, grey):
    Image.fromarray(TILE).convert(mode).save(str(tmp_path / f"a.{suffix}"), quality=98)
    assert difference(tmp_path / f"a.{suffix}", grey) < 1.5


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_pictures_give_the_same_tones(tmp_path, white, channels, suffix):
    deep = np.rint(TILE * (white / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), np.dstack([deep] * channels))
    assert difference(tmp_path / f"a.{suffix}", grey=True) == 0


def test_colour_is_blue_green_red(tmp_path):
    Image.new("RGB", (4, 4), (255, 10, 0)).save(str(tmp_path / "a.png"))
    assert read_photo(str(tmp_path / "a.png")).pixels[0, 0].tolist() == [0, 10, 255]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp"])
@pytest.mark.parametrize("kept", [0.001, 0.3, 0.9])
def test_a_cut_off_picture_is_never_returned(tmp_path, suffix, kept):
    content = cv2.imencode(suffix, TILE)[1].tobytes()
    (tmp_path / "a").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(UnreadableError):
        read_photo(str(tmp_path / "a"))


@pytest.mark.parametrize(
    "damage", [lambda jpeg: jpeg[:5000] + bytes(4096) + jpeg[9096:], lambda jpeg: jpeg[:5000] + jpeg[-2:]]
)
def test_a_jpeg_with_a_hole_in_it_is_never_returned(tmp_path, damage):
    (tmp_path / "a.jpg").write_bytes(damage(cv2.imencode(".jpg", TILE)[1].tobytes()))
    with pytest.raises(UnreadableError, match="damaged"):
        read_photo(str(tmp_path / "a.jpg"))


def test_stray_bytes_in_a_jpeg_are_no_fault(tmp_path):
    jpeg = cv2.imencode(".jpg", TILE)[1].tobytes()
    (tmp_path / "a.jpg").write_bytes(jpeg[:20] + b"stray" + jpeg[20:] + b"trailer")
    assert difference(tmp_path / "a.jpg", grey=True) < 1.5


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = cv2.imencode(".png", TILE)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    (tmp_path / "a.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(UnreadableError, match="120 megapixels"):
        read_photo(str(tmp_path / "a.png"))


def test_real_awkward_pictures_load_at_their_upright_size():
    folder = shared("images")
    rows = [line.split("|") for line in (folder / "SOURCES.md").read_text("utf-8").splitlines() if line[:3] == "| `"]
    assert len(rows) >= 16
    for _, name, _, size, *_ in rows:
        picture = read_photo(str(folder / name.strip(" `")))
        assert "{} x {}".format(*picture.size) == size.strip(), name
        if "orientation" in name:
            assert (picture.grey(picture.whole)[[0, 0, -1, -1], [0, -1, 0, -1]] > 128).tolist() == [0, 0, 0, 1]
        if "grey16" in name:
            assert 40 < picture.pixels.mean() < 200


@pytest.mark.parametrize("white", [4095, 65535])
def test_a_dark_deep_picture_stays_dark(tmp_path, white):
    cv2.imwrite(str(tmp_path / "a.tif"), np.rint(TILE // 5 * (white / 255)).astype(np.uint16))
    np.testing.assert_array_equal(read_photo(str(tmp_path / "a.tif")).pixels, TILE // 5)


def test_damaged_pictures_never_crash_the_loader(tmp_path):
    random, refused = np.random.RandomState(0), 0
    for suffix in (".jpg", ".png", ".tif", ".webp", ".bmp") * 60:
        content = cv2.imencode(suffix, TILE[:40, :40])[1].ravel()
        content[random.randint(0, 200, 3) % len(content) * random.choice([1, -1])] = random.randint(0, 256, 3)
        (tmp_path / "a").write_bytes(content.tobytes())
        try:
            assert read_photo(str(tmp_path / "a")).pixels.dtype == np.uint8
        except UnreadableError:
            refused += 1
    assert 50 < refused < 300
