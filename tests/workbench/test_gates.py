import re

from page import button, tab
from playwright.sync_api import expect
from projects import UNBALANCED, bash, config


def test_a_person_follows_a_run_decides_on_a_waiver_and_approves(page, agent, root, tmp_path):
    (root / "material").mkdir()
    (root / "material/paper.md").write_text(f"<i>Kept as text</i> {UNBALANCED}")
    wait = bash("wait", f"until [ -e {tmp_path}/go ]; do sleep 0.05; done")
    (root / "chelate.toml").write_text(config(wait, approval=True))
    (root / ".chelate/agent-was-here").unlink(missing_ok=True)
    tab(page, "Gates").click()
    button(page, "Run the pipeline").click()
    expect(page.locator(".verdict.running", has_text="step:wait")).to_be_visible()
    button(page, "Cancel the run").click()
    expect(page.locator(".findings")).to_contain_text("cancelled")

    (tmp_path / "go").touch()
    button(page, "Run the pipeline").click()
    finding = page.locator(".finding", has_text="material/paper.md:3")
    expect(finding.locator(".flagged span")).to_have_text("H2 + O2 -> H2O")
    expect(finding).to_contain_text("<i>Kept as text</i>")
    expect(page.locator("h1")).to_have_text("FAIL")
    assert not (root / ".chelate/agent-was-here").exists()
    with page.expect_download() as saving:
        button(page, "Save the report").click()
    assert "H2 + O2 -&gt; H2O" in saving.value.path().read_text()

    run = agent.pipeline_findings()
    agent.propose_waiver(run.findings[0].fingerprint, "Nobody will notice")
    button(finding, "Refuse").click()
    expect(finding).not_to_contain_text("Nobody will notice")
    assert not (root / "waivers.toml").exists()
    agent.propose_waiver(run.findings[0].fingerprint, "It is an exercise")
    button(finding, "Accept").click()
    expect(finding.locator(".badge")).to_have_text("waived")
    assert "It is an exercise" in (root / "waivers.toml").read_text()

    button(page, "Prefect UI").click()
    link = page.get_by_role("link", name="Open")
    expect(link).to_have_attribute("href", re.compile(f"/runs/flow-run/{run.flow_run_id}$"))
    page.keyboard.press("Escape")

    button(page, "Run the pipeline").click()
    expect(page.locator(".held")).to_be_visible()
    assert not (root / "results/latest").exists()
    button(page, "Approve and promote").click()
    expect(page.locator(".findings")).to_contain_text("Promoted to")
    page.goto((root / "results/latest/report.html").as_uri())
    expect(page.locator("article.waived .flagged")).to_contain_text("H2 + O2 -> H2O")
