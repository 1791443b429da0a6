"""A run on disk. Like a bundle, it holds no pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import treelite

from edge.core.classes import TrackClass
from edge.model.manifest import DENSE, FOREST, Tiling, input_from_json
from engines.errors import RailedgeError, brief
from engines.preprocess import InputSpec
from training.evidence import Evidence
from training.heads import Layers
from training.trunks import Trunk, build_trunk

FORMAT = 2
RUN_FILE = "run.json"
_WEIGHTS_FILE, _FOREST_FILE, _EVIDENCE_FILE = "trunk.safetensors", "forest.treelite", "evidence.npz"
_DENSE_FILE = "dense.npz"
_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, safetensors.SafetensorError, treelite.TreeliteError),
)


@dataclass(frozen=True)
class Run:
    arch: str
    input: InputSpec
    tiling: Tiling
    classes: tuple[TrackClass, ...]
    trunk: Trunk
    head: treelite.Model | Layers
    vote: str
    evidence: Evidence
    about: dict[str, Any]  # settings, history and scores

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.trunk.state_dict().items()}
        (folder / _WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights))
        if isinstance(self.head, dict):
            np.savez(folder / _DENSE_FILE, **self.head)  # type: ignore[arg-type]
        else:
            (folder / _FOREST_FILE).write_bytes(self.head.serialize_bytes())
        self.evidence.save(folder / _EVIDENCE_FILE)
        description = {
            "format": FORMAT,
            "arch": self.arch,
            "lengthwise": self.trunk.lengthwise,
            "input": self.input._asdict(),
            "tiling": self.tiling._asdict(),
            "classes": [each._asdict() for each in self.classes],
            "head": {"type": DENSE if isinstance(self.head, dict) else FOREST, "vote": self.vote},
            "about": self.about,
        }
        (folder / RUN_FILE).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Run":
        if not (folder / RUN_FILE).is_file():
            raise RailedgeError(f"{folder} is not a run: it has no {RUN_FILE}. Give the folder that edge-train wrote.")
        try:
            description = json.loads((folder / RUN_FILE).read_text(encoding="utf-8-sig"))
            if description["format"] > FORMAT:
                raise RailedgeError(f"The run {folder} has a newer format than this version reads. Upgrade railedge.")
            spec = input_from_json(description["input"])
            trunk = build_trunk(description["arch"], spec, False, description.get("lengthwise", False))
            trunk.load_state_dict(safetensors.torch.load_file(folder / _WEIGHTS_FILE))
            head = description.get("head", {"type": FOREST, "vote": "average"})
            return cls(
                description["arch"],
                spec,
                Tiling.from_json(description["tiling"]),
                tuple(TrackClass(**each) for each in description["classes"]),
                trunk.eval(),
                _load_head(folder, head["type"]),
                head["vote"],
                Evidence.load(folder / _EVIDENCE_FILE),
                description["about"],
            )
        except _DAMAGE as error:
            raise RailedgeError(f"The run {folder} is damaged ({brief(error)}). Copy or train it again.") from error


def _load_head(folder: Path, kind: str) -> treelite.Model | Layers:
    if kind == FOREST:
        return treelite.Model.deserialize_bytes((folder / _FOREST_FILE).read_bytes())
    with np.load(folder / _DENSE_FILE, allow_pickle=False) as arrays:
        return dict(arrays)
