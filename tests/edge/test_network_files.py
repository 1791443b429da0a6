import shutil

import pytest

from edge.vision import network_files
from edge.vision.network_shapes import FOLLOW
from engines.errors import EngineError


@pytest.mark.parametrize("kept_bytes", [0, 2, 1000])
def test_a_network_file_that_is_cut_short_gets_a_message(tmp_path, monkeypatch, kept_bytes):
    shutil.copy(str(network_files.NETWORKS / "follow.onnx"), str(tmp_path))
    (tmp_path / "follow.npz").write_bytes((network_files.NETWORKS / "follow.npz").read_bytes()[:kept_bytes])
    monkeypatch.setattr(network_files, "NETWORKS", tmp_path)
    with pytest.raises(EngineError, match="Install railedge again"):
        network_files.StoredNetwork.load(FOLLOW)
