from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from edge.input.demo import render_tile
from engines.picture import Picture
from tests.helpers import shared

SOUND, DAMAGED = render_tile("", 0), render_tile("damage", 2)


def noisy(pixels, spread):
    return np.clip(pixels + np.random.RandomState(0).normal(0, spread, pixels.shape), 0, 255).astype(np.uint8)


def test_the_starter_runs_on_its_fast_path(inspector):
    assert (inspector.engine.precision, inspector.head.implementation) == ("int8", "compiled")


@pytest.mark.parametrize("channels", [0, 1, 3, 4])
def test_every_usual_array_gives_the_same_verdict(inspector, channels):
    frame = np.dstack([DAMAGED] * channels) if channels else np.asfortranarray(DAMAGED)
    verdict = inspector.inspect(frame)
    assert (verdict.outcome, verdict.label) == ("finding", "damage")
    assert verdict == inspector.inspect(DAMAGED)
    assert sum(verdict.tiles[0].probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("frame", [SOUND / 255, SOUND[0], SOUND[:0], np.dstack([SOUND] * 2), SOUND[None, ..., None]])
def test_other_arrays_are_refused(inspector, frame):
    with pytest.raises(ValueError, match="a frame is uint8"):
        inspector.inspect(frame)


def test_a_frame_takes_the_verdict_of_its_most_serious_tile(inspector):
    frame = np.hstack([SOUND, 0 * SOUND, DAMAGED])
    rois = [(384 * index, 0, 384, 384) for index in range(3)]
    verdict = inspector.inspect(frame, rois)
    assert [tile.outcome for tile in verdict.tiles] == ["healthy", "unusable", "finding"]
    assert verdict.label == "damage"
    assert inspector.inspect(frame, rois[:2]).outcome == "unusable"
    with pytest.raises(ValueError, match="not inside the 1152x384 picture"):
        inspector.inspect(frame, [(1000, 0, 384, 384)])


@pytest.mark.parametrize(
    "frame, reason",
    [
        (SOUND // 40, "dark"),
        (np.full_like(SOUND, 250), "glare"),
        (np.full_like(SOUND, 70), "no rail"),
        (cv2.GaussianBlur(SOUND, (0, 0), 12), "blur"),
        (cv2.blur(SOUND, (1, 120)), "blur"),
        (noisy(cv2.GaussianBlur(DAMAGED, (0, 0), 20), 2), "blur"),
        (noisy(np.full_like(SOUND, 60), 15), "no rail"),
    ],
)
def test_what_cannot_be_seen_is_unusable(inspector, frame, reason):
    assert inspector.inspect(frame)[:4] == ("unusable", None, 0, reason)


def test_features_that_are_not_finite_are_unusable(inspector, monkeypatch):
    picture = Picture(SOUND)
    extraction = inspector.engine.extract(picture, [picture.whole])
    extraction.features[0, 3] = np.nan
    monkeypatch.setattr(inspector.engine, "extract_all", lambda cuts: extraction)
    assert inspector.inspect(SOUND)[:4] == ("unusable", None, 0, "features not finite")


def phone_photos(times):
    """Which photo shows what is model-labelled. Each is named by the time at which it was taken."""
    folder = shared("data/track-colour/valid/images")
    return [cv2.imread(str(next(folder.glob(f"*_{time}_*")))) for time in times]


def test_a_rail_seen_from_the_side_is_never_healthy(inspector):
    times = 101614, 101637, 101643, 102114, 102306, 102334, 102623, 102736, 102854, 102936, 102939, 113354
    assert "healthy" not in {inspector.inspect(photo).outcome for photo in phone_photos(times)}


def test_real_gaps_in_a_phones_photos_alarm(inspector):
    for photo in phone_photos((100346, 100356, 100358, 100431, 100831, 100853, 100859, 100904, 101130, 103114)):
        found = {each.label for each in inspector.inspect(photo).defects if each.outcome == "finding"}
        assert found & {"joint", "fracture"}


def test_threads_can_share_an_inspector(inspector):
    frames = [SOUND, DAMAGED] * 50
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inspector.inspect, frames)) == [inspector.inspect(SOUND), inspector.inspect(DAMAGED)] * 50
