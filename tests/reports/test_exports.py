import json
from argparse import Namespace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import finding, gate, report

from chelate.cli.exports import write_exports
from chelate.cli.main import commands
from chelate.errors import UsageError
from chelate.reports.exports import junit, sarif


def test_sarif_places_findings_in_the_checkout_and_suppresses_waived_ones(tmp_path):
    findings = [
        finding("my paper.md", 4, hint="Fix it."),
        finding("fit.ipynb", 2, cell=3, severity="unchecked"),
        finding("a.md", 1, waived=True),
    ]
    (run,) = json.loads(sarif(report(tmp_path / "paper", gate(*findings)), tmp_path))["runs"]
    first, second, third = run["results"]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "paper/my%20paper.md"},
        "region": {"startLine": 4},
    }
    assert (first["level"], first["message"]["text"]) == ("error", "it is wrong\nFix it.")
    assert "region" not in second["locations"][0]["physicalLocation"]
    assert (second["level"], "cell 3, line 2" in second["message"]["text"]) == ("note", True)
    assert (len(first["suppressions"]), len(third["suppressions"])) == (0, 1)
    assert run["tool"]["driver"]["rules"] == [{"id": first["ruleId"]}]


def test_junit_counts_only_a_pass_as_a_success(tmp_path):
    gates = [gate(), gate(finding(severity="unchecked")), gate(finding("a.md", 3))]
    (suite,) = ElementTree.fromstring(junit(report(tmp_path, *gates, skipped=["later"])))
    outcomes = [[child.tag for child in case] for case in suite]
    assert outcomes == [[], ["skipped"], ["failure"], ["skipped"], ["failure"]]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["5", "2", "2"]
    assert suite[2][0].text == "a.md:3: error: it is wrong"


@pytest.mark.parametrize("ending", [{"blocked": "require"}, {"status": "FAIL", "error": "Died."}])
def test_junit_fails_whenever_the_command_does(tmp_path, ending):
    assert 'failures="1"' in junit(report(tmp_path, gate(), **ending))


@given(text=st.text(st.characters(), max_size=30))
def test_junit_is_well_formed_for_any_message(tmp_path_factory, text):
    run = report(tmp_path_factory.getbasetemp() / "none", gate(finding(text, message=text)))
    assert ElementTree.fromstring(junit(run).encode()).find(".//failure") is not None


def test_the_page_hides_the_secrets_of_the_environment(write, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_PASSWORD", "tr0ub4dor&3")
    root = write("load.py", "connect('tr0ub4dor&3')").parent
    run = report(root, gate(finding("load.py", 1)), unverified=["tr0ub4dor&3"])
    write_exports(run.model_dump(mode="json"), Namespace(html=tmp_path / "page"))
    page = (tmp_path / "page").read_text()
    assert "connect(" in page and "tr0ub4dor" not in page


def test_the_options_write_each_format_and_replace_nothing_but_an_earlier_report(write, tmp_path):
    paper = write("paper.md", "text")
    run = report(paper.parent, gate()).model_dump(mode="json")
    files = {name: tmp_path / "out" / name for name in ("html", "sarif", "junit")}
    write_exports(run, Namespace(**files))
    assert [file.read_text().lstrip()[:2] for file in files.values()] == ["<!", "{\n", "<t"]
    for name, file in files.items():
        assert vars(commands().parse(["check", ".", f"--{name}", str(file)]))[name] == str(file)
    for theirs in (paper, write("a.html", "<!doctype html>"), write("a.xml", "<testsuites>")):
        with pytest.raises(UsageError, match="would overwrite"):
            commands().parse(["check", "--html", str(theirs), "data"])
    for place in (tmp_path, paper / "a.html"):
        with pytest.raises(UsageError, match="cannot be written"):
            commands().parse(["check", ".", "--html", str(place)])
