import numpy as np
import pytest

from edge.model.bundle import Bundle
from edge.model.forest.tables import ForestTables
from edge.model.heads.forest import NumpyForest
from tests.helpers import program

FOREST_MAIN = """
#include <stdio.h>
#include "forest.c"
int main(void) {
    float row[FEATURES];
    double probabilities[CLASSES];
    while (fread(row, sizeof row, 1, stdin)) {
        forest_predict(row, 1, probabilities);
        fwrite(probabilities, sizeof probabilities, 1, stdout);
    }
}
"""


def stump(**changes):
    arrays = {
        "roots": np.array([0], np.int32),
        "left": np.array([1, -1, -2], np.int32),
        "feature": np.array([1, 0, 0], np.int32),
        "threshold": np.array([0.5, 0, 0], np.float32),
        "missing_left": np.array([False] * 3),
        "leaves": np.array([[0.75, 0.25], [0.4, 0.6]]),
    }
    arrays.update({name: np.array(values, arrays[name].dtype) for name, values in changes.items()})
    return ForestTables.checked(arrays, features=2)


def awkward_rows(tables, count, seed):
    """Rows whose values lie on thresholds, next to them, or are not finite."""
    random = np.random.RandomState(seed)
    rows = np.zeros((count, tables.features), np.float32)
    for feature in np.unique(tables.feature[tables.left >= 0]):
        rows[:, feature] = random.choice(tables.threshold[(tables.feature == feature) & (tables.left >= 0)], count)
    rows = np.nextafter(rows, rows + random.randint(-1, 2, rows.shape).astype(np.float32))
    odd = random.rand(*rows.shape) < 0.1
    odd[::2] = False
    rows[odd] = random.choice([np.nan, np.inf, -np.inf], odd.sum())
    return rows


@pytest.mark.parametrize("load", [NumpyForest, lambda tables: NumpyForest(tables).fastest()])
def test_equal_goes_left_and_nan_goes_where_the_table_says(load):
    rows = np.array([[9, 0.5], [9, 0.50001], [9, np.nan]])
    assert load(stump()).predict(rows)[:, 0].tolist() == [0.75, 0.4, 0.4]
    assert load(stump(missing_left=[1, 0, 0])).predict(rows)[:, 0].tolist() == [0.75, 0.4, 0.75]
    assert load(stump().voting("majority")).predict(rows)[:, 0].tolist() == [1, 0, 0]


@pytest.mark.parametrize("vote", ["average", "majority"])
def test_c_and_numpy_agree_to_the_bit_on_the_starter(vote):
    program("cc")
    tables = Bundle().head.tables.voting(vote)
    rows, compiled = awkward_rows(tables, 500, seed=0), NumpyForest(tables).fastest()
    assert compiled.implementation == "compiled"
    np.testing.assert_array_equal(compiled.predict(rows), NumpyForest(tables).predict(rows))


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"left": [0, -1, -2]}, "loop"),
        ({"left": [1, 0, -2]}, "loop"),
        ({"left": [2, -1, -2]}, "outside"),
        ({"left": [1, -1, -3]}, "outside"),
        ({"roots": [3]}, "outside"),
        ({"feature": [2, 0, 0]}, "outside"),
        ({"feature": [1, -1, 0]}, "outside"),
        ({"threshold": [0.5]}, "length"),
        ({"threshold": [np.nan, 0, 0]}, "not valid"),
        ({"leaves": [[np.inf, 0], [0, 1]]}, "not valid"),
        ({"leaves": [1, 0]}, "shape"),
    ],
)
def test_unsafe_tables_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        stump(**changes)


def test_rows_of_the_wrong_width_never_reach_the_c():
    with pytest.raises(ValueError, match="2 features"):
        NumpyForest(stump()).fastest().predict(np.zeros((1, 1)))
