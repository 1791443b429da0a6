"""This module flattens Treelite's trees into node tables."""

import numpy as np
import treelite

from edge.model.forest.tables import ForestTables
from engines.errors import RailedgeError


def tables_from_treelite(model: treelite.Model) -> ForestTables:
    """Return the tables of a scikit-learn forest classifier that Treelite has imported."""
    roots, trees = [], []
    nodes = leaves = 0
    for index in range(model.num_tree):
        tree = _flatten(model.get_tree_accessor(index), nodes, leaves)
        roots.append(nodes)
        trees.append(tree)
        nodes, leaves = nodes + len(tree["left"]), leaves + len(tree["leaves"])
    arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    try:
        return ForestTables.checked({"roots": np.array(roots, np.int32), **arrays}, model.num_feature)
    except ValueError as error:
        raise RailedgeError(f"Cannot export this forest: {error}. Fit fewer or smaller trees.") from error


def _flatten(tree: treelite.model.TreeAccessor, first_node: int, first_leaf: int) -> dict[str, np.ndarray]:
    left, right = np.asarray(tree.get_field("cleft")), np.asarray(tree.get_field("cright"))
    # Breadth first, so that siblings are neighbours and the levels that every row visits share cache lines.
    levels = [np.array([0])]
    while len(splits := levels[-1][left[levels[-1]] >= 0]):
        levels.append(np.column_stack([left[splits], right[splits]]).ravel())
    order = np.concatenate(levels)

    def field(name: str) -> np.ndarray:
        return np.asarray(tree.get_field(name))[order]

    at_leaf = left[order] < 0
    begins, ends = (field(name)[at_leaf].astype(int) for name in ("leaf_vector_begin", "leaf_vector_end"))
    first_child = first_node + 2 * np.cumsum(~at_leaf) - 1
    return {
        "left": np.where(at_leaf, -first_leaf - np.cumsum(at_leaf), first_child).astype(np.int32),
        "feature": np.where(at_leaf, 0, field("split_index")).astype(np.int32),
        "threshold": _rounded_down(np.where(at_leaf, 0, field("threshold"))),
        "missing_left": field("default_left").astype(bool),
        "leaves": np.asarray(tree.get_field("leaf_vector"))[begins[:, None] + np.arange(ends[0] - begins[0])],
    }


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Round thresholds down to float32, which keeps every decision that scikit-learn takes in float64."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
