import contextlib
import json
import signal
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import pytest

from edge.input.camera.capture import without_secrets
from edge.input.camera.choose import CameraChoice, open_camera
from edge.input.demo import render_tile
from edge.input.gstreamer import library
from tests.helpers import errors, ffmpeg, finish, json_lines, run, start

JPEGS = [cv2.imencode(".jpg", render_tile("", seed))[1].tobytes() for seed in range(3)]


class MjpegCamera(socketserver.ThreadingMixIn, HTTPServer):
    daemon_threads = True
    state, period_s, sent = "well", 0.02, 0


class MjpegStream(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.state == "unplugged":
            return self.send_error(503)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for number in range(3000):
            time.sleep(self.server.period_s)
            if self.server.state == "unplugged":
                break
            jpeg = JPEGS[0 if self.server.state == "frozen" else number % len(JPEGS)]
            header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            try:
                self.wfile.write(b"" if self.server.state == "stalled" else header + jpeg + b"\r\n")
            except OSError:
                break
            self.server.sent += 1
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def camera():
    with MjpegCamera(("127.0.0.1", 0), MjpegStream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url = f"http://admin:hunter2@127.0.0.1:{server.server_port}/video.mjpg"
        yield server
        server.state = "unplugged"
        server.shutdown()


def read_until(process, wanted):
    watchdog = threading.Timer(40, process.kill)
    watchdog.start()
    try:
        return next(line for line in map(json.loads, process.stdout) if wanted(line))
    finally:
        watchdog.cancel()


@pytest.mark.parametrize("fault", ["unplugged", "stalled", "frozen"])
def test_a_lost_camera_is_reported_and_reopened(camera, fault):
    process = start("edge-infer", "--camera", camera.url, "--json")
    before = read_until(process, lambda line: line["frame"] >= 10)
    camera.state = fault
    lost = read_until(process, lambda line: "error" in line)
    camera.state = "well"
    after = read_until(process, lambda line: "error" not in line)
    process.send_signal(signal.SIGINT)
    done = finish(process, code=1)
    assert (lost["outcome"], lost["reason"]) == ("unusable", "camera lost")
    assert ("frozen" in lost["error"]) == (fault == "frozen")
    assert lost["time_s"] - before["time_s"] < 5
    assert after["frame"] > before["frame"] and after["label"] == "healthy"
    assert "hunter2" not in done.stderr + done.stdout + json.dumps(lost)


@pytest.mark.parametrize("through", ["gstreamer", "opencv"])
def test_a_slow_mjpeg_camera_starts_at_once_and_again_after_a_loss(camera, monkeypatch, through):
    """Time is counted in the camera's frames, which come five a second, so a busy machine changes nothing."""
    if through == "opencv":
        monkeypatch.setattr(library, "load", lambda: None)
    camera.period_s = 0.2
    with contextlib.closing(open_camera(CameraChoice(camera.url), threading.Event()).frames()) as frames:
        assert next(frames).picture.size == (384, 384) and camera.sent <= 5
        camera.state = "unplugged"
        assert next(frame for frame in frames if frame.error).reason == "camera lost"
        camera.state, camera.sent = "well", 0
        assert next(frames).picture and camera.sent <= 5


def test_ctrl_c_is_the_normal_end_of_a_camera_run(video):
    process = start("edge-infer", "--camera", video)
    assert "damage" in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "FPS" in finish(process).stdout


@pytest.mark.parametrize("size", ["320x240", "1920x1080"])
def test_a_replay_starts_at_its_first_frame_and_keeps_its_colour(size, tmp_path):
    film = tmp_path / "red.mp4"
    ffmpeg("-f", "lavfi", "-i", f"color=red:{size}:0.2", "-vf", "drawbox=c=blue:t=fill:enable=n", "-frames:v", 3, film)
    with contextlib.closing(open_camera(CameraChoice(str(film)), threading.Event()).frames()) as frames:
        picture = next(frames).picture
    assert picture.bgr(picture.whole)[9, 9].tolist() == pytest.approx([0, 0, 255], abs=4)


def test_frames_that_a_slow_reader_misses_are_counted(video):
    process = start("edge-infer", "--camera", video, "--json", "--frames", 60, *["--roi", "0,0,384,384"] * 40)
    process.stderr.readline()
    time.sleep(2)
    lines = json_lines(finish(process))
    assert sum(line["dropped"] for line in lines) == lines[-1]["frame"] + 1 - len(lines) > 0


@pytest.mark.parametrize("target", ["97", "/dev/video97", "nonsense"])
def test_an_absent_camera_gets_one_line(target):
    done = run("edge-infer", "--camera", target, code=1)
    assert len(errors(done)) == 1 and target in errors(done)[0]
    assert len(done.stderr.splitlines()) <= 3 and done.stdout == ""


def test_a_url_given_as_a_path_is_not_echoed():
    assert "hunter2" not in run("edge-infer", "rtsp://admin:hunter2@127.0.0.1:1/s", code=2).stderr


def test_a_region_that_the_camera_lacks_is_wrong_usage(video):
    assert "not inside" in run("edge-infer", "--camera", video, "--roi", "0,0,999,999", code=2).stderr


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@cam/1",
        "rtsp://admin:a@b/hunter2@cam/1",
        "http://cam/video?user=a&password=hunter2&size=2",
        "rtsp://admin:a hunter2@cam/1",
        "admin:hunter2@cam/1",
        'gst:rtspsrc location=rtsp://cam/1 user-pw="a hunter2"',
        "rtsp://cam/user=a&pwd=hunter2",
        "https://cam/live?access_token=hunter2",
    ],
)
def test_secrets_are_hidden(url):
    assert "hunter2" not in without_secrets(url) and "cam/" in without_secrets(url)
