"""A real Dask scheduler and two workers, each a process of its own on loopback."""

import importlib.util
import json
import os
import random
import socket
import subprocess
import sys
import threading

import psutil
import pytest

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.verdict import Verdict
from edge.core.view import View
from edge.runtime.share import TiledFrame
from edge.tools.archive.blocks import BLOCK_FRAMES, Exchange, OwnersShare, PartnersShare
from tests.archive.recordings import archive, outcomes, process_reading, record, results
from tests.helpers import errors, finish, free_port, require, run, start, wait_until

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require(importlib.util.find_spec("distributed"), "Dask is not installed")
    import distributed

    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"

    def launch(program, *arguments):
        words = [sys.executable, "-m", f"distributed.cli.dask_{program}", *map(str, arguments), *ON_LOOPBACK]
        return subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    processes = [launch("scheduler", "--port", port)]
    try:
        worker = ("--nthreads", 1, "--no-nanny", "--memory-limit", 0, "--local-directory", folder)
        processes += [launch("worker", address, *worker) for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def owner_among(address):
    """Waits for both workers to be busy, and gives the process of the one that makes the survey."""
    import distributed

    with distributed.Client(address, timeout=120) as client:
        pids = client.run(os.getpid)
        wait_until(lambda: all(client.processing().values()), 120)
        (worker,) = (name for name, (task,) in client.processing().items() if task.startswith("make_survey"))
    return psutil.Process(pids[worker])


def test_a_cluster_makes_the_surveys_and_names_a_bad_file(cluster, tmp_path):
    for name in "ab":
        record(tmp_path / f"in/{name}.avi")
    (tmp_path / "in/bad.mp4").write_bytes(b"no video")
    made = archive(tmp_path / "in", tmp_path / "out", "--scheduler", cluster[0], code=1)
    assert outcomes(made) == {"a.avi": "made", "b.avi": "made", "bad.mp4": "failed"}
    assert "bad.mp4: it is damaged" in made["bad.mp4"]["errors"][0] and made["a.avi"]["findings"] > 0
    assert not (tmp_path / "out/.working").exists()


def test_a_long_video_is_split_and_gives_what_one_pass_gives(cluster, tmp_path, long_video, one_pass):
    address = cluster[0]
    command = start("edge-archive", long_video.parent, "--out", tmp_path, "--scheduler", address, "--json")
    # On so short a video a partner may never get ahead, so the owner is held until one has.
    owner = owner_among(address)
    owner.suspend()
    try:
        wait_until(lambda: len(list(tmp_path.glob(".working/**/*.block"))) >= 2, 120)
    finally:
        owner.resume()
    line = json.loads(finish(command).stdout)
    assert 0 < line["frames_by_partners"] < line["frames"] == 220
    assert results(tmp_path / "long") == one_pass


def test_the_other_worker_takes_over_from_a_killed_one(cluster, tmp_path, long_video, one_pass):
    address, workers = cluster
    command = start(
        "edge-archive", long_video.parent, "--out", tmp_path, "--scheduler", address, "--split", 1, "--json"
    )
    wait_until(lambda: any(tmp_path.glob(".working/*/*/survey.db")) and process_reading(workers, long_video), 120)
    process_reading(workers, long_video).kill()
    assert json.loads(finish(command).stdout)["outcome"] == "made"
    assert results(tmp_path / "long") == one_pass and sorted(each.poll() or 0 for each in workers) == [-9, 0]


def test_a_scheduler_that_does_not_answer_is_named(cluster, tmp_path):
    record(tmp_path / "in/a.avi")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = run("edge-archive", tmp_path / "in", "--out", tmp_path / "out", "--scheduler", address, code=1)
    assert f"Cannot reach the Dask scheduler at {address}" in errors(done)[0]


@pytest.mark.parametrize("seed", range(20))
def test_the_owner_gets_each_frames_own_result_whatever_its_partners_do(tmp_path, seed):
    """The partners run at any pace, may die, and may see other rails. Some of their blocks are spoilt."""
    chance, exchange = random.Random(seed), Exchange(tmp_path, b"secret", ["a", "b"])
    frames = [
        Frame(name, number, None, 0.0, time_s=number / 30) for name in "ab" for number in range(3 * BLOCK_FRAMES + 5)
    ]

    def judge(tiled):
        return [Result(frame, Verdict.unusable(frame.name), view=view) for frame, view, _ in tiled]

    def steps(share, errs):
        left = [TiledFrame(frame, View(turned=errs and chance.random() < 0.3), 0.0) for frame in frames]
        while left:
            count = chance.randint(1, 16)
            yield share.results(left[:count], judge)
            del left[:count]
        yield share.results([], judge)

    owner = OwnersShare(exchange)
    partners = [steps(PartnersShare(exchange, threading.Event()), errs) for errs in (False, True)]
    got = []
    for batch in steps(owner, False):
        got += batch
        for _ in range(chance.choice([0, 2, 12])):
            next(chance.choice(partners), None)
        if chance.random() < 0.02:
            partners[1] = iter(())
        for path in exchange.waiting()[:1] if chance.random() < 0.03 else ():
            path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert got == judge([TiledFrame(frame, View(), 0.0) for frame in frames]) and owner.frames_taken > 0
