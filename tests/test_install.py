import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT, program, write_tile


def call(*command, cwd, check=True):
    return subprocess.run(list(map(str, command)), cwd=cwd, check=check, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it would be committed."""
    copy, git = tmp_path_factory.mktemp("repository"), program("git")
    for name in call(git, "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    call(git, "init", cwd=copy)
    call(git, "add", ".", cwd=copy)
    call(git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Test", cwd=copy)
    return copy


def test_the_readmes_first_command_works_and_replaces_another_pythons_environment(repository):
    stale = repository / ".venv/bin"
    stale.mkdir(parents=True)
    for name in ("python", "pip"):
        (stale / name).write_text("#!/bin/sh\necho 3.11\n")
        (stale / name).chmod(0o755)
    done = call(repository / "scripts/demo", cwd=repository)
    assert "Making .venv again" in done.stderr and "finding: damage" in done.stdout
    assert f"Python {(ROOT / '.python-version').read_text().strip()}." in call(stale / "python", "-V", cwd=ROOT).stdout


@pytest.mark.parametrize("given", ["", sys.executable])
def test_a_missing_python_is_named_and_the_environment_is_kept(tmp_path, given):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / ".python-version").write_text("3.99\n")
    (tmp_path / ".venv/kept").mkdir(parents=True)
    done = subprocess.run(
        tmp_path / "scripts/demo", env={**os.environ, "PYTHON": given}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "needs Python 3.99" in done.stderr and given in done.stderr
    assert (tmp_path / ".venv/kept").is_dir()


def test_a_wheel_and_a_git_url_run_elsewhere_without_pytorch(repository, tmp_path):
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    call(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=repository)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    packages = {name.split("/")[0] for name in packed}
    assert set(call(program("git"), "ls-files", *packages, cwd=repository).stdout.splitlines()) - packed == set()
    write_tile(tmp_path / "recordings/1.jpg", "damage")
    tools = tmp_path / "venv" / "bin"
    for source in (wheel, f"git+{repository.as_uri()}"):
        call(tools / "pip", "install", "--no-compile", source, cwd=tmp_path)
        done = call(tools / "edge-infer", "--demo", cwd=tmp_path)
        call(tools / "edge-infer", "--demo", "--surveys", "surveys", cwd=tmp_path)
        call(tools / "edge-report", max(tmp_path.glob("surveys/*")), "--html", "report.html", cwd=tmp_path)
        assert "int8 trunk" in done.stderr and "finding: damage" in done.stdout
        call(tools / "edge-archive", "recordings", "--out", "archived", cwd=tmp_path)
        call(tools / "edge-report", "archived", "--html", "register.html", cwd=tmp_path)
        done = call(tools / "edge-train", ".", "--out", "run", cwd=tmp_path, check=False)
        assert done.returncode == 1 and "pip install '.[train]'" in done.stderr and "Traceback" not in done.stderr
        assert "torch" not in call(tools / "pip", "list", cwd=tmp_path).stdout
        call(tools / "pip", "uninstall", "--yes", "railedge", cwd=tmp_path)
