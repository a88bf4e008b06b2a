import shutil
from dataclasses import replace

import pytest
from projects import SOUND, TABLE, add_skill, bash, config

from chelate.workspace.atomic import remove_tree


@pytest.fixture
def project(write, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    write("material/paper.md", SOUND)
    return write("material/data.csv", TABLE).parents[1]


def test_a_bundle_alone_is_enough(chelate, project, write, tmp_path):
    write("count.sh", "wc -l < material/data.csv > out/rows.json").chmod(0o755)
    write("out/rows.json", "0")
    add_skill(write, "noted")
    write("material/a.note", "a")
    count = bash("count", "date +%N; ./count.sh", outputs=["out/rows.json"])
    write("chelate.toml", config(count, approval=True))
    chelate.json("pipeline", status=4)
    copy = shutil.copytree(chelate.json("approve")["promoted_to"], tmp_path / "sent")
    remove_tree(project)
    again = replace(chelate, cwd=tmp_path).json("audit", "--rerun", copy)["rerun"]
    assert again["reproduced"] and again["differences"]["printed"] == ["step:count"]
    assert not list(tmp_path.glob("chelate-rerun-*"))


def test_what_does_not_come_out_the_same_is_named(chelate, project, write):
    drawn = bash("draw", """echo "{\\"x\\": $DRAWN}" > x.json""", outputs=["x.json"])
    write("chelate.toml", config(drawn))
    chelate.json("pipeline", env={"DRAWN": "1"})
    again = chelate.json("audit", "--rerun", env={"DRAWN": "2"}, status=1)["rerun"]
    assert again["differences"]["numbers"] == [
        {"source": "x.json", "key": "x", "before": 1, "after": 2}
    ]
    assert (project.parent / again["folder"] / "process/draw/x.json").exists()


def test_a_step_that_only_prints_must_print_the_same(chelate, project, write):
    write("chelate.toml", config(bash("draw", "echo $DRAWN")))
    chelate.json("pipeline", env={"DRAWN": "1"})
    assert chelate("audit", "--rerun", env={"DRAWN": "2"}).returncode == 1


def test_an_input_too_large_to_copy_comes_from_the_workspace(chelate, project, write):
    write("chelate.toml", "copy_inputs_up_to_mb = 0")
    chelate.json("pipeline", "--inputs", "material/data.csv")
    assert chelate.json("audit", "--rerun")["rerun"]["reproduced"]
    write("material/data.csv", TABLE + "4,1\n")
    assert "only the hash of material/data.csv" in chelate("audit", "--rerun").stderr
