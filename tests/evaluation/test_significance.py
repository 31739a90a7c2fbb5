import numpy as np
import pytest
from scipy import stats

from relisten.evaluation.significance import over_seeds, paired


@pytest.mark.parametrize("comparisons", [1, 7])
def test_the_paired_test_equals_scipys_with_bonferronis_correction(comparisons):
    one, other = np.random.default_rng(0).random((2, 200)) * [[1], [0.85]]
    theirs = stats.ttest_rel(one, other)
    interval = theirs.confidence_interval(1 - 0.05 / comparisons)
    expected = (one - other).mean(), *interval, theirs.pvalue * comparisons
    assert paired(one, other, comparisons) == pytest.approx(expected)


def test_equal_scorers_are_seldom_told_apart_however_many_there_are():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(400):
        reference, *others = random.random((9, 300)) * (random.random((9, 300)) < 0.2)
        alarms += any(paired(other, reference, 8).p < 0.05 for other in others)
    assert alarms / 400 < 0.07


def test_the_test_over_seeds_equals_scipys():
    one, other = np.random.default_rng(0).random((2, 20))
    assert over_seeds(one, other) == pytest.approx(stats.ttest_ind(one, other).pvalue)
    assert over_seeds(np.ones(3), np.ones(3)) == 1
