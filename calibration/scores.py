"""This module computes classification scores without scikit-learn, which a device does not have."""

from typing import Any, Dict, NamedTuple, Sequence

import numpy as np

NO_LABEL = -1


class Scores(NamedTuple):
    """Scores follow from `confusion[true, predicted]`, whose last column counts the pictures that got no label."""

    confusion: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, classes: int) -> "Scores":
        confusion = np.zeros((classes, classes + 1), np.int64)
        np.add.at(confusion, (truth, predicted), 1)
        return cls(confusion)

    @property
    def correct(self) -> np.ndarray:
        return self.confusion.diagonal()

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def predicted(self) -> np.ndarray:
        return self.confusion.sum(axis=0)[:-1]

    @property
    def precision(self) -> np.ndarray:
        return self.correct / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> np.ndarray:
        return self.correct / np.maximum(self.support, 1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.correct / np.maximum(self.support + self.predicted, 1)

    @property
    def accuracy(self) -> float:
        return float(self.correct.sum() / self.support.sum())

    @property
    def macro_f1(self) -> float:
        """Macro-F1 is the mean F1 of the classes that have pictures."""
        return float(self.f1[self.support > 0].mean())

    def report(self, names: Sequence[str]) -> Dict[str, Any]:
        per_class = {
            name: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "support": int(support)}
            for name, precision, recall, f1, support in zip(names, self.precision, self.recall, self.f1, self.support)
        }
        return {"accuracy": self.accuracy, "macro_f1": self.macro_f1, "per_class": per_class}
