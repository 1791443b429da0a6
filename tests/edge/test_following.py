"""Finding several rails, and keeping hold of them from frame to frame."""

import json

import numpy as np
import pytest

from edge.input.rendering.rail import head_surface
from edge.input.rendering.run import RenderedRun
from edge.survey.checkpoint import to_named
from edge.vision.tiler import TilerState
from engines.picture import Picture
from tests.edge.track import HEIGHT, gaps, outdoors, survey, tops, turned_by, view, write_run
from tests.helpers import seeds

SOUND = "." * 8


def numbers(tiler, frames):
    return [[rail.number for rail in tiler.view(Picture(np.ascontiguousarray(frame))).found] for frame in frames]


@pytest.mark.parametrize("columns", [[300, 1500], [250, 560, 1650], [200, 520, 1350, 1700]])
def test_up_to_four_rails_are_found_in_order(inspector, columns):
    frame = outdoors([SOUND] * len(columns), (1920, 1080), columns, seed=5).frame(0)
    rails = inspector.tiler().view(Picture(frame)).rails
    assert [rail.points[0][0] for rail in rails] == pytest.approx(columns, abs=20)


def test_heads_of_twelve_pixels_are_listed_in_a_4k_frame(tile_inspector):
    surface = head_surface(np.random.RandomState(1), 2160, 12)
    frame = RenderedRun(1, (3840, 2160), [surface] * 2, [2500, 2758], parallax=1).frame(0)
    found = tile_inspector.tiler().view(Picture(frame))
    assert found.problem == "rail too narrow"
    assert [(rail.points[0][0], rail.width) for rail in found.found] == [
        pytest.approx((x, 12), abs=5) for x in (2500, 2758)
    ]


def test_each_rail_keeps_its_number_when_the_other_goes(inspector):
    both = view([SOUND, SOUND], 0)
    right_only = both.copy()
    right_only[:, :512] = 2
    assert numbers(inspector.tiler(), [both, right_only, both, both * 0, both]) == [[0, 1], [1], [0, 1], [], [0, 1]]


def test_one_rail_stays_one_however_the_camera_jumps(inspector):
    sways = np.random.RandomState(0).randint(-300, 300, 20).tolist()
    assert numbers(inspector.tiler(), (view([SOUND], 0, sway) for sway in sways)) == [[0]] * 20


def test_a_rail_that_comes_into_view_joins_and_a_glimpse_does_not(inspector):
    both = view([SOUND, SOUND], 0)
    left_only = both.copy()
    left_only[:, 512:] = 2
    seen = numbers(inspector.tiler(), [left_only] * 16 + [both] + [left_only] * 3 + [both] * 20)
    assert seen[:20] == [[0]] * 20 and seen[-1] == [0, 1]


def test_a_missing_piece_does_not_lose_the_rail_and_lies_under_its_tiles(inspector):
    track, tiler = outdoors([SOUND], seed=5), inspector.tiler()
    for top in range(0, 400, 100):
        frame, piece = track.frame(top), slice(450 - top, 650 - top)
        frame[piece, 530:750] = frame[piece, 200:420]
        (rail,) = tiler.view(Picture(frame)).rails
        assert rail.number == 0 and any(piece.start < tile.centre[1] < piece.stop for tile in rail.tiles)


def test_no_tile_lies_where_a_crossing_covers_the_rail(inspector):
    frame = outdoors(["." * 13], (1280, 2400), seed=5).frame(0)
    tiler = inspector.tiler()
    tiler.view(Picture(frame))
    frame[800:1700, 300:900] = np.tile(frame[800:1700, :300], (1, 2, 1))
    rows = [tile.centre[1] for tile in tiler.view(Picture(frame)).patches]
    assert min(rows) < 200 and max(rows) > 2200 and not any(950 < row < 1550 for row in rows)


def test_tiles_keep_their_direction_while_the_camera_turns(inspector):
    frame, tiler = outdoors([SOUND], (1100, 1100)).frame(0), inspector.tiler()
    for degrees in range(0, 181, 6):
        (rail,) = tiler.view(Picture(turned_by(frame, degrees, (760, 760))[0])).rails
        tile = rail.tiles[0]
        error = np.degrees(np.arctan2(tile.along_x, tile.along_y)) - degrees
        assert rail.number == 0 and abs((error + 180) % 360 - 180) < 7


def test_a_tiler_goes_on_alike_from_its_stored_state(inspector):
    frames = [Picture(view([SOUND, SOUND], top, top % 23)) for top in range(0, 600, 100)]
    first, second = inspector.tiler(), inspector.tiler()
    views = [first.view(frame) for frame in frames]
    second.state = TilerState.from_json(json.loads(json.dumps(to_named(views[3].tiler_state))))
    assert [second.view(frame).rails for frame in frames[3:]] == [each.rails for each in views[3:]]


@pytest.mark.parametrize("step, is_too_fast", [(192, False), (900, True)])
def test_the_positions_tell_the_motion_where_the_pictures_cannot(tmp_path, step, is_too_fast):
    """Each frame shows the same streaks, with noise of its own that matches no other frame's."""
    random, streaks = np.random.RandomState(0), np.repeat(view([SOUND], 0).mean(axis=0, keepdims=True), HEIGHT, axis=0)
    positions = tops("." * 24, step)
    frames = ((streaks * (1 + 0.3 * random.randn(*streaks.shape))).clip(0, 255).astype(np.uint8) for _ in positions)
    video = write_run(tmp_path / "a.avi", frames, positions)
    _, stretches, _ = survey(tmp_path / "s", video, "--roi", "320,0,384,768", "--view-length", 1.536)
    assert {reason for reason, _, _ in gaps(stretches)} == ({"too fast"} if is_too_fast else set())


@pytest.mark.parametrize("seed", seeds(6))
def test_any_crop_at_any_angle_gives_plain_numbers_and_tiles_inside_it(inspector, seed):
    random, frame = np.random.RandomState(seed), outdoors([SOUND] * 2, (1000, 1000), [330, 640], seed).frame(0)
    for _ in range(25):
        size = tuple(int(random.randint(1, random.choice([4, 60, 400, 1500, 1500]))) for _ in range(2))
        tiler, degrees = inspector.tiler(), random.choice([0, 90, random.uniform(0, 360)])
        for _ in range(3):
            degrees += random.choice([0, 3, 40])
            picture = Picture(turned_by(np.roll(frame, random.randint(200), axis=1), degrees, size)[0])
            found = tiler.view(picture)
            assert bool(found.problem) != bool(found.rails) and all(picture.holds(tile.box) for tile in found.patches)
            assert {type(value) for tile in found.patches for value in tile} <= {int, float}
            assert json.dumps([to_named(tiler.state), [rail.to_json() for rail in found.found]], allow_nan=False)
