"""A long manuscript within the limits must not trip the breaker."""

import gc

import pytest

from chelate.skills.formula_validator.symbolic import time_limit

PARAGRAPH = (
    "The mass was 12.5 g. It rose, t(28) = 2.20, p = .036, as 2 H2 + O2 -> 2 H2O went on, "
    "and $(x + 1)^2 = x^2 + 2x + 1$.\n\n"
)


@pytest.mark.parametrize(
    "gate",
    ["conflict-detector", "formula-validator", "quantitative-validator", "statistics-checker"],
)
def test_a_gate_reports_progress_all_through_a_manuscript(trial, write, gate):
    done = trial(gate, write("paper.md", PARAGRAPH * 40))
    assert done.status == "PASS"
    assert len(done.progress) >= 40


def test_no_collection_counts_against_a_formulas_time():
    with time_limit(10):
        assert not gc.isenabled()
    assert gc.isenabled()
