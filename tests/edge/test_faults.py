"""Bad days, through the real commands."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from edge.survey.reader import Survey
from tests.edge.test_survey import film
from tests.edge.track import report, tops
from tests.helpers import ROOT, command_line, errors, finish, json_lines, program, require, run, start

RAIL = "..D..." * 10


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return film(tmp_path_factory.mktemp("faults") / "a.avi", tops(RAIL, 192), (RAIL,))


def with_fault(fault, *arguments):
    """edge-infer, after `fault` has run in its process."""
    return start("python", "-c", f"{fault}\nfrom edge.commands.infer import main\nraise SystemExit(main())", *arguments)


def saved(said):
    return {int(number) for number in re.findall(r"saved finding (\d+)", said)}


def on_a_small_disk(folder, options, script):
    """In a mount namespace of its own. The script's $DISK is copied to `folder` afterwards."""
    (folder / "disk").mkdir()
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-ec",
        f'mount -t tmpfs -o {options} tmpfs "$DISK"; eval "$0"; cp -r "$DISK"/. "$OUT"',
    ]
    env = {**os.environ, "DISK": str(folder / "disk"), "OUT": str(folder), "INFER": command_line("edge-infer")[0]}
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], env=env).returncode:
        pytest.skip("this system does not let a test mount a small disk of its own")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return finish(subprocess.Popen([*mount, script], env=env, **pipes))


def test_on_a_nearly_full_disk_pictures_go_and_findings_stay(recording, tmp_path):
    done = on_a_small_disk(tmp_path, "size=5m", f'"$INFER" "{recording}" --out "$DISK/s"')
    findings, _, summary = report(tmp_path / "s")
    assert "MB is free" in done.stderr and summary["state"] == "complete"
    assert [(row["class"], row["picture"]) for row in findings] == [("damage", "")] * 10


def test_findings_wait_while_something_else_fills_the_disk(recording, tmp_path):
    script = f"""
        "$INFER" --camera "{recording}" --out "$DISK/s" --frames 200 2>"$OUT/log" &
        until [ -e "$DISK/s/survey.db" ]; do sleep 0.1; done
        cat /dev/zero >"$DISK/other" || true
        until grep -q 'wait in memory' "$OUT/log"; do kill -0 $!; sleep 0.1; done
        sleep 1; rm "$DISK/other"; wait $!"""
    said = on_a_small_disk(tmp_path, "size=5m", script).stdout
    survey = Survey(tmp_path / "s")
    assert survey.state == "complete" and saved(said) == {row.id for row in survey.findings}
    assert survey.summary()["frames"] == 200 and len(survey.findings) >= 10


FULL_FOR_ONE_COMMIT = """
import itertools, os, subprocess, sys
from edge.commands.infer import main
from edge.survey.store import Store

real, calls, other = Store.commit, itertools.count(), os.environ["DISK"] + "/other"

def commit(store, batch):
    if next(calls) != int(sys.argv[1]):
        return real(store, batch)
    subprocess.run(["cp", "/dev/zero", other], stderr=subprocess.DEVNULL)
    try:
        return real(store, batch)
    finally:
        os.remove(other)

Store.commit = commit
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("commit", [0, 1])
def test_space_that_comes_back_just_after_a_failed_commit_loses_nothing(recording, tmp_path, commit):
    (tmp_path / "fault.py").write_text(FULL_FOR_ONE_COMMIT)
    script = f'"{sys.executable}" "$OUT/fault.py" {commit} --camera "{recording}" --out "$DISK/s" --frames 90'
    done, survey = on_a_small_disk(tmp_path, "size=5m", script), Survey(tmp_path / "s")
    assert "wait in memory" in done.stderr and survey.state == "complete" and survey.summary()["frames"] == 90
    assert saved(done.stdout) == {row.id for row in survey.findings} != set()


def test_a_read_only_folder_is_named(tmp_path):
    done = on_a_small_disk(tmp_path, "ro", '! "$INFER" --demo --out "$DISK/s"')
    assert "Cannot write the survey" in errors(done)[0] and "Read-only" in errors(done)[0]


def test_a_survey_that_vanishes_or_is_taken_twice(recording, tmp_path):
    process = start("edge-infer", "--camera", recording, "--out", tmp_path / "s")
    process.stdout.readline()
    assert "Another process" in errors(run("edge-infer", recording, "--out", tmp_path / "s", code=1))[0]
    assert report(tmp_path / "s")[2]["state"] == "still recording"
    (tmp_path / "s").rename(tmp_path / "gone")
    assert "survey" in errors(finish(process, code=1, timeout=30))[0]


def test_two_processes_fill_one_cache(tmp_path):
    both = [start("edge-infer", "--demo", "--json", env={"RAILEDGE_CACHE": str(tmp_path)}) for _ in range(2)]
    first, second = map(finish, both)
    assert first.stdout == second.stdout and "compiled forest" in first.stderr and len(list(tmp_path.iterdir())) == 1


def test_a_clock_that_starts_in_1970_and_jumps_gives_no_wrong_time(recording, tmp_path):
    clock = (  # it is set at the 30th frame, however long a busy machine takes to get there
        "import time; import edge.runtime.pipeline as p; real = time.time; start = real(); frames = []\n"
        "time.time = lambda: real() - start * (len(frames) < 30)\n"
        "texture_of = p.texture_of; p.texture_of = lambda *a: frames.append(1) or texture_of(*a)"
    )
    done = finish(with_fault(clock, "--camera", recording, "--surveys", tmp_path, "--json", "--frames", 60))
    times = [line["time_s"] for line in json_lines(done)]
    (folder,) = tmp_path.iterdir()
    years = [place.utc and time.gmtime(place.utc).tm_year for place in Survey(folder).trail]
    assert times == sorted(times) and times[-1] < 60 and set(years) == {None, time.gmtime().tm_year}


@pytest.mark.parametrize("fault, cause", [("1 / 0", "A worker failed"), ("time.sleep(999)", "A worker has hung")])
def test_a_worker_that_dies_or_hangs_ends_the_run_and_the_survey_resumes(recording, tmp_path, fault, cause):
    script = (
        "import itertools, time; import edge.runtime.pipeline as p; p.HANG_S = 2; calls = itertools.count()\n"
        f"real = p.texture_of; p.texture_of = lambda *a: {fault} if next(calls) == 40 else real(*a)"
    )
    assert cause in errors(finish(with_fault(script, recording, "--out", tmp_path / "s"), code=1, timeout=60))[0]
    assert report(tmp_path / "s")[1][-1]["reason"] == "survey cut short"
    run("edge-infer", recording, "--out", tmp_path / "s")
    assert len(Survey(tmp_path / "s").findings) == 10


SLOW_TO_CLOSE = """
import time, cv2, numpy
from edge.input.camera.opencv import ReplayCapture
def close(self):
    until = time.monotonic() + 2.5
    while time.monotonic() < until:
        {work}
    print("closed")
ReplayCapture.close = close
"""


@pytest.mark.parametrize("work, closed", [("cv2.blur(numpy.zeros((300, 300)), (9, 9))", 2), ("time.sleep(999)", 0)])
def test_ctrl_c_waits_for_cameras_that_are_slow_but_not_for_dead_ones(video, work, closed):
    process = with_fault(SLOW_TO_CLOSE.format(work=work), "--camera", video, "--camera", video, "--json")
    cameras = set()
    while len(cameras) < 2:
        cameras.add(json.loads(process.stdout.readline())["camera"])
    process.send_signal(signal.SIGINT)
    assert finish(process, timeout=60).stdout.count("closed") == closed


def test_a_closed_pipe_leaves_a_survey_that_resumes(recording, tmp_path):
    process = start("edge-infer", recording, "--out", tmp_path / "s")
    process.stdout.close()
    assert "error" not in process.stderr.read() and process.wait() == 1
    run("edge-infer", recording, "--out", tmp_path / "s", code=int(Survey(tmp_path / "s").state == "complete"))
    assert len(Survey(tmp_path / "s").findings) == 10


def after_a_power_cut(synced, inode, target):
    target.mkdir()
    listing = synced / str(inode)
    for line in listing.read_text().splitlines() if listing.exists() else ():
        child, is_folder, name = line.split(" ", 2)
        if is_folder == "1" and name not in (".", ".."):
            after_a_power_cut(synced, child, target / name)
        elif is_folder == "0":
            (target / name).write_bytes((synced / child).read_bytes() if (synced / child).exists() else b"")


@pytest.mark.parametrize("seed", range(4))
def test_what_was_reported_as_saved_outlasts_a_power_cut(recording, tmp_path, seed):
    require(os.path.isdir("/proc/self/fd"), "the power cut needs /proc")
    library, disk, synced = tmp_path / "power_cut.so", tmp_path / "disk", tmp_path / "synced"
    source = ROOT / "tests/stand_ins/power_cut.c"
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", str(library), str(source)], check=True)
    disk.mkdir()
    synced.mkdir()
    env = {"LD_PRELOAD": str(library), "SYNCED": str(synced)}
    process = start("edge-infer", "--camera", recording, "--surveys", disk / "new" / "surveys", env=env)
    said = "".join(process.stdout.readline() for _ in range(1 + 2 * seed))
    time.sleep(random.Random(seed).uniform(0, seed / 3))
    process.send_signal(signal.SIGKILL)
    said += process.communicate()[0]
    after_a_power_cut(synced, disk.stat().st_ino, tmp_path / "after")
    (folder,) = (tmp_path / "after/new/surveys").iterdir()
    survey = Survey(folder)
    assert survey.state == "cut short" and set() < saved(said) <= {row.id for row in survey.findings}
    assert all((folder / row.picture).read_bytes().endswith(b"\xff\xd9") for row in survey.findings)


@pytest.mark.parametrize("name, size", [("huge.tif", 2 * 10**9), ("large.jpg", 9 * 10**8)])
def test_a_huge_file_is_refused_unread(tmp_path, name, size):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    script = (
        "import atexit; from edge.tools.bench.memory import peak_rss_mb\natexit.register(lambda: print(peak_rss_mb()))"
    )
    done = finish(with_fault(script, tmp_path / name), code=1)
    assert name in errors(done)[0] and float(done.stdout.splitlines()[-1]) < 500


def test_a_huge_forest_is_refused_unread(bundle_copy):
    with (bundle_copy / "forest.npz").open("wb") as file:
        file.truncate(10**9)
    assert "past the limit" in errors(run("edge-infer", "--demo", "--model", bundle_copy, code=1))[0]


def test_a_survey_goes_on_when_stdout_is_full(recording, tmp_path):
    with open("/dev/full", "w") as full:
        words = command_line("edge-infer", recording, "--out", tmp_path / "s", "--json")
        done = finish(subprocess.Popen(words, stdout=full, stderr=subprocess.PIPE, encoding="utf-8"), code=1)
    assert len(errors(done)) == 1 and len(Survey(tmp_path / "s").findings) == 10


def test_a_resumed_survey_remembers_what_went_unread(recording, tmp_path):
    arguments = tmp_path / "gone.jpg", recording, "--out", tmp_path / "s"
    run("edge-infer", *arguments, "--frames", 20, code=1)
    assert "went unread" in errors(run("edge-infer", *arguments, code=1))[0]
