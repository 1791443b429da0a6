"""This module fits the default trunks' input size and length of training to the photos.

Work is counted in views of a photo, and never in seconds, so that a busy machine gives the same model as an idle one.
The counts are meant to keep a set of 1,000 photos within ten minutes on two cores with AVX2.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from training.architectures import FOR_RAIL_TILES, FOR_WHOLE_PICTURES
from training.plan import TrainingPlan
from training.recipes import DEFAULT_PRESET

_PHOTOS = 800  # those of 1,000 that are not held out; a larger set gets more views in proportion
_LEAST_SIDE, _MOST_SIDE, _STRIDE = 128, 224, 32
_LEAST_EPOCHS, _LEAST_COPIES = 3, 2
_SHORT_BATCH = 16  # a short training gains more from twice the steps than from steadier ones


class _Budget(NamedTuple):
    side: int  # at other sizes, the views are in inverse proportion to the pixels
    training_views: int
    most_epochs: int
    forest_views: int


_BUDGETS = {
    FOR_WHOLE_PICTURES: _Budget(_MOST_SIDE, training_views=5600, most_epochs=30, forest_views=2000),
    FOR_RAIL_TILES: _Budget(96, training_views=80_000, most_epochs=60, forest_views=40_000),
}


def fitted_size(arch: str, preset: str, picture_sizes: Sequence[tuple[int, int]]) -> tuple[int, int] | None:
    """Return the input size for pictures of these sizes, or None to leave it to the architecture."""
    if arch != FOR_WHOLE_PICTURES or preset != DEFAULT_PRESET or not picture_sizes:
        return None
    width, height = (_STRIDE * math.ceil(statistics.median(sides) / _STRIDE) for sides in zip(*picture_sizes))
    return min(max(width, _LEAST_SIDE), _MOST_SIDE), min(max(height, _LEAST_SIDE), _MOST_SIDE)


def within_budget(plan: TrainingPlan, photos: int, epoch_size: int) -> TrainingPlan:
    """Return the plan with as many epochs as its budget allows. One whose epochs were chosen is left as it is."""
    budget, recipe = _BUDGETS.get(plan.arch), plan.recipe
    if not budget or plan.preset != DEFAULT_PRESET or recipe.epochs is not None or recipe.frozen:
        return plan
    allowed, needed = max(photos, _PHOTOS) * budget.side**2, _PHOTOS * plan.input.width * plan.input.height * epoch_size
    epochs = min(max(budget.training_views * allowed // needed, _LEAST_EPOCHS), budget.most_epochs)
    copies = min(max(round(budget.forest_views * allowed / needed), _LEAST_COPIES), recipe.forest_copies)
    # A leaf goes on holding the copies of as many different photos.
    recipe = replace(recipe, forest_copies=copies, forest_leaf=recipe.forest_leaf * copies // recipe.forest_copies)
    if plan.arch == FOR_WHOLE_PICTURES:
        recipe = replace(recipe, batch=_SHORT_BATCH, keeps_early_layers=plan.pretrained, watched_tiles=2 * _SHORT_BATCH)
    return replace(plan, epochs=epochs, recipe=recipe)
