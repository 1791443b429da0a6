"""This module reads and writes manifest.json, which says what a bundle holds and how to use it."""

import hashlib
import json
import math
import re
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from edge.core.classes import HEALTHY, STORED_ROLES, TrackClass
from edge.core.tiling import RAIL, WHOLE, Tiling
from edge.model.heads import FOREST, HEAD_KINDS
from edge.model.limits import MAX_INPUT_SIDE
from edge.model.quality import QualityLimits
from edge.model.strip_map.layout import CELL
from edge.model.votes import AVERAGE, VOTES
from engines.preprocess import CHANNEL_ORDERS, InputSpec

FORMAT = 3
_FORMAT_OF_TILES = 2  # a bundle that judges tiles needs nothing newer, so an older device can still open it
_PLAIN_FILE_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


class NewerFormatError(ValueError):
    """A later version of railedge wrote the manifest."""


class Thresholds(NamedTuple):
    """These limits decide a tile's outcome."""

    confidence: float  # below it, a tile is uncertain
    novelty: float  # above it, a tile is unlike the training pictures
    quality: QualityLimits
    alarm: Optional[float] = None  # from an alarm budget: a defect that reaches it is a finding


class Manifest(NamedTuple):
    """A manifest describes a bundle. One that `from_json` returns has been checked."""

    name: str
    classes: Tuple[TrackClass, ...]
    input: InputSpec
    tiling: Tiling
    features: int
    vote: str
    thresholds: Thresholds
    trunks: Dict[str, str]  # kind of graph to file name
    sha256: Dict[str, str]  # file name to hash
    about: Dict[str, Any]  # scores, gates and origin: for people, never for decisions
    head: str = FOREST
    temperature: float = 1.0  # calibrates the head's probabilities
    # For a trunk that runs along a strip: how many pixels across the head each class needs.
    least_pixels: Dict[str, int] = {}  # noqa: RUF012 - it is never changed

    @property
    def class_names(self) -> Tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    @property
    def version(self) -> str:
        """The version is a short hash that changes with the files, the vote and the alarm threshold."""
        chosen = [self.vote, self.thresholds.alarm] if (self.vote, self.thresholds.alarm) != (AVERAGE, None) else []
        parts = (json.dumps(part, sort_keys=True) for part in (self.sha256, *chosen))
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]

    def indexes_of(self, role: str) -> List[int]:
        return [index for index, each in enumerate(self.classes) if each.role == role]

    def to_json(self) -> Dict[str, Any]:
        is_strip = self.input.is_strip
        return {
            "format": FORMAT if is_strip else _FORMAT_OF_TILES,
            "name": self.name,
            "classes": [each._asdict() for each in self.classes],
            "input": self.input._asdict(),
            "tiling": self.tiling._asdict(),
            "head": {"type": self.head, "features": self.features, "vote": self.vote, "temperature": self.temperature},
            "thresholds": {**self.thresholds._asdict(), "quality": self.thresholds.quality._asdict()},
            **({"least_pixels": self.least_pixels} if is_strip else {}),
            "trunks": self.trunks,
            "sha256": self.sha256,
            "about": self.about,
        }

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "Manifest":
        """Read a manifest. Raise KeyError, TypeError, AttributeError or ValueError if it is not valid."""
        if data["format"] > FORMAT:
            raise NewerFormatError(f"it has format {data['format']}, and this version reads up to {FORMAT}")
        limits = data["thresholds"]
        alarm = None if limits.get("alarm") is None else _number(limits["alarm"])
        quality = QualityLimits(*(_number(limits["quality"][name]) for name in QualityLimits._fields))
        manifest = cls(
            name=str(data["name"]),
            classes=tuple(
                TrackClass(str(c["name"]), _one_of(c["role"], STORED_ROLES, "role")) for c in data["classes"]
            ),
            input=input_from_json(data["input"]),
            tiling=tiling_from_json(data["tiling"]),
            features=int(data["head"]["features"]),
            vote=_one_of(data["head"]["vote"], VOTES, "vote"),
            thresholds=Thresholds(_number(limits["confidence"]), _number(limits["novelty"]), quality, alarm),
            trunks=dict(data["trunks"]),
            sha256=dict(data["sha256"]),
            about=dict(data["about"]),
            head=_one_of(data["head"]["type"], HEAD_KINDS, "head"),
            temperature=_number(data["head"].get("temperature", 1)),
            least_pixels={str(name): int(pixels) for name, pixels in data.get("least_pixels", {}).items()},
        )
        if manifest.input.is_strip and not (manifest.tiling.mode == RAIL and manifest.indexes_of(HEALTHY)):
            raise ValueError("a trunk for strips needs tiles of rail and a healthy class")
        if not 0.1 <= manifest.temperature <= 10:
            raise ValueError("the head's temperature is not from 0.1 to 10")
        for name in manifest.sha256:
            if not _PLAIN_FILE_NAME.fullmatch(name):
                raise ValueError(f"the file name {name!r} may lead out of its folder")
        if "fp32" not in manifest.trunks or not set(manifest.trunks.values()) <= set(manifest.sha256):
            raise ValueError("a trunk is missing from the manifest, or has no hash")
        return manifest


def tiling_from_json(data: Dict[str, Any]) -> Tiling:
    tiling = Tiling(_one_of(data["mode"], (WHOLE, RAIL), "tiling"), int(data["tile_pixels"]), float(data["rail_share"]))
    if tiling.mode == RAIL and not (tiling.tile_pixels >= 8 and 0.1 <= tiling.rail_share <= 1):
        raise ValueError("the tiling has no valid scale")
    return tiling


def input_from_json(data: Dict[str, Any]) -> InputSpec:
    spec = InputSpec(
        int(data["width"]),
        int(data["height"]),
        _one_of(data["channels"], CHANNEL_ORDERS, "channel order"),
        tuple(map(_number, data["mean"])),
        tuple(map(_number, data["std"])),
        bool(data.get("is_strip")),
    )
    if spec.is_strip and not (spec.grey and spec.width == spec.height and spec.width % CELL == 0):
        raise ValueError(f"a strip is grey, and its pieces are squares of whole cells of {CELL} pixels")
    if not 8 <= min(spec.width, spec.height) <= max(spec.width, spec.height) <= MAX_INPUT_SIDE:
        raise ValueError(f"the input is {spec.width}x{spec.height}, and a side must be 8 to {MAX_INPUT_SIDE} pixels")
    if not len(spec.mean) == len(spec.std) == spec.depth or min(spec.std) <= 0:
        raise ValueError(f"a {spec.channels} input needs {spec.depth} mean and {spec.depth} positive std values")
    return spec


def _one_of(value: str, allowed: Tuple[str, ...], what: str) -> str:
    if value not in allowed:
        raise ValueError(f"the {what} is {value!r}, not one of {', '.join(allowed)}")
    return value


def _number(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)
