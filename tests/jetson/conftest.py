import pytest

from tests.stand_ins import gpu
from tests.stand_ins.jetson import MODULES, Jetson


@pytest.fixture
def nano(tmp_path):
    return Jetson(tmp_path / "nano")


@pytest.fixture(scope="module")
def nano_in_process(tmp_path_factory):
    """The stand-ins for PyCUDA and TensorRT 8.2, importable here."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in Jetson(tmp_path_factory.mktemp("nano")).env.items():
            patch.setenv(name, value)
        patch.syspath_prepend(str(MODULES))
        yield
    assert not gpu.violations and not gpu.allocations
