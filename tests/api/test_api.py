import subprocess
import sys

import pytest
from projects import SOUND, UNBALANCED

from chelate import api

OWN_FLOW = """
from pathlib import Path
from prefect import flow
from chelate.api import tasks

@flow(persist_result=True)
def publish():
    print(tasks.pipeline(".").promoted, tasks.check("material").status)
    Path("material/paper.md").write_text({unbalanced!r})
    try:
        tasks.check.submit("material").result()
    except tasks.Stopped as stop:
        print(stop.report.status, stop)

publish()
"""


def test_the_functions_return_reports_and_raise_only_on_wrong_use(chelate, write, monkeypatch):
    monkeypatch.setenv("CHELATE_HOME", str(chelate.home))
    paper = write("material/paper.md", UNBALANCED)
    root = write("chelate.toml", "").parent
    assert api.check(paper).status == "FAIL"
    paper.write_text(SOUND)
    assert api.pipeline(root, inputs=[paper]).promoted
    assert api.run("formula-validator", options={"expr": "2 + 2 = 5"}, root=root).exit_status == 1
    with pytest.raises(api.UsageError, match="does not exist"):
        api.check(root / "absent")
    with pytest.raises(api.UsageError, match="mode"):
        api.pipeline(root, mode="z")


def test_a_task_stops_the_users_own_flow_and_never_repeats_a_stale_pass(chelate, write, tmp_path):
    write("material/paper.md", SOUND)
    write("chelate.toml", "")
    script = write("publish.py", OWN_FLOW.format(unbalanced=UNBALANCED))
    env = chelate.env | chelate.json("env") | {"PREFECT_HOME": str(tmp_path / "prefect")}
    done = subprocess.run(
        [sys.executable, script], cwd=chelate.cwd, env=env, capture_output=True, text=True
    )
    assert done.stdout.startswith("True PASS\nFAIL quantitative-validator: "), done.stderr
