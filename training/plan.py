"""One training's settings, with nothing left to a default."""

from dataclasses import dataclass, replace
from typing import Any

from engines.preprocess import InputSpec
from training.architectures import ARCHITECTURES
from training.recipes import DEFAULT_PRESET, FOREST, PRESETS, Recipe


@dataclass(frozen=True)
class Plan:
    arch: str
    input: InputSpec
    preset: str
    recipe: Recipe
    head: str
    vote: str
    epochs: int
    rate: float
    seed: int
    pretrained: bool
    lengthwise: bool = False  # the tiles show a rail from top to bottom

    @classmethod
    def of(
        cls,
        arch: str,
        spec: InputSpec,
        preset: str = DEFAULT_PRESET,
        seed: int = 0,
        pretrained: bool = True,
        **chosen: Any,
    ) -> "Plan":
        """What is `chosen` comes first, then the preset, then the architecture."""
        own = ARCHITECTURES[arch]
        recipe = replace(PRESETS[preset], **{key: value for key, value in chosen.items() if value is not None})
        head, epochs = recipe.head or own.head, own.epochs if recipe.epochs is None else recipe.epochs
        epochs = 0 if recipe.frozen and head == FOREST else epochs
        return cls(
            arch,
            spec,
            preset,
            recipe,
            head,
            recipe.vote or own.vote,
            epochs,
            recipe.rate or own.peak_rate,
            seed,
            pretrained,
        )

    @property
    def outsider_share(self) -> float:
        return self.recipe.outsider_share if self.lengthwise else 0.0

    def about(self) -> dict[str, Any]:
        settings = {key: getattr(self, key) for key in ("preset", "head", "epochs", "rate", "seed")}
        return {**settings, "frozen": self.recipe.frozen}
