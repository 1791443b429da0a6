import cv2
import numpy as np
import pytest

from engines.patch import Patch
from engines.picture import Picture, Rect, YuvColour
from engines.preprocess import InputSpec, cut_tiles, normalise, resize, tile_picture
from engines.resample import straightened

RGB = InputSpec(16, 12, "rgb", (0.5, 0.4, 0.3), (0.2, 0.25, 0.5))


def coverage(source, target):
    edges = np.arange(target + 1) * source / target
    cells = np.arange(source)
    overlap = np.minimum(edges[1:, None], cells + 1) - np.maximum(edges[:-1, None], cells)
    return np.maximum(overlap, 0) * target / source


@pytest.mark.parametrize("seed", range(40))
def test_resize_is_the_area_mean_whichever_axis_grows(seed):
    random = np.random.RandomState(seed)
    rows, columns, height, width = random.randint(1, 90, 4).tolist()
    pixels = random.randint(0, 256, (rows, columns)).astype(np.uint8)
    exact = coverage(rows, height).dot(pixels).dot(coverage(columns, width).T)
    assert np.abs(resize(pixels, width, height) - np.rint(exact)).max() <= 1


@pytest.mark.parametrize("shape", [(541, 541), (1086, 700, 3), (97, 2000), (2896, 2896), (2900, 2900)])
def test_large_uneven_ratios_are_area_means_too(shape):
    pixels = np.random.RandomState(0).randint(0, 256, shape).astype(np.uint8)
    planes = np.atleast_3d(pixels).transpose(2, 0, 1)
    exact = np.dstack([coverage(shape[0], 96).dot(plane).dot(coverage(shape[1], 64).T) for plane in planes])
    assert np.abs(resize(pixels, 64, 96) - exact.squeeze()).max() <= 0.51
    assert (resize(np.full(shape, 255, np.uint8), 64, 96) == 255).all()


def test_red_comes_first_and_each_channel_has_its_own_scale():
    picture = Picture(np.full((30, 40, 3), (0, 102, 255), np.uint8))
    batch = normalise(cut_tiles(picture, [picture.whole], RGB), RGB)
    assert batch.shape == (1, 3, 12, 16) and batch.dtype == np.float32
    np.testing.assert_allclose(batch[0, :, 0, 0], [2.5, 0, -0.6], atol=1e-5)


def test_each_rectangle_gives_its_own_tile():
    pixels = np.zeros((40, 80), np.uint8)
    pixels[20:, 40:] = 200
    tiles = cut_tiles(Picture(pixels), [Rect(0, 0, 40, 40), Rect(40, 20, 40, 20)], RGB)
    assert (tiles[0] == 0).all() and (tiles[1] == 200).all()


@pytest.mark.parametrize("channels", ["grey", "rgb", "bgr"])
def test_a_stored_tile_comes_back_unchanged(channels):
    spec = RGB._replace(channels=channels)
    tile = np.random.RandomState(0).randint(0, 256, spec.tile_shape).astype(np.uint8)
    picture = tile_picture(tile, spec)
    np.testing.assert_array_equal(cut_tiles(picture, [picture.whole], spec)[0], tile)


@pytest.mark.parametrize("rect", [Rect(0, 0, 32, 24), Rect(3, 5, 29, 19), Rect(1, 2, 4, 3)])
def test_nv12_agrees_with_opencv(rect):
    nv12 = np.random.RandomState(0).randint(16, 236, (36, 32)).astype(np.uint8)
    picture = Picture(nv12[:24], nv12[24:].reshape(12, 16, 2))
    expected = Picture(cv2.cvtColor(nv12, cv2.COLOR_YUV2BGR_NV12)).bgr(rect)
    assert np.abs(picture.bgr(rect).astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    "colour, red",
    [
        (YuvColour("bt601", False), (81, 90, 240)),
        (YuvColour("bt709", False), (63, 102, 240)),
        (YuvColour("bt601", True), (76, 85, 255)),
    ],
)
def test_each_colour_standard_gives_red_for_its_red(colour, red):
    picture = Picture(np.full((2, 2), red[0], np.uint8), np.array([[red[1:]]], np.uint8), colour)
    np.testing.assert_allclose(picture.bgr(picture.whole)[0, 0], [0, 0, 255], atol=1)


def test_limited_range_grey_is_stretched():
    picture = Picture(np.array([[0, 16], [235, 255]], np.uint8), np.full((1, 1, 2), 128, np.uint8))
    assert picture.grey(picture.whole).tolist() == [[0, 0], [255, 255]]


@pytest.mark.parametrize("degrees", [0.5, 30, 90, 135, 200])
def test_a_slanted_patch_gives_the_tile_that_was_turned(degrees):
    tile = cv2.resize(np.random.RandomState(0).randint(0, 256, (6, 8, 3)).astype(np.uint8), (160, 120))
    turn = cv2.getRotationMatrix2D((79.5, 59.5), degrees, 1) + np.array([[0, 0, 70], [0, 0, 90]])
    picture = Picture(cv2.warpAffine(tile, turn, (300, 300), borderMode=cv2.BORDER_REPLICATE))
    patch = Patch.centred((150, 150), (np.sin(np.radians(degrees)), np.cos(np.radians(degrees))), 160, 120)
    slanted, upright = cut_tiles(picture, [patch], RGB), cut_tiles(Picture(tile), [Rect(0, 0, 160, 120)], RGB)
    assert np.abs(slanted.astype(int) - upright).max() <= 2
    assert np.abs(straightened(picture, patch).pixels.astype(int) - tile).mean() < 1


def test_what_lies_outside_the_picture_is_black():
    picture = Picture(np.full((40, 40), 235, np.uint8), np.full((20, 20, 2), 128, np.uint8))
    half_out, all_out = cut_tiles(picture, [Patch(-40, 0, 80, 0, 0, 40), Patch(500, 500, 40, 0, 0, 40)], RGB)
    assert (half_out[:, :8] == 0).all() and (half_out[:, 8:] == 255).all() and (all_out == 0).all()


@pytest.mark.parametrize("turned", [False, True])
def test_a_picture_longer_than_opencv_can_warp_is_cut_all_the_same(turned):
    ramp = np.linspace(0, 255, 40000).astype(np.uint8)[:, None].repeat(8, axis=1)
    picture = Picture(np.ascontiguousarray(ramp.T if turned else ramp))
    tile = cut_tiles(picture, [picture.whole], InputSpec(15, 15, "grey", (0.0,), (1.0,)))[0, :, :, 0]
    assert np.abs((tile.T if turned else tile)[:, 7] - (np.arange(15) + 0.5) * 17).max() <= 1.5
