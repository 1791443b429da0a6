"""The workstation's commands are installed on a Jetson too, where they must say what they need."""

import subprocess
import sys

import pytest

from tests.forked import TRAINING_COMMANDS
from tests.helpers import ROOT


@pytest.mark.parametrize("module", sorted(TRAINING_COMMANDS.values()))
def test_training_and_export_name_the_python_that_they_need(module):
    older = "import sys; sys.version_info = min(sys.version_info[:3], (3, 13, 0))"
    script = f"{older}; from {module} import main; main(['--help'])"
    done = subprocess.run([sys.executable, "-c", script], cwd=str(ROOT), stderr=subprocess.PIPE, encoding="utf-8")
    wanted = (ROOT / ".python-version").read_text().strip()
    assert done.returncode == 1 and done.stderr.startswith(f"error: Training and export need Python {wanted},")
