"""The random forest is fitted on the features of the fine-tuned trunk, and replaces the layer it was tuned under."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import treelite
from sklearn.ensemble import RandomForestClassifier
from torch import nn

from edge.model.forest import c_source
from edge.model.forest.tables import ForestTables
from edge.model.heads import FOREST
from edge.model.votes import AVERAGE
from training.forest_tables import tables_from_treelite
from training.heads.base import FeatureRows, TrainedHead
from training.recipes import TrainingRecipe

_TREES = 100
_MOST_ROWS_A_TREE = 20_000  # so that the forest's size and time level off
_FILE = "forest.treelite"


class TrainedForest(TrainedHead):
    """This head holds a scikit-learn forest as Treelite imported it."""

    kind = FOREST

    def __init__(self, model: treelite.Model) -> None:
        self._model = model

    @classmethod
    def fit(cls, network: nn.Sequential, rows: FeatureRows, recipe: TrainingRecipe, seed: int) -> "TrainedForest":
        return fit_forest(rows.features, rows.labels, recipe, seed)

    @classmethod
    def load(cls, folder: Path) -> "TrainedForest":
        try:
            return cls(treelite.Model.deserialize_bytes((folder / _FILE).read_bytes()))
        except treelite.TreeliteError as error:
            raise ValueError(error) from error

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self._model.serialize_bytes())

    @cached_property
    def _tables(self) -> ForestTables:
        return tables_from_treelite(self._model)

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self._tables.arrays()

    def describe(self, features: int, vote: str) -> str:
        return f"a random forest, by {vote} vote, on {features} features"

    def check(self, features: np.ndarray) -> None:
        expected = treelite.gtil.predict(self._model, features.astype(np.float64))[:, 0]
        np.testing.assert_allclose(self.predict(features, AVERAGE), expected, atol=1e-6)

    def source_files(self, vote: str) -> dict[str, str]:
        return {"forest.c": c_source.generate(self._tables.voting(vote))}


def fit_forest(features: np.ndarray, labels: np.ndarray, recipe: TrainingRecipe, seed: int) -> TrainedForest:
    # A very rare class must still be able to fill a leaf of its own.
    counts = np.bincount(labels)
    leaf = int(np.clip(counts.min() // 4, 1, recipe.forest_leaf))
    # Full balance would nearly double the false alarms.
    balance = 1.0 if recipe.weighs_rare_classes else 0.5 if recipe.draws_rare_classes else 0.0
    forest = RandomForestClassifier(
        _TREES,
        min_samples_leaf=leaf,
        class_weight=dict(enumerate((counts.mean() / counts) ** balance)),
        max_samples=_MOST_ROWS_A_TREE if len(labels) > _MOST_ROWS_A_TREE else None,
        random_state=seed,
        n_jobs=-1,
    )
    return TrainedForest(treelite.sklearn.import_model(forest.fit(features, labels)))


HEAD = TrainedForest
