import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from command import eventually
from deployed import PYTHON, waiting_cell, waiting_project

COPYING = PYTHON + '[[step]]\nname = "copy"\nbash = "cat material/a.txt > b.txt"\n'


def test_schedules_follow_the_configuration(deploy, chelate, server, write):
    def schedules(text):
        write("chelate.toml", f"[schedule]\n{text}")
        return {
            s["slug"]: s["schedule"] for s in server.deployment(deploy()["pipeline"])["schedules"]
        }

    both = schedules('cron = "0 6 29 2 *"\ninterval = "3000d"\ntimezone = "Asia/Shanghai"')
    assert (both["cron"]["cron"], both["cron"]["timezone"]) == ("0 6 29 2 *", "Asia/Shanghai")
    assert both["interval"]["interval"] == 3000 * 86400
    assert [s["cron"] for s in schedules('cron = "0 7 29 2 *"').values()] == ["0 7 29 2 *"]
    assert schedules("") == {}
    for wrong in (
        'cron = "daily"',
        'cron = "0 0 31 2 *"',
        'timezone = "Mars/Olympus"\ncron = "0 6 * * *"',
    ):
        write("chelate.toml", f"[schedule]\n{wrong}")
        assert "chelate.toml:2" in chelate.json("deploy", status=2)["error"]


def test_a_schedule_has_its_runs_when_deploy_answers(deploy, server, write):
    write("chelate.toml", '[schedule]\ninterval = "30d"')
    runs = server.runs_of(deploy()["pipeline"], "SCHEDULED")
    write("chelate.toml", "")
    deploy()
    assert runs and all(run["auto_scheduled"] for run in runs)


def test_deploy_names_the_steps_that_the_cache_will_answer(chelate, write):
    write("material/a.txt", "one")
    write("chelate.toml", COPYING + '[[step]]\nname = "get"\nbash = "date > d"\ncache = false')
    chelate.json("pipeline")
    done = chelate.json("deploy")
    assert done["cacheable_steps"] == done["cached_steps"] == ["step:copy"]


def test_a_schedule_fires_and_its_runs_neither_overlap_nor_pile_up(deploy, server, write, tmp_path):
    root = waiting_project(write, tmp_path)
    config = (root / "chelate.toml").read_text()
    write("chelate.toml", config + '\n[schedule]\ninterval = "1s"')
    name = deploy()["pipeline"]
    waiting_cell(tmp_path)
    eventually(lambda: len(server.runs_of(name, "CANCELLED")) >= 3)
    assert {run["state"]["name"] for run in server.runs_of(name, "CANCELLED")} == {"Collapsed"}
    eventually(lambda: server.runs_of(name, "PENDING"))
    assert len(server.runs_of(name, "RUNNING")) == 1
    write("chelate.toml", config)
    deploy()
    eventually(lambda: not server.runs_of(name, "SCHEDULED"))
    (tmp_path / "go").touch()
    eventually(lambda: not server.runs_of(name, "RUNNING", "PENDING"))
    eventually(lambda: not (root / ".chelate/journal.json").exists())
    files = sorted(root.glob("results/pipeline_report_*.json"))
    reports = [json.loads(file.read_text()) for file in files]
    assert len(reports) == 2
    assert all(one["finished"] <= other["started"] for one, other in pairwise(reports))


def test_a_backlog_after_downtime_collapses_to_one_run(deploy, server, write):
    write("material/a.txt", "one")
    write("chelate.toml", COPYING + '[schedule]\ninterval = "1s"\n')
    name = deploy()["pipeline"]
    # A paused queue hands nothing out, which is all that a worker's absence amounts to.
    queue = f"/work_queues/{server.deployment(name)['work_queue_id']}"
    server.http.patch(queue, json={"is_paused": True}).raise_for_status()
    try:

        def overdue():
            moment = datetime.now(UTC) - timedelta(seconds=1)
            runs = server.runs_of(name, "SCHEDULED")
            return [
                r["id"] for r in runs if datetime.fromisoformat(r["expected_start_time"]) < moment
            ]

        missed = eventually(lambda: len(runs := overdue()) >= 4 and runs)
    finally:
        server.http.patch(queue, json={"is_paused": False}).raise_for_status()
    assert [server.final_state(run)["name"] for run in missed] == ["Collapsed"] * len(missed)
    eventually(lambda: server.runs_of(name, "COMPLETED"))


def test_files_that_have_settled_start_a_run(deploy, server, write):
    root = write("material/a.txt", "one").parent.parent
    write("chelate.toml", COPYING + "[schedule]\non_change = true\nsettle_seconds = 1\n")
    name = deploy()["pipeline"]
    write("material/a.txt", "two")
    promoted = root / "results/latest/copy/b.txt"
    eventually(promoted.exists)
    assert promoted.read_text() == "two"
    assert len(server.runs_of(name)) == 1
