"""The live page with several cameras."""

import signal

from playwright.sync_api import expect

from tests.edge.test_camera import camera  # noqa: F401
from tests.edge.track import tops, view, write_run
from tests.helpers import finish, start


def test_each_camera_has_its_picture_and_a_lost_one_is_named(page, camera, tmp_path):  # noqa: F811
    film = write_run(tmp_path / "near.avi", (view(["......"], top) for top in tops("......", 100)))
    cameras = ("--camera", film, "--camera", camera.url, "--camera-name", "near", "--camera-name", "far")
    process = start("edge-infer", *cameras, "--out", tmp_path / "s", "--listen", 0)
    try:
        page.goto(next(line for line in process.stderr if "http://" in line).split()[-1])
        near, far = page.locator("#cameras figure").all()
        for figure in (near, far):
            expect(figure.locator("img")).to_be_visible(timeout=30_000)
        camera.state = "unplugged"
        expect(page.locator("#headline")).to_have_text("Camera far: not inspecting: camera lost", timeout=30_000)
        expect(far).to_contain_text("Not inspecting: camera lost")
        expect(near).to_contain_text("exposure")
        page.screenshot(path=str(tmp_path / "live.png"))
    finally:
        process.send_signal(signal.SIGINT)
    assert "camera lost, camera far" in finish(process, code=1).stdout
