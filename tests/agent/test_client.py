from concurrent.futures import ThreadPoolExecutor

import pytest
from command import eventually

from chelate.agent import Client
from chelate.errors import UsageError


@pytest.fixture
def client(chelate):
    env = chelate.env | {"LAB_TOKEN": "s3cret-0f-the-lab"}
    with Client(chelate.cwd, env=env) as client:
        yield client
        chelate("sessions", "--close", client.session)


def run(client, source, **more):
    return client.nb_run_cell(client.nb_add_cell(source=source).cell.id, **more)


def flow_runs(prefect, client):
    named = {"flow_runs": {"name": {"any_": [client.session]}}, "sort": "START_TIME_ASC"}
    return prefect.post("/flow_runs/filter", json=named).json()


def test_sessions_run_at_once_and_each_has_its_own_variables(chelate):
    def use(number):
        with Client(chelate.cwd, env=chelate.env) as client:
            run(client, f"mine = {number}")
            client.execute_bash(f"mine={number}")
            answers = run(client, "mine").result, client.execute_bash("echo -n $mine").output
            client.close_session()
            return answers

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(use, range(16))) == [(str(n), str(n)) for n in range(16)]


def test_a_closed_session_says_so_and_has_its_notebook_back(client, chelate):
    client.nb_new("kept")
    run(client, "x = 1")
    (listed,) = chelate.json("sessions", "--root", ".")["sessions"]
    assert (listed["notebook"], listed["memory_bytes"] > 1e6) == ("kept.ipynb", True)
    assert client.session in chelate("sessions").stdout
    chelate("sessions", "--close", client.session)
    assert chelate("sessions", "--close", client.session).returncode == 2
    back = client.nb_get()
    assert (back.cells[-1].source, "had been closed" in back.notices[0]) == ("x = 1", True)


def test_work_after_finish_is_a_new_flow_run_on_the_same_kernel_without_secrets(client, chelate):
    run(client, "x = 1")
    first = client.finish("done with s3cret-0f-the-lab").flow_run_id
    assert run(client, "x").result == "1"
    with chelate.prefect() as prefect:
        before, after = flow_runs(prefect, client)
    assert (before["id"], before["state"]["message"]) == (first, "done with [hidden]")
    assert after["state_type"] == "RUNNING"


def test_cancelling_the_flow_run_interrupts_the_cell(client, chelate):
    run(client, "import time; open('started', 'w'); time.sleep(600)", timeout=0)
    eventually((chelate.cwd / "started").exists)
    with chelate.prefect() as prefect:
        (flow_run,) = flow_runs(prefect, client)
        prefect.post(
            f"/flow_runs/{flow_run['id']}/set_state", json={"state": {"type": "CANCELLING"}}
        )
        assert client.nb_wait().status == "interrupted"
        eventually(lambda: flow_runs(prefect, client)[0]["state_type"] == "CANCELLED")
    assert run(client, "1").status == "ok"


def test_files_are_checked_and_findings_come_a_page_at_a_time(client, write):
    write("a.md", "".join(f"We saw {n} H2 + O2 -> 2 H2O here.\n\n" for n in range(3, 33)))
    assert "quantitative-validator" in client.list_skills().skills
    assert "notebook" in client.list_skills("notebook-replay").manual
    checked = client.check_files(["a.md"])
    assert (checked.status, len(checked.findings)) == ("FAIL", 20)
    rest = client.pipeline_findings(gate="quantitative-validator", start=20)
    assert rest.findings[0].place == "a.md:41"
    with pytest.raises(UsageError, match=r"no result of quantitative\. .*quantitative-validator"):
        client.pipeline_findings(gate="quantitative")
    assert client.run_skill("quantitative-validator", ["a.md"]).status == "FAIL"
    with pytest.raises(UsageError, match="does not exist"):
        client.check_files(["absent.md"])


def test_a_pipeline_that_is_not_waited_for_can_be_cancelled(client, chelate, write):
    started = chelate.cwd / "started"
    write("chelate.toml", f'[[step]]\nname = "slow"\nbash = "touch {started}; sleep 600"\n')
    reply = client.pipeline_start(timeout=0)
    assert reply.status == "running"
    eventually(started.exists)
    ended = client.pipeline_cancel(reply.flow_run_id)
    assert (ended.status, ended.promoted_to) == ("FAIL", None)


def test_hand_edited_outputs_fail_replay_but_new_data_only_warns(client, write):
    write("chelate.toml", "")
    data = write("material/n.csv", "n\n21\n")
    client.nb_new("double")
    run(client, "print(2 * int(open('material/n.csv').read().split()[1]))")
    client.nb_add_step()
    client.str_replace_editor("str_replace", "double.ipynb", old_str='"42\\n"', new_str='"43\\n"')
    failed = client.pipeline_start()
    assert (failed.status, failed.findings[0].rule) == ("FAIL", "output-differs")
    assert "chelate waive" in client.propose_waiver(failed.findings[0].fingerprint, "typo").message
    data.write_text("n\n22\n")
    nightly = client.pipeline_start()
    assert nightly.promoted_to
    assert ("output-differs", "warning") in [(f.rule, f.severity) for f in nightly.findings]
