import shutil

import pytest

from edge.model.bundle import Bundle
from edge.model.forest.compiler import cached_library
from tests.stand_ins import gpu
from tests.stand_ins.jetson import BOARDS, MODULES, Jetson


@pytest.fixture(scope="session")
def new_jetson(private_cache):
    """Makes a board that has no engine yet. Its forest is compiled already, which would take seconds each time."""
    forest = cached_library(Bundle().head.tables)

    def make(root, board=BOARDS[0]):
        jetson = Jetson(root, board)
        (root / "cache").mkdir()
        shutil.copy(str(forest), str(root / "cache"))
        return jetson

    return make


@pytest.fixture
def nano(new_jetson, tmp_path):
    return new_jetson(tmp_path / "nano")


@pytest.fixture(scope="module")
def nano_in_process(new_jetson, tmp_path_factory):
    """The stand-ins for PyCUDA and TensorRT 8.2, importable here."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in new_jetson(tmp_path_factory.mktemp("nano")).env.items():
            patch.setenv(name, value)
        patch.syspath_prepend(str(MODULES))
        yield
    assert not gpu.violations and not gpu.allocations
