"""This module resolves a training's settings, so that nothing is left to a default."""

from dataclasses import dataclass, replace
from typing import Any

from engines.preprocess import InputSpec
from training.architectures import ARCHITECTURES
from training.heads import trained_head_class
from training.recipes import DEFAULT_PRESET, PRESETS, TrainingRecipe


@dataclass(frozen=True)
class TrainingPlan:
    """A plan holds every choice that decides a training's outcome, apart from the photos."""

    arch: str
    input: InputSpec
    preset: str
    recipe: TrainingRecipe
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
    ) -> "TrainingPlan":
        """Make a plan in which what is `chosen` comes first, then the preset, then the architecture."""
        own = ARCHITECTURES[arch]
        recipe = replace(PRESETS[preset], **{key: value for key, value in chosen.items() if value is not None})
        head = recipe.head or own.head
        epochs = own.epochs if recipe.epochs is None else recipe.epochs
        has_nothing_to_tune = recipe.frozen and not trained_head_class(head).is_neural
        return cls(
            arch=arch,
            input=spec,
            preset=preset,
            recipe=recipe,
            head=head,
            vote=recipe.vote or own.vote,
            epochs=0 if has_nothing_to_tune else epochs,
            rate=recipe.rate or own.peak_rate,
            seed=seed,
            pretrained=pretrained,
        )

    @property
    def ood_share(self) -> float:
        return self.recipe.ood_share if self.lengthwise else 0.0

    def about(self) -> dict[str, Any]:
        settings = {key: getattr(self, key) for key in ("preset", "head", "epochs", "rate", "seed")}
        return {**settings, "frozen": self.recipe.frozen}
