import gc
import json
import os
import signal
import venv
from functools import partial
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import find_kernel_specs

from chelate.errors import UsageError
from chelate.sessions.record import Record
from chelate.sessions.roster import Roster
from chelate.sessions.session import Session

GATED = """import os, time
open('started', 'a').write('x')
while not os.path.exists('go'): time.sleep(.01)
"""


def test_the_envelope_holds_streams_result_and_a_plain_traceback(agent):
    reply = agent.run("import sys; print('a\\rb'); print('e', file=sys.stderr)\n!false\n6 * 7")
    assert (reply.status, reply.stdout, reply.result) == ("ok", "b\n", "42")
    assert reply.stderr == "e\n!false exited with status 1\n"
    failed = agent.run("{}['key']")
    assert (failed.status, failed.error.ename) == ("error", "KeyError")
    assert "\x1b" not in failed.traceback_text
    assert (
        agent.nb_error_context().cell.id
        == agent.nb_context().latest_error.cell_id
        == failed.cell_id
    )


def test_twenty_thousand_flushed_prints_are_all_in_the_file(agent):
    reply = agent.run("for i in range(20_000): print(i, flush=True)\nprint('END')")
    assert reply.truncated and reply.stdout.endswith("END\n")
    assert Path(reply.stdout_path).read_text().split() == [*map(str, range(20_000)), "END"]


def test_a_progress_bar_of_any_length_is_its_last_state(agent):
    reply = agent.run("for i in range(300): print(i, '#' * 900, end='\\r', flush=True)")
    assert (reply.stdout, reply.truncated) == ("299 " + "#" * 900, False)


def test_no_reply_grows_with_the_notebook_or_with_output(agent, root):
    agent.add("x = 1", *(f"y{n} = x # {'wide ' * 200}" for n in range(200)))
    agent.nb_run_all()
    loud = "print('a' * 3_000_000, '\\ud800')\nfor i in range(200): display('b' * 9000)"
    loud += "\nx = 'c' * 10**6"
    cell = agent.nb_get().cells[1].id
    replies = [
        agent.nb_edit_and_run_cell(cellId=cell, source=loud + "; 1 / x", includeOutputs=True),
        agent.run("raise ValueError(x)"),
        agent.nb_get(),
        agent.nb_get(cellId=cell),
        agent.nb_context(),
        agent.nb_error_context(),
        agent.nb_inspect_object(name="x"),
    ]
    assert replies[0].stale_count == 200
    assert max(len(reply.model_dump_json()) for reply in replies) < 45_000
    saved = nbformat.read(root / agent.nb_save().path, 4)
    nbformat.validate(saved)
    assert len(saved.cells[1].outputs[0].text) < 510_000


def test_a_cell_that_outlasts_the_call_runs_once_and_is_collected_later(agent, root):
    first = agent.run(GATED + "print('done')", timeout=0)
    assert (first.status, first.kernel_state) == ("running", "busy")
    assert agent.nb_run_cell(cellId=first.cell_id, timeout=0).status == "running"
    with pytest.raises(UsageError, match="running"):
        agent.nb_list_vars()
    (root / "go").touch()
    assert agent.nb_wait().stdout == agent.nb_wait(cellId=first.cell_id).stdout == "done\n"
    assert (root / "started").read_text() == "x"


def test_an_interrupt_keeps_variables_and_drops_the_queue(agent, root, eventually):
    agent.add("x = 1", GATED, "x = 2")
    agent.nb_run_all(timeout=0)
    eventually((root / "started").exists)
    agent.nb_kernel_interrupt()
    reply = agent.nb_wait()
    assert (reply.status, reply.cells_left) == ("interrupted", 1)
    assert agent.run("x").result == "1"


def test_a_restart_ends_a_running_cell(agent, root, eventually):
    agent.run("x = 1\n" + GATED, timeout=0)
    eventually((root / "started").exists)
    assert agent.nb_kernel_restart_and_clear().kernel_state == "idle"
    assert agent.run("x").error.ename == "NameError"


def test_a_kernel_killed_between_cells_is_never_restarted_silently(agent, eventually):
    ran = agent.run("import os; os.getpid()")
    os.kill(int(ran.result), signal.SIGKILL)
    eventually(lambda: agent.session.kernel_state == "dead")
    for _ in range(2):
        reply = agent.nb_run_cell(cellId=ran.cell_id)
        assert reply.status == "dead"
        assert "SIGKILL" in reply.as_text() and "variables are lost" in reply.as_text()
    assert agent.nb_get(cellId=ran.cell_id).outputs[0].text == ran.result
    assert agent.nb_kernel_restart_and_run_all().status == "ok"


def test_run_all_stops_at_the_first_error(agent):
    _, failing, _ = agent.add("a = 1", "1 / 0", "b = 2")
    reply = agent.nb_run_all()
    assert (reply.status, reply.cell_id, reply.cells_run, reply.cells_left) == (
        "error",
        failing,
        2,
        1,
    )


def test_only_stale_cells_are_rerun(agent):
    first, second, _ = agent.add("x = 1", "print(x + 1)", "other = 0")
    agent.nb_run_all()
    assert list(agent.nb_edit_and_run_cell(cellId=first, source="x = 5").stale) == [second]
    reply = agent.nb_run_stale()
    assert (reply.cells_run, reply.stdout, reply.stale) == (1, "6\n", {})


def test_a_figure_goes_to_a_file_in_place_of_the_cells_last(agent, root):
    agent.nb_new(title="a")
    show = "display({'image/png': '%s'}, raw=True)"
    first = agent.run(show % "AAAA")
    (image,) = agent.nb_edit_and_run_cell(cellId=first.cell_id, source=show % "AQID").images
    assert list((root / "a_files").iterdir()) == [Path(image.path)]
    assert Path(image.path).read_bytes() == b"\1\2\3"


def test_the_kernel_moves_and_is_marked_as_an_agents(agent, root):
    (root / "温度").mkdir()
    agent.run("import os")
    agent.nb_set_cwd(dir="温度")
    reply = agent.run("print(os.getcwd(), os.environ['CHELATE_AGENT'])")
    assert (reply.stdout, reply.execution_count) == (f"{root}/温度 1\n", 2)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux pins processes")
def test_pinning_outlasts_a_restart(agent):
    core = max(os.sched_getaffinity(0))
    agent.nb_kernel_pin(cores=[core])
    agent.nb_kernel_restart()
    assert agent.run("import os; os.sched_getaffinity(0)").result == str({core})
    with pytest.raises(UsageError, match="cores to choose"):
        agent.nb_kernel_pin(cores=[9999])


def test_a_kernel_without_ipykernel_is_listed_and_refused_and_the_old_one_stays(agent, root):
    venv.create(root / "bare", symlinks=True)
    agent.run("x = 1")
    bare = next(k for k in agent.nb_kernel_list().kernels if k.display_name == "bare")
    assert not bare.hasIpykernel
    with pytest.raises(UsageError, match=bare.install_hint):
        agent.nb_kernel_select(id=bare.id)
    assert agent.run("x").result == "1"


@pytest.mark.skipif("ir" not in find_kernel_specs(), reason="IRkernel is not installed")
def test_an_r_kernel_runs_cells(agent, root):
    agent.nb_kernel_select(name="ir")
    assert agent.run("x <- c(1, 2, 6); mean(x)").result == "[1] 3"
    assert agent.run("plot(x)").images[0].mime_type == "image/png"
    assert "boom" in agent.run("stop('boom')").error.evalue
    with pytest.raises(UsageError, match="Python kernels only"):
        agent.nb_list_vars()
    saved = nbformat.read(root / agent.nb_save().path, 4)
    nbformat.validate(saved)
    assert saved.metadata.kernelspec.name == "ir"


def test_idle_sessions_are_reaped_and_busy_ones_are_not(pool, root, env):
    roster = Roster()
    idle, busy = (
        roster.attach(root, name, partial(Session, name, root, env, pool, Record()))
        for name in ("idle", "busy")
    )
    kernel = idle.started().kernel
    busy.terminal.run("sleep 600", 0)
    roster.reap(idle_limit=-1)
    assert roster.all() == [busy]
    assert not kernel.alive
    roster.close(busy, "")


def test_nothing_is_kept_of_outputs_that_were_replaced_or_cells_that_were_deleted(agent):
    shows = "display({'application/json': {'kept': %d}}, raw=True, display_id=%r);"
    (cell,) = agent.add("")
    for number in range(1000, 1010):
        agent.nb_edit_and_run_cell(cellId=cell, source=shows % (number, True))
        agent.nb_delete_cell(cellId=agent.run(shows % (number, f"id{number}")).cell_id)
    last = agent.nb_edit_and_run_cell(cellId=cell, source=shows % (2000, True))
    assert last.status == "ok"
    gc.collect()
    held = (each.get("application/json") for each in gc.get_objects() if type(each) is dict)
    assert {data.get("kept") for data in held if type(data) is dict} - {None} == {2000}


def test_a_display_that_a_later_cell_updates_is_saved_and_shown_as_updated(agent):
    shown = agent.run("handle = display('before', display_id=True)").cell_id
    agent.run("1")
    agent.run("handle.update('after')")
    saved = nbformat.read(agent.session.root / agent.nb_save(name="a").path, 4)
    (whole,) = json.loads(agent.session_snapshot(cellIds=[shown]).model_dump_json())["cells"]
    for cell in (saved.cells[1], whole["cell"]):
        assert cell["outputs"][0]["data"]["text/plain"] == "'after'"
