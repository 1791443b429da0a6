import contextlib
import functools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import cv2
import pytest

from edge.input.demo import render_tile
from tests import forked

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def require(present, reason):
    """Skip for want of something, except in CI, which has to provide it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    require((SHARED / relative).exists(), f"../shared/{relative} is absent")
    return SHARED / relative


def seeds(count):
    """For a slow test on random inputs. The Nano's Python repeats only the first two."""
    return range(count if sys.version_info >= (3, 7) else 2)


def program(name):
    require(shutil.which(name), f"{name} is not installed")
    return shutil.which(name)


def conda_python(version, prefix):
    create = [program("micromamba"), "create", "-qy", "--override-channels", "-c", "conda-forge", "-p", prefix]
    subprocess.run([*create, f"python={version}", "pip"], check=True)
    return prefix / "bin/python"


def command_line(name, *arguments):
    return [str(Path(sys.executable).parent / name), *map(str, arguments)]


def start(name, *arguments, env=None, cwd=None):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    return subprocess.Popen(command_line(name, *arguments), env={**os.environ, **(env or {})}, cwd=cwd, **pipes)


def finish(process, code=0, timeout=600):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert "Traceback" not in stderr and "MISUSE" not in stderr, stderr
    assert process.returncode == code, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(name, *arguments, code=0, **options):
    """With `env` or `cwd`, the command starts from its script in a new interpreter, as it does with `start`."""
    if forked.can_run(name) and not options:
        return finish(forked.Command(name, arguments), code)
    return finish(start(name, *arguments, **options), code)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@contextlib.contextmanager
def serving(name, *arguments, code=0, **options):
    """A command that runs until Ctrl-C. Gives the address that it prints."""
    process = start(name, *arguments, **options)
    try:
        said = ""
        for line in process.stderr:
            said += line
            if "http://" in line:
                break
        assert "http://" in said, said
        yield said.split()[-1]
    finally:
        process.send_signal(signal.SIGINT)
        finish(process, code, timeout=30)


def fetch(url, content=None, **headers):
    """The status and the body. With `content`, it is posted as JSON."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    body = None if content is None else json.dumps(content).encode()
    request = urllib.request.Request(url, body, {"Content-Type": "application/json", **headers})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def mutations(content, count):
    """Seeded copies of a file, each with a few bytes changed, a stretch dropped or doubled, or its end cut off."""
    chance = random.Random(len(content))
    for _ in range(count):
        changed = bytearray(content)
        for _ in range(chance.choice([1, 1, 2, 8])):
            at, length = chance.randrange(len(changed) + 1), chance.choice([1, 1, 4, 30])
            noise = bytes(chance.choice(b'\0\1\x7f\xff0199,.:+-e"[{<\n ') for _ in range(length))
            changed[at : at + length] = chance.choice([noise, noise, noise, b"", changed[at : at + length] * 2])
        yield bytes(changed if chance.random() < 0.8 else changed[: chance.randrange(len(changed) + 1)])


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def errors(done):
    return [line for line in done.stderr.splitlines() if line.startswith("error: ")]


def unpack_fixture(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xf", str(ROOT / f"tests/fixtures/{name}.tar.xz"), "-C", str(folder)], check=True)
    return folder


@functools.lru_cache(maxsize=1000)
def rendered_tile(mark, seed):
    """Many rails and sets share their tiles, so it is read-only."""
    tile = render_tile(mark, seed)
    tile.flags.writeable = False
    return tile


def write_tile(path, mark="", seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), rendered_tile(mark, seed))[1].tobytes())
    return path


def write_classes(folder, count, first_seed=0):
    for name, mark in (("healthy", ""), ("damage", "damage"), ("joint", "joint")):
        for seed in range(first_seed, first_seed + count):
            write_tile(folder / name / f"{seed}.jpg", mark, 1000 * len(mark) + seed)
    return folder


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def write_video(path, frames=30, *options):
    """Rendered tiles at 30 frames/s, with damage in every tenth frame from frame 5."""
    stills = path.parent / ".stills"
    for number in range(frames):
        write_tile(stills / f"{number}.bmp", "damage" if number % 10 == 5 else "", number)
    ffmpeg("-r", 30, "-i", stills / "%d.bmp", *(options or ("-pix_fmt", "yuv420p", "-crf", 12)), path)
    return path
