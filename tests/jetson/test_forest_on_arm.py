import subprocess

import numpy as np

from edge.model.bundle import Bundle
from edge.model.forest import c_source
from edge.model.forest.compiler import C_FLAGS
from edge.model.heads.forest import NumpyForest
from tests.edge.test_forest import FOREST_MAIN, awkward_rows
from tests.helpers import program


def test_the_forest_gives_the_same_votes_on_aarch64(tmp_path):
    tables = Bundle().head.tables
    (tmp_path / "forest.c").write_text(c_source.generate(tables))
    (tmp_path / "main.c").write_text(FOREST_MAIN)
    flags = [flag for flag in C_FLAGS if flag != "-shared"]
    compiler = [program("aarch64-linux-gnu-gcc"), *flags, "-mcpu=cortex-a57", "-static"]
    subprocess.run([*compiler, "main.c", "-o", "main"], cwd=str(tmp_path), check=True)
    rows = awkward_rows(tables, 1000, seed=1)
    output = subprocess.check_output([program("qemu-aarch64-static"), str(tmp_path / "main")], input=rows.tobytes())
    np.testing.assert_array_equal(np.frombuffer(output), NumpyForest(tables).predict(rows).ravel())
