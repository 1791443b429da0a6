"""These are the settings of edge-export, as the user gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from training.settings import DataSettings


class AlarmBudget(NamedTuple):
    """An alarm budget allows `amount` false alarms a kilometre, or else that share of the healthy tiles."""

    amount: float
    per_km: bool


class Requirement(NamedTuple):
    """A requirement is the lowest held-out score at which a bundle is written."""

    class_name: str | None  # None stands for every class, or for a score of the whole model
    score: str
    least: float


@dataclass(frozen=True, kw_only=True)
class OwnModel:
    """These settings describe a trunk and a forest that the user trained elsewhere."""

    onnx: Path
    forest: Path
    data: DataSettings  # labelled photos, to calibrate and gate on
    classes: Sequence[str] | None = None
    size: tuple[int, int] | None = None  # the trunk's input, as (width, height) in pixels
    mean: Sequence[float] | None = None  # for pixels from 0 to 1, like std
    std: Sequence[float] | None = None
    bgr: bool = False


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    """These settings describe one export, from a run's folder or from the user's own model."""

    source: Path | OwnModel
    out: Path
    overwrite: bool = False
    even_if_worse: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)
    vote: str | None = None
    notes: str = ""  # Markdown for the model card
    rendered_reference: bool = True
    alarm_budget: AlarmBudget | None = None
    requirements: Sequence[Requirement] = ()
