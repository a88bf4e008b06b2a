from hypothesis import given
from hypothesis import strategies as st

from chelate.gates.gate import GateResult
from chelate.gates.report import Report
from chelate.reports.comparison import MOST_NUMBERS, compare

VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("ab", max_size=1),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=10,
)


def report(status="PASS", skill="gate", **data):
    basics = {"stage": "gates", "evidence_level": "EXACT", "reason": "", "timestamp": ""}
    blank = dict.fromkeys(("run", "flow_run_id", "root", "mode", "started", "process"), "")
    gate = GateResult(skill=skill, status=status, data=data, **basics)
    return Report(command="pipeline", decisions=[gate], **blank)


def numbers(before, after):
    return {n.key: (n.before, n.after) for n in compare(report(x=before), report(x=after)).numbers}


def test_a_new_row_does_not_shift_the_named_ones():
    slope, offset = {"term": "slope", "p": 0.04}, {"term": "offset", "p": 0.5}
    assert numbers([slope], [offset, slope | {"p": 0.06}]) == {
        "x.offset.p": (None, 0.5),
        "x.slope.p": (0.04, 0.06),
    }


def test_a_gate_that_went_and_one_that_came_are_both_listed():
    verdicts = compare(report(skill="old"), report("FAIL", "new")).verdicts
    assert [(v.skill, v.before, v.after) for v in verdicts] == [
        ("new", None, "FAIL"),
        ("old", "PASS", None),
    ]


def test_the_numbers_are_bounded():
    found = compare(report(x=[0] * 9000), report(x=[1] * 9000))
    assert len(found.numbers) == MOST_NUMBERS and found.more_numbers


@given(VALUES, VALUES)
def test_going_back_undoes_each_change(one, other):
    assert numbers(one, one) == {}
    assert numbers(one, other) == {key: pair[::-1] for key, pair in numbers(other, one).items()}
