"""This module saves and loads a run. Like a bundle, a run holds no pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from edge.core.classes import TrackClass
from edge.core.tiling import Tiling
from edge.model.heads import FOREST
from edge.model.manifest import input_from_json, tiling_from_json
from edge.model.votes import AVERAGE
from engines.errors import RailedgeError, brief
from engines.preprocess import InputSpec
from training.heads import trained_head_class
from training.heads.base import TrainedHead
from training.retained import RetainedData
from training.trunks import Trunk, build_trunk

FORMAT = 2
RUN_FILE = "run.json"
_WEIGHTS_FILE, _RETAINED_FILE = "trunk.safetensors", "evidence.npz"
_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, safetensors.SafetensorError),
)


@dataclass(frozen=True)
class Run:
    """A run is what training leaves: a trunk, its head, and the data that export needs."""

    arch: str
    input: InputSpec
    tiling: Tiling
    classes: tuple[TrackClass, ...]
    trunk: Trunk
    head: TrainedHead
    vote: str
    retained: RetainedData
    about: dict[str, Any]  # settings, history and scores

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.trunk.state_dict().items()}
        (folder / _WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights))
        self.head.save(folder)
        self.retained.save(folder / _RETAINED_FILE)
        description = {
            "format": FORMAT,
            "arch": self.arch,
            "lengthwise": self.trunk.lengthwise,
            "input": self.input._asdict(),
            "tiling": self.tiling._asdict(),
            "classes": [each._asdict() for each in self.classes],
            "head": {"type": self.head.kind, "vote": self.vote},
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
            head = description.get("head", {"type": FOREST, "vote": AVERAGE})
            return cls(
                arch=description["arch"],
                input=spec,
                tiling=tiling_from_json(description["tiling"]),
                classes=tuple(TrackClass(**each) for each in description["classes"]),
                trunk=trunk.eval(),
                head=trained_head_class(head["type"]).load(folder),
                vote=head["vote"],
                retained=RetainedData.load(folder / _RETAINED_FILE),
                about=description["about"],
            )
        except _DAMAGE as error:
            raise RailedgeError(f"The run {folder} is damaged ({brief(error)}). Copy or train it again.") from error
