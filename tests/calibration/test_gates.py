import numpy as np
import pytest

from calibration.gates import accuracy_gate, feature_gate, probability_gate
from calibration.scores import NO_LABEL, Scores

NAMES = ["healthy", "crack"]


def flipped(labels, indexes):
    changed = labels.copy()
    changed[list(indexes)] ^= 1
    return changed


@pytest.mark.parametrize(
    "healthy, cracks, flips, failure",
    [
        (10, 3, [], None),
        (10, 3, [12], None),
        (10, 3, [11, 12], "macro-F1 fell"),
        (10, 3, [0, 12], "macro-F1 fell"),
        (5000, 1000, range(5000, 5021), None),
        (5000, 1000, range(5000, 5022), "recall of crack fell"),
    ],
)
def test_accuracy_gate(healthy, cracks, flips, failure):
    truth = np.repeat([0, 1], [healthy, cracks])
    found = accuracy_gate(truth, truth, flipped(truth, flips), NAMES)
    assert found is None if failure is None else failure in found


def test_flips_that_correct_mistakes_pass():
    truth = np.repeat([0, 1], 10)
    assert accuracy_gate(truth, flipped(truth, [0, 1, 15]), truth, NAMES) is None


def test_reference_gates():
    features = np.ones((3, 8), np.float32)
    assert feature_gate(features, features * 1.1, "int8") is None
    assert "off by 10.0%" in feature_gate(features, features * 1.1, "fp16")
    assert "not finite" in feature_gate(features, features * np.nan, "int8")
    assert "shape" in feature_gate(features, features[:, :4], "int8")
    assert probability_gate(features, features - 0.01, "fp32") is None
    assert "off by 0.30" in probability_gate(features, features - 0.3, "int8")


def test_a_picture_without_a_label_is_a_miss():
    report = Scores.of(np.array([0, 0, 1, 1]), np.array([0, 1, 1, NO_LABEL]), 2).report(NAMES)
    assert report["accuracy"] == 0.5
    assert report["per_class"]["healthy"] == {"precision": 1, "recall": 0.5, "f1": pytest.approx(2 / 3), "support": 2}
    assert report["macro_f1"] == pytest.approx((2 / 3 + 1 / 2) / 2)
