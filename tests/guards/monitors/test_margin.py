"""A verdict does not turn on a score's last digits."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

import guards
from guards._monitors.core.margin import reaches
from guards._monitors.training.thresholds import Trace, best_from, just_above
from tests.support.judging import chat

MONITOR = Path(__file__).parents[2] / "fixtures" / "monitors" / "monitor-v1"


@pytest.mark.parametrize(("shift", "flagged"), [(-1e-5, True), (0, True), (1e-5, True), (1e-3, False)])
def test_a_score_on_the_threshold_is_flagged_however_it_was_rounded(shift, flagged):
    messages = chat("Hello", "How can I help?")
    score = guards.load(MONITOR).check(messages).score
    threshold = float(expit(logit(score) + shift))
    verdict = guards.load({"monitor": {"path": str(MONITOR), "threshold": threshold}}).check(messages)
    assert (verdict.score, verdict.flagged) == (score, flagged)


@pytest.mark.parametrize("log_odds", [-300, -20, 0, 5, 20])
def test_the_score_that_fixed_the_bound_still_passes(log_odds):
    assert not reaches(expit(log_odds + 1e-5), just_above(expit(log_odds)))


def test_the_ends_of_the_range_keep_their_meaning():
    assert reaches(0.0, 0.0) and reaches(1.0, 1.0) and not reaches(1 - 1e-12, 1.0)


@pytest.mark.parametrize("seed", range(20))
def test_a_trained_threshold_splits_near_ties_the_same_way_on_any_processor(seed):
    rng = np.random.default_rng(seed)
    log_odds = np.sort(rng.integers(-4, 5, 40) + rng.normal(0, 1e-6, 40))
    traces = [Trace(expit([one]), at >= 20, None) for at, one in enumerate(log_odds)]
    threshold = best_from(just_above(expit(-6)), traces)
    assert np.abs(log_odds - logit(threshold)).min() > 0.99e-3
    assert log_odds[20] - 1.01 < logit(threshold) < log_odds[20] + 1.01


def test_a_break_outweighs_a_few_failed_attacks_but_not_as_many_benign_users():
    def threshold(weight):
        benign, breaks = [Trace(np.array([0.1]), False, None)] * 10, [Trace(np.array([0.9]), True, 1)] * 9
        doubtful = [Trace(np.array([0.5]), True, 1), *[Trace(np.array([0.6]), False, None, weight)] * 2]
        return best_from(0.2, benign + breaks + doubtful)

    assert threshold(0.25) < 0.5 and threshold(1.0) > 0.6
