"""These are the settings of edge-train, as the user gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge.core.tiling import AUTO
from edge.tools.dataset.defaults import EVERY
from training.recipes import DEFAULT_PRESET


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    """These settings say which labelled sets to read, and how."""

    paths: Sequence[str]
    new_names: Mapping[str, str] = field(default_factory=dict)  # a class with the empty name is left out
    every: int = EVERY  # of a video, every nth frame is taken
    framing: str = AUTO  # or a mode of tiling
    rois: Sequence[Sequence[int]] = ()  # x, y, width and height, in place of the rails that would be found
    unboxed_is_healthy: bool = True


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """These settings describe one training or refit. What is None is left to the preset or the architecture."""

    data: DataSettings
    out: Path
    overwrite: bool = False
    refit: Path | None = None  # a run, or a strip bundle, whose trunk and data are kept
    is_sound: bool = False  # the data is unlabelled footage of sound rail
    roles: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    device: str = "auto"
    preset: str = DEFAULT_PRESET
    pretrained: bool = True
    arch: str | None = None
    size: tuple[int, int] | None = None  # the trunk's input, as (width, height) in pixels
    head: str | None = None
    vote: str | None = None
    frozen: bool | None = None
    epochs: int | None = None
    rate: float | None = None
