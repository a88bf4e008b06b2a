import pytest

from chelate.promotion.checks import Checks
from chelate.workspace.config import Config
from chelate.workspace.waivers import Waivers


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({}, {"lookups": False}, ["the option lookups of g was turned off"]),
        ({"tolerance": 0.01}, {"tolerance": 5}, ["the option tolerance = 0.01 of g was dropped"]),
        ({"lookups": False}, {"strict": True, "tolerance": 1}, []),
        ({"password": "one"}, {"password": "two"}, []),
    ],
)
def test_an_option_turned_off_or_given_another_number_is_weaker(before, after, said):
    earlier, later = (Checks.of(Config(skill={"g": o}), Waivers(), []) for o in (before, after))
    assert later.weaker_than(earlier, same_scope=True) == said
