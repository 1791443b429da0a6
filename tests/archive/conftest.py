import cv2
import pytest

from tests.archive.recordings import results
from tests.edge.track import outdoors
from tests.helpers import run


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Four blocks of outdoor track, in which the rail is followed from frame to frame."""
    path = tmp_path_factory.mktemp("long") / "long.avi"
    track = outdoors(["..D..S...D.J..D...." * 3], size=(640, 360))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 360))
    for number in range(220):
        writer.write(track.frame(45 * number))
    writer.release()
    return path


@pytest.fixture(scope="session")
def one_pass(long_video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-pass") / "long"
    run("edge-infer", long_video, "--out", folder)
    assert len(results(folder)[0]) >= 6
    return results(folder)
