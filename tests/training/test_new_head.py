"""A new head takes what docs/architecture.md says: two modules and a registration."""

import shutil
import subprocess
import sys

from tests.helpers import ROOT

DEVICE = """
import numpy as np
from edge.model.heads.base import Head

class HEAD(Head):
    file_name, implementation, description = "nearest.npz", "numpy", "nearest mean"

    @classmethod
    def load(cls, arrays, features, vote):
        head = cls(features, len(arrays["means"]))
        head.means = arrays["means"]
        return head

    def _predict(self, rows):
        return np.eye(self.classes)[np.linalg.norm(rows[:, None] - self.means, axis=2).argmin(axis=1)]
"""
TRAINER = """
import numpy as np
from training.heads.base import TrainedHead

class HEAD(TrainedHead):
    kind = "nearest"

    def __init__(self, means):
        self.means = means

    @classmethod
    def fit(cls, network, rows, recipe, seed):
        return cls(np.array([rows.features[rows.labels == each].mean(axis=0) for each in np.unique(rows.labels)]))

    @classmethod
    def load(cls, folder):
        return cls(np.load(folder / "means.npy"))

    def save(self, folder):
        np.save(folder / "means.npy", self.means)

    def arrays(self):
        return {"means": self.means}

    def describe(self, features, vote):
        return "the nearest class mean"
"""
COMMANDS = """
import sys
from edge.inspector import Inspector
from export.command import main as export
from training.command import main as train

assert not train([sys.argv[1], "--out", "run", "--head", "nearest", "--epochs", "0", "--size", "32"])
assert not export(["run", "--out", "bundle"])
print(Inspector("bundle").describe())
"""


def test_two_modules_and_a_registration_make_a_head(tmp_path, rendered_classes):
    for package in ("engines", "calibration", "edge", "railedge", "training", "export"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("starter"))
    (tmp_path / "edge/model/heads/nearest.py").write_text(DEVICE)
    (tmp_path / "training/heads/nearest.py").write_text(TRAINER)
    register = tmp_path / "edge/model/heads/__init__.py"
    register.write_text(register.read_text().replace("HEAD_KINDS = (", 'HEAD_KINDS = ("nearest", '))
    output = subprocess.check_output([sys.executable, "-c", COMMANDS, rendered_classes], cwd=tmp_path, text=True)
    assert output.endswith("nearest mean\n")
    assert "the nearest class mean" in (tmp_path / "bundle/MODEL_CARD.md").read_text()
