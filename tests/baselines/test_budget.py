import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.baselines.budget import Trial, poisson_interval

SURPRISES = st.lists(st.floats(-5, 20), max_size=60)
BUDGETS, HOST_DAYS = st.floats(0.01, 20), st.floats(0.1, 50)


def trial(host_days, surprises):
    return Trial(host_days, tuple((surprise, 1.0) for surprise in sorted(surprises, reverse=True)))


@given(SURPRISES, HOST_DAYS, BUDGETS)
def test_the_trial_itself_keeps_the_budget_or_has_two_alarms(surprises, host_days, budget):
    tried = trial(host_days, surprises)
    assert tried.alarms(tried.threshold(budget)) <= max(budget * host_days, 2)


@given(SURPRISES, HOST_DAYS, BUDGETS, BUDGETS)
def test_a_larger_budget_never_raises_the_threshold(surprises, host_days, one, other):
    tried = trial(host_days, surprises)
    assert tried.threshold(max(one, other)) <= tried.threshold(min(one, other)) + 1e-9


def test_two_unnoticed_attacks_do_not_blind_it():
    assert trial(1, [30, 25, 2]).threshold(1) == pytest.approx(2 + math.log(3))


def test_an_older_trial_counts_half_after_two_weeks():
    assert trial(1, [2]).after(trial(4, [3]), 14 * 24) == Trial(3, ((3, 0.5), (2, 1)))


@pytest.mark.parametrize(("count", "exact"), [(0, (0, 3.689)), (1, (0.025, 5.572)), (10, (4.795, 18.390))])
def test_the_interval_is_close_to_the_exact_one(count, exact):
    assert poisson_interval(count) == pytest.approx(exact, abs=0.025)
