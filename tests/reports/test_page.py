import base64

import pytest
from projects import notebook
from reports import finding, gate, report

from chelate.promotion.conclusion import conclude
from chelate.reports.page import page_of, write_page
from chelate.workspace.layout import Workspace

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2kL4"


def test_it_opens_with_the_verdict_and_what_was_not_verified(write):
    root = write("paper.md", "one\ntwo\nthree\nH2 + O2 -> H2O\nfive\nsix\nseven\n").parent
    wrong = gate(finding("paper.md", 4, hint="Balance it."))
    page = write_page(report(root, wrong, weaker=["a gate is off"], unverified=["scan.pdf"]))
    order = ["<h1>FAIL", "a gate is off", "scan.pdf", "it is wrong", ">two<", "H2 + O2 -&gt; H2O"]
    order += [">six<", "Balance it."]
    assert sorted(order, key=page.index) == order
    assert ">seven<" not in page
    assert (root / "process/report.html").read_text() == page


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.md", "一\r\n周期为两秒，误差很小。\r\n".encode("gb18030"), {"line": 2}),
        ("a.md", "page\fbreak\n周期为两秒\n".encode("utf-16"), {"line": 2}),
        ("a.ipynb", notebook("x", "y\n周期为两秒"), {"cell": 2, "line": 2}),
    ],
)
def test_the_flagged_line_is_found_however_the_file_was_saved(write, name, content, place):
    page = page_of(report(write(name, content).parent, gate(finding(name, **place))))
    assert 'class="flagged"><i>2</i><span>周期为两秒' in page


def test_text_from_files_stays_text_and_hidden_characters_show(write):
    root = write("<b>.md", "<script>alert(1)</script>\u202e\n").parent
    page = page_of(report(root, gate(finding("<b>.md", 1, message="<img src=x>")), intent="<u>"))
    assert not any(markup in page for markup in ("<script", "<img", "<b>.md", "<u>", "\u202e"))
    assert "&lt;/script&gt;\\u202e" in page


@pytest.mark.parametrize(
    ("text", "secret", "rule"),
    [
        (f"flagged\nkey = '{TOKEN}'\n", TOKEN, "wrong"),
        (f"{'x ' * 590}{TOKEN}\n", TOKEN[:12], "wrong"),
        ("flagged\nvalue-of-a-variable\n", "value-of-a-variable", "secret"),
        ("flagged\nMIIEvQIBADANBg\n\n\n-----END PRIVATE KEY-----\n", "MIIEvQ", "wrong"),
    ],
)
def test_no_secret_is_shown_even_beside_another_finding(write, text, secret, rule):
    root = write("a.py", text).parent
    assert secret not in page_of(report(root, gate(finding("a.py", 1), finding("a.py", rule=rule))))


def test_lines_come_only_from_the_bytes_that_were_checked_inside_the_project(write, tmp_path):
    (tmp_path / "outside.md").write_text("elsewhere\n")
    file = write("a.md", "checked\n")
    file.with_name("link.md").symlink_to(tmp_path / "outside.md")
    paths = ["a.md", "link.md", "../outside.md", str(tmp_path / "outside.md"), "gone.md"]
    run = report(file.parent, gate(*(finding(path, 1) for path in paths)))
    file.write_text("edited since\n")
    assert 'class="source"' not in page_of(run)


def test_a_steps_output_is_shown_in_place_of_an_older_working_copy(write):
    root = write("out.md", "older\n").parent
    write("process/fit/out.md", "made now\n")
    step = gate(skill="step:fit", stage="analysis", provenance={"outputs": {"out.md": ""}})
    assert "made now" in page_of(report(root, step, gate(finding("out.md", 1))))


def test_figures_and_findings_are_bounded_and_the_rest_are_counted(write):
    root = write("process/plot/huge.png", bytes(5 << 20)).parents[2]
    write("process/plot/small.png", b"picture")
    artifacts = ["plot/huge.png", "plot/small.png", "plot/small.svg"]
    findings = [finding(f"{n}.md", 1, severity="warning") for n in range(2000)]
    page = page_of(report(root, gate(*findings, finding(message="the worst"), artifacts=artifacts)))
    assert f"data:image/png;base64,{base64.b64encode(b'picture').decode()}" in page
    assert all(text in page for text in ("has 1 more", "has 1,801 more", "the worst"))
    assert len(page) < 100_000


def test_it_compares_with_the_promotion_before_it_even_once_it_is_the_latest(write):
    root = write("data.csv", "1").parent
    step = gate(skill="step:fit", stage="analysis", provenance={"outputs": {"fit.json": ""}})
    before = report(root, step, run="20270101T000000_000000Z")
    write("data.csv", "2")
    after = report(root, step)
    write(f"results/promoted_{before.run}/fit/fit.json", '{"mean": 1.25}')
    write("process/fit/fit.json", '{"mean": 2.75}')
    for run in (before, after):
        write(f"results/promoted_{run.run}/report.json", run.model_dump_json())
    (root / "results/latest").symlink_to(f"promoted_{after.run}")
    page = page_of(after)
    assert all(text in page for text in ("Input changed: <code>data.csv", ">1.25<", ">2.75<"))


def test_a_run_that_died_quotes_no_source_since_its_secrets_are_unknown(write):
    root = write("a.md", "login correct-horse-7\nH2 + O2 -> H2O\n").parent
    run = report(root, gate(finding("a.md", 2)))
    assert "correct-horse-7" in page_of(run)
    conclude(Workspace(root), run)
    page = (root / "process/report.html").read_text()
    assert "it is wrong" in page and "correct-horse-7" not in page
