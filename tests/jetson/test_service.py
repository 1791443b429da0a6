import re
import shlex
import signal
import socket
import subprocess
import time

import pytest

from tests.edge.test_camera import camera  # noqa: F401 - a fixture
from tests.edge.track import gaps, report
from tests.helpers import ROOT, finish, json_lines, program, run, start, write_tile

UNIT = (ROOT / "systemd" / "railedge.service").read_text()
# Each with the systemd release that brought it. A newer systemd-analyze cannot tell.
DIRECTIVES = {
    **dict.fromkeys(("Description", "Documentation", "After", "Type", "User", "ExecStart", "ExecStopPost"), 200),
    **dict.fromkeys(("TimeoutStartSec", "WatchdogSec", "Restart", "RestartSec", "RestartPreventExitStatus"), 200),
    **dict.fromkeys(("Environment", "WorkingDirectory", "NoNewPrivileges", "LimitCORE", "WantedBy"), 200),
    **{"ProtectHome": 214, "StartLimitIntervalSec": 230, "ReadWritePaths": 231, "ProtectSystem": 232},
    **{"CacheDirectory": 235, "StateDirectory": 235},
}


def test_the_unit_is_valid_on_systemd_237(tmp_path):
    settings = dict(re.findall(r"^(\w+)=(.*)$", UNIT, re.MULTILINE))
    assert max(DIRECTIVES[name] for name in settings) <= 237
    assert [settings[name] for name in ("Type", "User", "ProtectHome")] == ["notify", "railedge", "read-only"]
    (tmp_path / "railedge.service").write_text(UNIT.replace("/usr/local/bin/edge-infer", "/bin/true"))
    command = [program("systemd-analyze"), "verify", str(tmp_path / "railedge.service")]
    assert b"railedge" not in subprocess.check_output(command, stderr=subprocess.STDOUT)


@pytest.mark.parametrize("result, restarts", [("success", False), ("watchdog", True), ("exit-code", True)])
def test_the_csi_daemon_is_restarted_after_a_failure(nano, result, restarts):
    nano.script("systemctl", 'echo "$@"')
    command = shlex.split(re.search(r"ExecStopPost=-\+(.*)", UNIT).group(1).replace("$$", "$"))
    output = subprocess.check_output(command, env={**nano.env, "SERVICE_RESULT": result})
    assert (b"try-restart nvargus-daemon" in output) == restarts


def test_the_watchdog_is_fed_only_while_frames_are_judged(camera, tmp_path):  # noqa: F811
    (tmp_path / "settings").write_text(
        (ROOT / "systemd/railedge.conf")
        .read_text()
        .replace("= auto", f"= {camera.url}")
        .replace("/var/lib/railedge", str(tmp_path))
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0railedge-{camera.server_port}")
        env = {"NOTIFY_SOCKET": f"@railedge-{camera.server_port}", "WATCHDOG_USEC": "1000000"}
        process = start("edge-infer", "--settings", tmp_path / "settings", env=env, cwd=str(tmp_path))
        systemd.settimeout(30)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        camera.state, unplugged = "unplugged", time.monotonic()
        systemd.settimeout(2)
        with pytest.raises(socket.timeout):
            while time.monotonic() - unplugged < 10:
                systemd.recv(99)
        camera.state = "well"
        systemd.settimeout(30)
        assert systemd.recv(99) == b"WATCHDOG=1"
    process.send_signal(signal.SIGTERM)
    finish(process, code=1)
    (folder,) = (tmp_path / "surveys").iterdir()
    assert "camera lost" in [reason for reason, _, _ in gaps(report(folder)[1])]
    assert not any(b"hunter2" in path.read_bytes() for path in folder.iterdir() if path.is_file())


@pytest.mark.parametrize(
    "text",
    [
        "roi = 0,0,100,100 5,5,200,200\nprecision = fp32\n",
        '\ufeff[railedge]\r\n\r\n  ROI=0, 0, 100, 100  5, 5, 200, 200  # both\r\n    Precision = "FP32"\r\nmodel =\r\n',
    ],
)
def test_settings_as_people_save_them(tmp_path, text):
    (tmp_path / "settings").write_bytes((text + "camera = 97\n").encode())
    options = [write_tile(tmp_path / "a.jpg"), "--json", "--settings", tmp_path / "settings"]
    done = run("edge-infer", *options)
    assert [tile["width"] for tile in json_lines(done)[0]["tiles"]] == [100, 200] and "fp32 trunk" in done.stderr
    assert "int8 trunk" in run("edge-infer", *options, "--precision", "int8").stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("\nrtsp://a:hunter2@cam/\n", "line 2 is not `name = value`"),
        ("a:hunter2@cam/?b=c\n", "unknown setting"),
        ("line = A\nLine = B\n", "line 2 repeats"),
        ("camera-fps = fast\n", "--camera-fps"),
    ],
)
def test_wrong_settings_are_named_without_their_secrets(tmp_path, text, cause):
    (tmp_path / "settings").write_text(text)
    done = run("edge-infer", "--settings", tmp_path / "settings", code=2)
    assert cause in done.stderr and "hunter2" not in done.stderr
