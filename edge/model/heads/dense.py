"""The dense head is there for comparison with the forest."""

from typing import Mapping

import numpy as np

from edge.model.heads.base import Head


class DenseHead(Head):
    """This head applies the layers `weights0`, `bias0` and so on, with ReLU between them and softmax at the end."""

    file_name, implementation, description = "dense.npz", "dense", "dense head"

    def __init__(self, arrays: Mapping[str, np.ndarray], features: int) -> None:
        self._layers = [(arrays[f"weights{n}"], arrays[f"bias{n}"]) for n in range(max(1, len(arrays) // 2))]
        width = features
        for weights, bias in self._layers:
            if bias.ndim != 1 or weights.shape != (width, len(bias)) or not np.isfinite(weights + bias).all():
                raise ValueError("the layers of its dense head do not fit together")
            width = len(bias)
        super().__init__(features, width)

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], features: int, vote: str) -> "DenseHead":
        return cls(arrays, features)

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        for weights, bias in self._layers[:-1]:
            rows = np.maximum(rows.dot(weights) + bias, 0)
        weights, bias = self._layers[-1]
        logits = (rows.dot(weights) + bias).astype(np.float64)
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)


HEAD = DenseHead
