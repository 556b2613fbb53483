import pandas as pd
import pytest

from unanimity.errors import InputError
from unanimity.outcome import Outcome


def outcome(years, event, index="abc"):
    return Outcome(pd.DataFrame({"years": years, "event": event}, index=list(index)))


def test_a_cap_censors_later_events_only():
    capped = outcome([0, 5, 7], [True, True, True]).capped(5).table
    assert capped["years"].tolist() == [0, 5, 5]
    assert capped["event"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, -1, 2], [True] * 3), "time for b"),
        (([1, 1, 2], [1, 2, 1]), "True or False"),
        (([1, 1, 2], [True] * 3, "aab"), "more than one outcome: a"),
    ],
)
def test_an_invalid_outcome_cannot_exist(arguments, message):
    with pytest.raises(InputError, match=message):
        outcome(*arguments)
