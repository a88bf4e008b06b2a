"""Waivers, rules, weaker checks and approval."""

import pytest
from command import eventually, gates
from projects import SOUND, TABLE, UNBALANCED, add_skill, bash, config

AGENT = {"CHELATE_AGENT": "1"}


@pytest.fixture
def project(write):
    write("material/data.csv", TABLE)
    write("material/paper.md", SOUND)
    return write("chelate.toml", "").parent


def state_of(chelate, report):
    with chelate.prefect() as api:
        return api.get(f"/flow_runs/{report['flow_run_id']}").json()["state_name"]


def first_finding(report):
    return gates(report)[report["terminated_by"]]["findings"][0]


def test_a_waiver_survives_moved_lines_and_lapses_with_the_content(chelate, project, write):
    write("material/paper.md", UNBALANCED)
    fingerprint = first_finding(chelate.json("pipeline", status=1))["fingerprint"]
    assert chelate("waive", fingerprint).returncode == 2
    assert chelate("waive", fingerprint, "--reason", "x", env=AGENT).returncode == 2
    chelate.json("waive", fingerprint, "--reason", 'An "exercise".')
    write("material/paper.md", f"# Title\n\nMore.\n\n{UNBALANCED}")
    (finding,) = gates(chelate.json("pipeline"))["quantitative-validator"]["findings"]
    assert (finding["waived"], finding["line"]) == (True, 7)
    write("material/paper.md", UNBALANCED.replace("H2 +", "3 H2 +"))
    assert not first_finding(chelate.json("pipeline", status=1))["waived"]


def test_one_waiver_accepts_one_of_two_equal_findings(chelate, project, write):
    write("material/paper.md", f"{UNBALANCED}\n{UNBALANCED}")
    fingerprint = first_finding(chelate.json("pipeline", status=1))["fingerprint"]
    chelate.json("waive", fingerprint, "--reason", "An exercise.")
    findings = gates(chelate.json("pipeline", status=1))["quantitative-validator"]["findings"]
    assert [finding["waived"] for finding in findings] == [True, False]


def test_a_crash_can_be_neither_waived_nor_turned_off(chelate, project, write):
    add_skill(write, "broken", "raise ValueError('no')")
    write("material/a.note", "a")
    write("chelate.toml", '[skill.broken]\nrules = { crash = "off" }\n')
    fingerprint = first_finding(chelate.json("pipeline", status=1))["fingerprint"]
    assert "did not happen" in chelate("waive", fingerprint, "--reason", "x").stderr


def test_a_step_cannot_approve_or_get_the_password(chelate, project, write):
    write("chelate.toml", config(bash("try", "chelate approve")))
    assert "Only a person" in first_finding(chelate.json("pipeline", status=1))["message"]
    write("chelate.toml", config(bash("try", "chelate env")))
    assert "Only a person" in first_finding(chelate.json("pipeline", status=1))["message"]


@pytest.mark.parametrize(
    ("weakened", "said"),
    [
        (
            'require = ["data-profiler"]\nexclude = ["**/*.md"]',
            "the input material/paper.md was dropped",
        ),
        ("", "the requirement data-profiler was dropped"),
        (
            'require = ["data-profiler"]\n[skill.quantitative-validator]\nenabled = false',
            "turned off",
        ),
        (
            'require = ["data-profiler"]\n[skill.data-profiler]\nrules = { outlier = "off" }',
            "outlier",
        ),
    ],
)
def test_weaker_checks_are_said_first_and_hold_an_agents_run(
    chelate, project, write, weakened, said
):
    write("chelate.toml", 'require = ["data-profiler"]')
    assert chelate.json("pipeline", env=AGENT)["weaker"] == []
    write("chelate.toml", weakened)
    held = chelate.json("pipeline", env=AGENT, status=4)
    assert held["blocked"] == "approval" and said in held["weaker"][0]
    done = chelate("pipeline")
    assert done.returncode == 0 and done.stdout.strip().startswith("Weaker checks")
    assert state_of(chelate, held) == "Superseded"


def test_a_held_run_is_suspended_until_a_person_approves_that_bundle(chelate, project, write):
    write("chelate.toml", "approval = true")
    held = chelate.json("pipeline", status=4)
    assert state_of(chelate, held) == "Suspended" and not list(project.glob("results/promoted_*"))
    write("material/paper.md", UNBALANCED)
    chelate.json("pipeline", status=1)
    assert chelate("approve", env=AGENT).returncode == 2
    assert chelate("approve", "20200101T000000_000000Z").returncode == 2
    report = chelate.json("approve", held["run"])
    assert (report["run"], report["promoted"], report["blocked"]) == (held["run"], True, None)
    assert (project / "results/latest/_inputs/material/paper.md").read_text() == SOUND
    assert (project / "process/LOCKED.json").exists()
    assert state_of(chelate, held) == "Promoted"
    assert chelate("approve").returncode == 2


def test_resuming_in_prefect_releases_a_held_run(chelate, project, write):
    write("chelate.toml", "approval = true")
    held = chelate.json("pipeline", status=4)
    with chelate.prefect() as api:
        api.post(f"/flow_runs/{held['flow_run_id']}/resume", json={}).raise_for_status()
    eventually((project / "results/latest").exists)
    assert (project / "results/latest").resolve().name == f"promoted_{held['run']}"


def test_a_held_bundle_that_was_altered_is_not_promoted(chelate, project, write):
    write("chelate.toml", "approval = true")
    chelate.json("pipeline", status=4)
    (copy,) = project.glob(".chelate/sealed/*/_inputs/material/paper.md")
    copy.chmod(0o644)
    copy.write_text(UNBALANCED)
    assert "paper.md differs" in chelate("approve").stderr
    assert not list(project.glob("results/promoted_*"))


def test_approval_outlives_prefects_history(chelate, project, write):
    write("chelate.toml", "approval = true")
    held = chelate.json("pipeline", status=4)
    with chelate.prefect() as api:
        api.delete(f"/flow_runs/{held['flow_run_id']}").raise_for_status()
    assert chelate.json("approve")["promoted"]
