import pytest

from chelate.tasks.holding import pause_for, run_under_way


def test_a_record_waits_longer_during_a_run_but_not_for_its_end():
    ages = (-5, 0.2, 1, 2)
    assert [pause_for(age) for age in ages] == [0, pytest.approx(0.3), 0, 0]
    with pytest.raises(KeyError), run_under_way():
        assert [pause_for(age) > 0 for age in ages] == [False, True, True, False]
        raise KeyError
    assert pause_for(1) == 0
