"""The installer on each board's Python, under another root, with the system's own tools replaced by recorders."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, conda_python, json_lines, program, require, run, shared
from tests.stand_ins.jetson import BOARDS, MODULES, Jetson

PYTHON36 = ROOT / ".venv36" / "bin" / "python"
LOCKS = {"3.6": "cp36m", "3.8": "cp38", "3.10": "cp310", "3.12": "cp312"}
TENSORRT = {"3.6": BOARDS[0], "3.8": BOARDS[1], "3.10": BOARDS[3], "3.12": BOARDS[3]}
SYSTEM_PACKAGES = {
    "3.8": "numpy==1.17.4 packaging==20.3 pyparsing==2.4.6 setuptools==45.2.0 opencv-python-headless==4.5.4.60",
    "3.10": "numpy==1.21.5 packaging==21.3 pyparsing==2.4.7 setuptools==59.6.0 opencv-python-headless==4.8.0.76",
    "3.12": "numpy==1.26.4 packaging==24.0 setuptools==68.1.2 opencv-python-headless==4.6.0.66",
}


@pytest.fixture
def python36():
    require(PYTHON36.exists(), "scripts/test-python36 has not made its environment")
    return PYTHON36


def download(python, version, folder, *options):
    lines = (ROOT / "requirements" / f"jetson-{version}.txt").read_text().splitlines()
    pins = [line.split()[0] for line in lines if not line.startswith("#") and "built on the board" not in line]
    command = [python, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:", "-d", folder]
    subprocess.run([*command, *options, *pins], check=True)
    return pins


@pytest.mark.parametrize("version", LOCKS)
def test_every_locked_package_has_a_wheel_for_aarch64(tmp_path, version):
    glibc = ["manylinux2014", "manylinux_2_27"] + ([] if version == "3.6" else ["manylinux_2_28"])
    target = ["--python-version", version, "--abi", LOCKS[version], *(f"--platform={each}_aarch64" for each in glibc)]
    assert len(download(sys.executable, version, tmp_path, *target)) == len(list(tmp_path.glob("*.whl")))


def test_python_36_gives_the_labels_of_this_python(python36):
    arguments = [shared("data/rail-tiles/val"), "--json"]
    old = subprocess.run(
        [python36.with_name("edge-infer"), *arguments], capture_output=True, encoding="utf-8", check=True
    )
    pairs = list(zip(json_lines(old), json_lines(run("edge-infer", *arguments)), strict=True))
    assert "int8 trunk" in old.stderr and sum(a["label"] == b["label"] for a, b in pairs) >= 0.99 * len(pairs)


def system_python(version, prefix):
    """That Ubuntu's Python, with its own old packaging tools and JetPack's release of OpenCV."""
    install = [
        conda_python(version, prefix),
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--only-binary",
        ":all:",
    ]
    subprocess.run([*install, *SYSTEM_PACKAGES[version].split()], check=True)
    return prefix / "bin/python"


def offline_board(python, version, tmp_path):
    """Gives a board, the installer in a folder prepared for it, and a function that runs a command there."""
    board, folder = Jetson(tmp_path / "root", TENSORRT[version]), tmp_path / "usb stick"
    packages = [path.parent.name for path in ROOT.glob("*/__init__.py") if path.parent.name != "tests"]
    folder.mkdir()
    names = ("setup.py", "README.md", "LICENSE", "requirements", "scripts", "systemd", *packages)
    subprocess.run(["cp", "-r", *names, folder], cwd=ROOT, check=True)
    download(python, version, folder / "offline" / "wheels")
    if version == "3.6":
        source = [python, "-m", "pip", "download", "-q", "--no-deps", "paho-mqtt==1.6.1"]
        subprocess.run([*source, "-d", folder / "offline" / "wheels"], check=True)
    (folder / "offline" / "python").write_text(version)
    shutil.copytree(ROOT / "tests", tmp_path / "lent" / "tests")  # the stand-ins, without the checkout's railedge
    for name in ("apt-get", "systemctl", "useradd", "usermod", "chgrp"):
        board.script(name, f'echo {name} "$@" >>"{tmp_path}/calls"')
    board.script("dpkg-query", 'case "$*" in *python3-gi) exit 1;; *) echo install ok installed;; esac')
    env = {**os.environ, **board.env, "DESTDIR": str(board.root), "PYTHON": str(python), "PIP_NO_INDEX": "1"}
    env.update(PYTHONPATH=f"{MODULES}:{tmp_path / 'lent'}", PIP_NO_COMPILE="0")  # to pip, 0 means `do not compile`

    def call(*command):
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return board, folder / "scripts" / "install-jetson", call


@pytest.mark.parametrize("version", SYSTEM_PACKAGES)
def test_each_orins_lock_installs_beside_its_ubuntus_packages_and_makes_a_report(version, video, tmp_path):
    board, installer, call = offline_board(system_python(version, tmp_path / "system"), version, tmp_path)
    call(installer)
    commands = board.root / "usr/local/bin"
    assert "int8 trunk on tensorrt" in call(commands / "edge-infer", video, "--out", "survey")
    call(commands / "edge-report", "survey", "--html", "report.html", "--csv", "findings.csv")
    assert "damage" in (tmp_path / "findings.csv").read_text()


def test_offline_install_again_and_uninstall(python36, tmp_path):
    board, installer, call = offline_board(python36, "3.6", tmp_path)
    settings = board.root / "etc/railedge/railedge.conf"
    assert "Building the fp16 engine" in call(installer)
    assert settings.stat().st_mode & 0o777 == 0o640
    calls = (tmp_path / "calls").read_text()
    assert "--no-install-recommends python3-gi\n" in calls and "useradd --system" in calls and "enable" not in calls
    assert (board.root / "opt/railedge/lib/python3.6/site-packages/engines/cuda/preprocess.cu").exists()
    demo = call(board.root / "usr/local/bin/edge-infer", "--demo")
    assert "fp16 trunk on tensorrt" in demo and "Building" not in demo and not (board.root / "cache").exists()

    settings.write_text("camera = 3\n")
    board.write("var/lib/railedge/mine", "kept")
    assert "Building the fp16 engine" not in call(installer)
    for _ in range(2):
        call(installer, "--uninstall")
    left = [
        path.name for top in ("opt", "usr", "var", "etc") for path in (board.root / top).rglob("*") if path.is_file()
    ]
    assert sorted(left) == ["mine", "nv_tegra_release", "railedge.conf"] and settings.read_text() == "camera = 3\n"


def test_the_scripts_pass_shellcheck():
    scripts = [path for path in (ROOT / "scripts").iterdir() if os.access(path, os.X_OK)]
    assert subprocess.run([program("shellcheck"), "-e", "SC1091", ROOT / ".ci/run", *scripts]).returncode == 0
