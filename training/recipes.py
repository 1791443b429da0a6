"""These recipes say how a model is trained: railedge's own, and those of the two published systems."""

from dataclasses import dataclass, replace

from edge.model.heads import DENSE, FOREST
from edge.model.votes import AVERAGE, MAJORITY


@dataclass(frozen=True)
class Augmentation:
    """These settings say how far each random change may go, or how often it is made."""

    flips_upside_down: bool = False
    turn_degrees: float = 0.0
    shift: float = 0.0
    zoom: float = 0.0
    exposure: float = 0.0  # the logarithm of the gain
    gamma: float = 0.0
    blur_chance: float = 0.0
    camera_chance: float = 0.0  # of noise, and of compression
    tint: float = 0.0
    seam_chance: float = 0.0  # of other, sound rail at one end, as where light or finish changes


@dataclass(frozen=True)
class TrainingRecipe:
    """A recipe is a way to train any trunk. What it leaves as None is the architecture's own."""

    augmentation: Augmentation
    epochs: int | None = None
    rate: float | None = None
    head: str | None = None
    vote: str | None = None
    frozen: bool = False
    keeps_early_layers: bool = False  # a ResNet's first half keeps its weights, which saves a third of the work
    batch: int = 32
    watched_tiles: int = 256  # so many held-out tiles are scored after each epoch
    on_plateau: bool = False  # plain Adam, halved when the held-out loss is flat; otherwise AdamW over one cycle
    label_smoothing: float = 0.0
    draws_rare_classes: bool = False
    weighs_rare_classes: bool = False
    rounds_to_int8: bool = False
    ood_share: float = 0.0  # of the tiles, for a model of rail: synthetic out-of-distribution ones, as one more class
    forest_copies: int = 0  # augmented copies of each picture; with none, the plain pictures
    forest_leaf: int = 1


_STUDY = TrainingRecipe(
    Augmentation(turn_degrees=15, shift=0.1, zoom=0.15, exposure=0.2),
    epochs=100,
    rate=1e-4,
    head=DENSE,
    on_plateau=True,
    weighs_rare_classes=True,
)
DEFAULT_PRESET = "railedge"
PRESETS = {
    DEFAULT_PRESET: TrainingRecipe(
        Augmentation(
            flips_upside_down=True,
            turn_degrees=5,
            shift=0.08,
            zoom=0.15,
            exposure=0.8,
            gamma=0.25,
            blur_chance=0.25,
            camera_chance=0.2,
            tint=0.08,
            seam_chance=0.25,
        ),
        label_smoothing=0.05,
        draws_rare_classes=True,
        rounds_to_int8=True,
        ood_share=0.05,
        forest_copies=8,
        forest_leaf=20,
    ),
    "vgg16-rf": TrainingRecipe(
        Augmentation(flips_upside_down=True, turn_degrees=15, shift=0.08, zoom=0.15, exposure=0.4, blur_chance=0.25),
        vote=MAJORITY,
        forest_copies=5,
    ),
    "study": _STUDY,
    "study-forest": replace(_STUDY, head=FOREST, vote=AVERAGE, frozen=True),
}
