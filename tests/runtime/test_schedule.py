import itertools

import pytest

from algestim.runtime.schedule import FIRST_BUDGET, Budget, Method, OverBudgetError, Schedule, price
from algestim.runtime.work import Work


def method(price):
    return Method(price for _ in itertools.count())


def test_each_method_gets_its_share_of_a_budget_that_doubles():
    whole, third, schedule = method(FIRST_BUDGET / 64), method(FIRST_BUDGET / 64), Schedule(Work())
    while schedule.step({whole: 1, third: 1 / 3}, 64 * FIRST_BUDGET):
        assert third.spent <= max(whole.spent, FIRST_BUDGET) / 2.9
        assert whole.spent <= max(6.2 * third.spent, 1.01 * FIRST_BUDGET)
    assert 63 < whole.spent / FIRST_BUDGET <= 64 and 21 < third.spent / FIRST_BUDGET < 22


def test_a_piece_is_never_begun_unless_the_last_budget_covers_it():
    done = []

    def pieces():
        for each in (1, 10, 1):
            yield each
            done.append(each)

    schedule, shares = Schedule(Work()), {Method(pieces()): 1}
    for last_budget, expected in ((5, [1]), (50, [1, 10, 1])):
        while schedule.step(shares, last_budget):
            pass
        assert done == expected


def test_a_budget_is_spent_in_the_unit_of_every_price():
    budget = Budget(1)
    for quarter in (price(calls=250_000), price(products=6.25e8), price(nanoseconds=2.5e8)):
        budget.spend(quarter)
    assert budget.left == pytest.approx(0.25)
    with pytest.raises(OverBudgetError):
        budget.spend(0.26)
