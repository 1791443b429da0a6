import os
import shutil

import pytest

from edge.inspector import Inspector
from edge.model.bundle import STARTER
from tests.helpers import run, unpack_fixture, write_classes, write_video


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["RAILEDGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "RAILEDGE_TOKEN"):  # no test opens the developer's browser
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def inspector(private_cache):
    with Inspector() as opened:
        yield opened


@pytest.fixture(scope="session")
def tile_model(tmp_path_factory):
    """The starter of 0.2.0. It judges each tile alone, as a user's own models do."""
    return unpack_fixture("starter-0.2", tmp_path_factory.mktemp("released")) / "starter"


@pytest.fixture(scope="session")
def tile_inspector(tile_model):
    with Inspector(tile_model) as opened:
        yield opened


@pytest.fixture
def tile_model_copy(tile_model, tmp_path):
    shutil.copytree(str(tile_model), str(tmp_path / "tiles"))
    return tmp_path / "tiles"


@pytest.fixture
def bundle_copy(tmp_path):
    shutil.copytree(str(STARTER), str(tmp_path / "bundle"))
    return tmp_path / "bundle"


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "rail.mp4")


@pytest.fixture(scope="session")
def rendered_classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("classes"), 20)


@pytest.fixture(scope="session")
def trained_run(rendered_classes, tmp_path_factory, private_cache):
    folder = tmp_path_factory.mktemp("runs") / "run"
    run("edge-train", rendered_classes, "--out", folder, "--epochs", 15, "--size", 64, "--seed", 3)
    return folder
