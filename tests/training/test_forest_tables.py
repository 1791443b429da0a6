import numpy as np
import pytest
import treelite
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import f1_score

from calibration.scores import Scores
from edge.model.heads.forest import NumpyForest
from tests.edge.test_forest import awkward_rows
from training.forest_tables import tables_from_treelite


def random_forest(seed):
    random = np.random.default_rng(seed)
    classes, features = (2, 3, 7)[seed % 3], int(random.integers(1, 20))
    rows = (random.normal(size=(200, features)) * 10.0 ** random.integers(-3, 4, features)).astype(np.float32)
    kind = ExtraTreesClassifier if seed % 5 == 4 else RandomForestClassifier
    if seed % 2 and kind is RandomForestClassifier:
        rows[random.random(rows.shape) < 0.1] = np.nan
    leaf = (1, 5, 64, 500)[seed % 4]  # the last two make some, or all, of the trees a single leaf
    forest = kind(int(random.integers(1, 35)), min_samples_leaf=leaf, class_weight="balanced", random_state=seed)
    return forest.fit(rows, np.arange(200) % classes)


@pytest.mark.parametrize("seed", range(24))
def test_the_votes_are_those_of_scikit_learn_and_treelite(seed):
    forest = random_forest(seed)
    model = treelite.sklearn.import_model(forest)
    tables = tables_from_treelite(model)
    rows = awkward_rows(tables, 300, seed)
    rows[np.abs(rows) > 1e30] = np.nan  # scikit-learn refuses infinity
    tree_votes = np.array([tree.predict(rows) for tree in forest.estimators_])
    majority = (tree_votes[..., None] == np.arange(forest.n_classes_)).mean(axis=0)
    assert NumpyForest(tables).fastest().implementation == "compiled"
    for load in (lambda tables: NumpyForest(tables).fastest(), NumpyForest):
        probabilities = load(tables).predict(rows)
        np.testing.assert_allclose(probabilities, forest.predict_proba(rows), rtol=0, atol=1e-12)
        np.testing.assert_allclose(probabilities, treelite.gtil.predict(model, rows.astype(float))[:, 0], atol=1e-12)
        np.testing.assert_array_equal(probabilities.argmax(axis=1), forest.predict(rows))
        np.testing.assert_array_equal(load(tables.voting("majority")).predict(rows), majority)


@pytest.mark.parametrize("seed", range(5))
def test_our_scores_are_those_of_scikit_learn(seed):
    truth, predicted = np.random.default_rng(seed).integers(0, 4, (2, 60))
    assert Scores.of(truth, predicted, 4).macro_f1 == pytest.approx(f1_score(truth, predicted, average="macro"))
