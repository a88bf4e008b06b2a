import json
import tomllib

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from chelate.errors import UsageError
from chelate.skill.stamp import STAMP


def sources(file):
    notebook = nbformat.read(file, 4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


def test_opening_and_saving_loses_nothing(agent, write):
    cells = [
        new_markdown_cell("![](attachment:a.png)", attachments={"a.png": {"image/png": "AAAA"}}),
        new_raw_cell("温度\n", metadata={"format": "text/latex"}),
        new_code_cell("1", metadata={"other": {"tool": [1]}}, execution_count=4),
    ]
    text = nbformat.writes(new_notebook(cells=cells, metadata={"unknown": {"a": None}})) + "\n"
    file = write("sub/a.ipynb", text)
    assert agent.nb_open(path="sub/a.ipynb").cwd == str(file.parent)
    assert agent.nb_save(name="b").path == "sub/b.ipynb"
    assert file.with_name("b.ipynb").read_text() == text
    assert agent.nb_list().notebooks == ["sub/a.ipynb", "sub/b.ipynb"]
    with pytest.raises(UsageError, match="exists"):
        agent.nb_save(path="sub/a")


def test_an_old_notebook_without_ids_opens_unchanged_and_saves_valid(agent, write):
    cell = {"cell_type": "code", "source": ["1"], "metadata": {}, "outputs": []}
    text = json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": [cell] * 2})
    file = write("a.ipynb", "\ufeff" + text)
    assert len({cell.id for cell in agent.nb_open(path="a.ipynb").cells}) == 2
    agent.execute_bash(command="true")
    assert file.read_text() == "\ufeff" + text
    agent.nb_save()
    assert sources(file) == ["1", "1"]


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"[]", b'{"nbformat": 4}', b"<<<<<<< HEAD"])
def test_a_broken_notebook_is_refused_and_the_open_one_stays(agent, write, content):
    write("a.ipynb", content)
    agent.add("x = 1")
    with pytest.raises(UsageError, match="not a valid notebook"):
        agent.nb_open(path="a.ipynb")
    assert agent.nb_get().cells[-1].source == "x = 1"


def test_changes_are_saved_without_being_asked(agent, root, eventually):
    agent.nb_new(title="摆 / 1")
    agent.add("x = 1")
    file = root / "摆 - 1.ipynb"
    eventually(lambda: file.exists() and sources(file) == ["", "x = 1"])


def test_an_outside_change_is_read_again(agent, root):
    agent.nb_new(title="a")
    agent.add("x = 1")
    agent.str_replace_editor(command="str_replace", path="a.ipynb", old_str="x = 1", new_str="y")
    reply = agent.nb_get()
    assert (reply.cells[-1].source, "changed outside" in reply.notices[0]) == ("y", True)


def test_changes_on_both_sides_are_both_kept(agent, root):
    agent.nb_new(title="a")
    agent.nb_save()
    with agent.session.lock:
        agent.add("ours")
        nbformat.write(new_notebook(cells=[new_code_cell("theirs")]), root / "a.ipynb")
        reply = agent.nb_save()
    assert (reply.path, "changed outside" in reply.notices[0]) == ("a-conflict.ipynb", True)
    assert sources(root / "a.ipynb") == ["theirs"]
    assert sources(root / "a-conflict.ipynb") == ["", "ours"]


def test_cells_are_added_moved_and_deleted_by_id(agent):
    a, b = agent.add("a", "b")
    agent.nb_add_cell(after=a, source="c", cell_type="markdown")
    assert agent.nb_move_cell(cellId=b, dir=-1).cell.position == 2
    agent.nb_delete_cell(cellId=a)
    assert [cell.source for cell in agent.nb_get().cells] == ["", "b", "c"]
    with pytest.raises(UsageError, match="no cell"):
        agent.nb_add_cell(after=a)
    with pytest.raises(UsageError, match="did you mean cellId"):
        agent.nb_get(cell_id=b)


def test_history_keeps_fifty_versions_and_reverts(agent):
    (cell,) = agent.add("0")
    for number in range(1, 60):
        agent.nb_edit_cell(cellId=cell, source=str(number), reason="count")
    versions = agent.nb_cell_history(cellId=cell, includeSource=True).versions
    assert [version["source"] for version in versions] == [str(n) for n in range(9, 59)]
    assert agent.nb_revert_cell(cellId=cell, versionIndex=0).cell.source == "9"
    with pytest.raises(UsageError, match="50 earlier"):
        agent.nb_revert_cell(cellId=cell, versionIndex=50)


def test_a_persons_typing_is_one_version_until_the_cell_runs(agent, person):
    (cell,) = agent.add("0")
    for source in ("1", "12", "123"):
        person.nb_edit_cell(cellId=cell, source=source)
    person.nb_run_cell(cellId=cell)
    person.nb_edit_cell(cellId=cell, source="4")
    versions = agent.nb_cell_history(cellId=cell, includeSource=True).versions
    assert [(v["source"], v["by"]) for v in versions] == [("0", "person"), ("123", "person")]


def test_an_edit_of_an_old_version_is_a_conflict_for_either_side(agent, person):
    cell = agent.nb_add_cell(source="first").cell
    agent.nb_edit_cell(cellId=cell.id, source="agent's")
    with pytest.raises(UsageError, match=r"(?s)Conflict.*agent's"):
        person.nb_edit_cell(cellId=cell.id, source="person's", baseVersion=cell.version)
    person.nb_edit_cell(cellId=cell.id, source="person's")
    with pytest.raises(UsageError, match=r"(?s)Conflict.*person's"):
        agent.nb_edit_cell(cellId=cell.id, source="blind")
    assert agent.nb_edit_cell(cellId=cell.id, source="informed").cell.source == "informed"


def test_a_suggestion_reaches_the_agent_once_and_waits_until_the_cell_is_edited(agent, person):
    (cell,) = agent.add("x")
    person.nb_apply_suggestion(cellId=cell, text="use a log scale")
    assert person.nb_get().suggestions == []
    assert "use a log scale" in agent.execute_bash(command="true").as_text()
    assert agent.nb_wait_for_suggestion(timeout=0).suggestions == []
    assert len(agent.nb_context().waiting_suggestions) == 1
    agent.nb_edit_cell(cellId=cell, source="y")
    assert agent.nb_context().waiting_suggestions == []
    person.nb_apply_suggestion(cellId=cell, text="thanks")
    assert agent.nb_wait_for_suggestion().suggestions[0].text == "thanks"


def test_a_follower_sees_everything_that_the_agent_does(agent, person):
    cursor = person.session_snapshot().cursor
    cell = agent.run("value = 1; print(value)").cell_id
    agent.execute_bash(command="echo hi")
    agent.str_replace_editor(command="create", path="a.txt", file_text="")
    events = person.session_events(after=cursor).events
    assert {e.kind for e in events} >= {"notebook", "state", "output", "command", "edit"}
    assert [e.detail["state"] for e in events if e.kind == "state"] == ["queued", "running", "idle"]
    assert person.session_snapshot(cellIds=[cell]).cells[0].cell["outputs"][0]["text"] == "1\n"
    assert "value" in person.session_complete(code="val", cursor=3).matches


def test_the_notebook_becomes_a_step_and_the_rest_of_the_file_stays(agent, write, root):
    before = '# Our project\r\ninputs = ["data/**"]  # raw\r\n'
    config = write("chelate.toml", before)
    write("data/a.csv", "a\n1\n")
    agent.run("print(1)")
    agent.nb_add_step(name="fit", outputs=["fit.json"])
    assert STAMP in nbformat.read(root / "fit.ipynb", 4).metadata
    write("data/a.csv", "a\n2\n")
    defaults, _ = agent.add("n = 1  # trials", "n = 1\nm = 2 * n")
    assert "older" in agent.nb_add_step(parameters={"n": 2}).notices[0]
    tagged = [c.id for c in nbformat.read(root / "fit.ipynb", 4).cells if c.metadata.get("tags")]
    assert tagged == [defaults]
    assert STAMP not in nbformat.read(root / "fit.ipynb", 4).metadata
    text = config.read_bytes().decode()
    assert text.startswith(before)
    step = {"name": "fit", "notebook": "fit.ipynb", "outputs": ["fit.json"], "parameters": {"n": 2}}
    assert tomllib.loads(text)["step"] == [step]
    for wrong in ({"inputs": ["absent.csv"]}, {"outputs": ["../a"]}, {"parameters": {"n": None}}):
        with pytest.raises(UsageError):
            agent.nb_add_step(**wrong)
    assert config.read_bytes().decode() == text


def test_finishing_gives_unnamed_work_a_file(agent, root):
    agent.add("x = 1")
    assert agent.finish(message="done").concludesTurn
    assert sources(root / "Untitled.ipynb") == ["", "x = 1"]
