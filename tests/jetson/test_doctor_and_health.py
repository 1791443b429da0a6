import json
import re

import pytest

from edge.tools.bench.health import parse_tegrastats
from tests.helpers import run
from tests.stand_ins.jetson import NANO_STATS


def checks(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_a_desktop_passes_without_a_camera_or_a_gpu():
    found = checks(run("edge-doctor", "--json"))
    assert {"system", "numpy", "gstreamer", "compiler", "gpu", "camera", "disk", "clock", "bundle"} <= set(found)
    assert all(check["fix"] for check in found.values() if check["status"] != "ok")


def test_each_fault_of_a_board_comes_with_its_fix(nano):
    nano.write("etc/nv_tegra_release", "# R32 (release), REVISION: 6.1, GCID: 1")
    nano.write("sys/devices/virtual/thermal/cooling_device1/cur_state", "3")
    nano.script("nvpmodel", "echo 'NV Power Mode: 5W'")
    nano.script("nvcc", "exit 127")
    env = {**nano.with_faults("no-device"), "STAND_IN_BOARD": "nano:8.0.1.6", "CC": "no-such-compiler"}
    found = checks(run("edge-doctor", "--json", "--model", nano.root, env=env, code=1))
    fixes = {
        "system": "JetPack 4.6.1",
        "tensorrt": "JetPack 4.6.1",
        "gpu": "adduser",
        "nvcc": "nvidia-jetpack",
        "compiler": "gcc",
        "camera": "Plug it in",
        "power mode": "nvpmodel -m 0",
        "temperature": "fan",
        "bundle": "edge-export",
    }
    assert {name: fix in found[name]["fix"] for name, fix in fixes.items()} == dict.fromkeys(fixes, True)


def test_a_broken_library_is_reported_not_fatal(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    found = checks(run("edge-doctor", "--json", env={"PYTHONPATH": str(tmp_path)}, code=1))
    assert "libGL" in found["cv2"]["detail"] and found["clock"]


def test_the_self_test_compares_each_engine_and_gives_nothing_away(nano, tmp_path):
    camera = "rtsp://admin:hunter2@127.0.0.1:1/depot-north"
    arguments = ["--self-test", tmp_path / "out.json", "--camera", camera]
    done = run("edge-doctor", *arguments, env=nano.with_faults("inexact-fp32"), code=1)
    text = (tmp_path / "out.json").read_text()
    report = json.loads(text)
    status = {check["name"]: check["status"] for check in report["checks"]}
    assert [status[f"{precision} on tensorrt"] for precision in ("int8", "fp16", "fp32")] == ["ok", "ok", "fail"]
    assert [each["preprocessing_error"] <= 1 for each in report["engines"]] == [True, True]
    assert len(text) < 10_000 and "hunter2" not in done.stdout + done.stderr
    assert not any(secret in text for secret in ("hunter2", "127.0.0.1", "depot", str(tmp_path)))


@pytest.mark.parametrize(
    "line, expected",
    [
        (NANO_STATS, {"cpu_mhz": 1479, "gpu_percent": 9, "gpu_mhz": 921, "watts": 4.5}),
        ("RAM 330/3964MB CPU [12%,off] GR3D_FREQ 0% CPU@23C", {"gpu_percent": 0}),
        (
            "01-02-2027 10:00:00 CPU [1%@729,2%@1510] GR3D_FREQ 12%@[624,0] VDD_IN 7200mW/7000mW VDD_SOC 1400mW/1400mW",
            {"cpu_mhz": 1510, "gpu_percent": 12, "gpu_mhz": 624, "watts": 7.2},
        ),
        ("VDD_GPU_SOC 5000mW/5000mW/5139mW VDD_CPU_CV 1000mW/900mW/1200mW", {"watts": 6}),
        ("", {}),
    ],
)
def test_tegrastats(line, expected):
    assert parse_tegrastats(line) == expected


def test_bench_adds_the_boards_health(nano, tmp_path):
    report = json.loads(run("edge-bench", "--json", "--seconds", 2, "--plot", tmp_path / "a.svg", env=nano.env).stdout)
    assert (report["backend"], report["precision"], len(report["fps_over_time"])) == ("tensorrt", "fp16", 2)
    shown = [report["board"][key] for key in ("power_mode", "gpu_mhz", "watts", "peak_celsius", "throttled")]
    assert shown == ["MAXN", 921, 4.5, 61.5, False]
    nano.write("sys/devices/virtual/thermal/cooling_device1/cur_state", "1")
    assert re.search("throttled +True", run("edge-bench", "--seconds", 0.2, env=nano.env).stdout)
