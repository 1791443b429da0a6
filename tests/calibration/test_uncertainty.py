import numpy as np
import pytest

from calibration.confidence import alarm_threshold, calibration_error, fit_temperature, temperature_scaled
from calibration.scores import Scores
from calibration.uncertainty import macro_f1_interval, roc_auc, share_interval


@pytest.mark.parametrize("seed", range(5))
def test_auc_is_the_chance_that_a_positive_outranks_another(seed):
    random = np.random.RandomState(seed)
    positive = random.rand(60) < 0.3
    score = np.round(random.rand(60) + 0.4 * positive, 1)
    area, (low, high) = roc_auc(positive, score)
    assert area == pytest.approx((np.sign(score[positive][:, None] - score[~positive]).mean() + 1) / 2)
    assert low < area < high


def test_intervals_hold_the_truth_about_95_times_in_100():
    random, truth = np.random.RandomState(0), np.arange(120) % 2
    called = [np.where(random.rand(120) < 0.8, truth, 1 - truth) for _ in range(60)]
    for intervals in (
        [share_interval(int((each == truth).sum()), 120) for each in called],
        [macro_f1_interval(Scores.of(truth, each, 2)) for each in called],
    ):
        assert np.mean([low <= 0.8 <= high for low, high in intervals]) >= 0.88
        assert max(high - low for low, high in intervals) < 0.2
    assert share_interval(7, 7) == pytest.approx([0.646, 1], abs=0.001)


@pytest.mark.parametrize("distortion", [0.5, 2])
def test_a_temperature_undoes_too_much_or_too_little_confidence(distortion):
    random = np.random.RandomState(0)
    true = random.dirichlet([1, 1, 1], 3000)
    truth, stated = (true.cumsum(axis=1) < random.rand(3000, 1)).sum(axis=1), temperature_scaled(true, distortion)
    temperature = fit_temperature(stated, truth)
    assert temperature == pytest.approx(1 / distortion, rel=0.15)
    assert calibration_error(temperature_scaled(stated, temperature), truth) < 0.03 < calibration_error(stated, truth)


@pytest.mark.parametrize("budget", [0, 0.01, 0.1])
def test_an_alarm_threshold_spends_the_budget_and_no_more(budget):
    scores = np.random.RandomState(0).rand(200) * 0.9
    assert (scores >= alarm_threshold(scores, budget)).mean() == budget
