"""Skills in their processes: the breaker, confinement, options and the cache."""

import json
import os
import socket
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from command import eventually, gates
from projects import TABLE, add_skill, ran, rules

from chelate.runner import processes
from chelate.runner.confinement import landlock_version


@pytest.fixture
def project(write):
    write("material/a.note", "a")
    return write("chelate.toml", "").parent


@pytest.mark.parametrize(
    ("body", "rule", "said"),
    [
        ("raise ValueError('no')", "crash", "ValueError: no (gate.py, line 9)"),
        ("os.kill(os.getpid(), 11)", "crash", "SIGSEGV"),
        ("os._exit(0)", "crash", "exited with status 0"),
        ("raise SystemExit(0)", "crash", "SystemExit"),
        ("return None", "crash", "not a Result"),
        ("bytearray(900 << 20)", "crash", "MemoryError"),
        ("while True: pass", "timeout", "after 1 s"),
    ],
)
def test_a_skill_that_gives_no_result_is_fail_and_is_not_cached(
    chelate, project, write, body, rule, said
):
    add_skill(write, "bad", body)
    write("chelate.toml", "[skill.bad]\ntimeout = 1\nmemory_mb = 800\n")
    for _ in range(2):
        gate = gates(chelate.json("pipeline", status=1))["bad"]
        assert rules(gate) == [rule] and said in gate["reason"] and not gate["cached"]


def test_the_breaker_kills_what_the_skill_started(chelate, project, write):
    marker = f"1000.{os.getpid()}"
    add_skill(
        write, "hangs", f"import subprocess; subprocess.run(['sleep', '{marker}'])", timeout=1
    )
    chelate.json("pipeline", status=1)
    eventually(
        lambda: all(
            marker not in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])
        )
    )


def test_progress_holds_the_breaker_off(chelate, project, write):
    add_skill(write, "long", "for _ in range(15): time.sleep(0.2); job.progress('on')", timeout=2)
    assert chelate.json("pipeline")["status"] == "PASS"


def test_a_crash_on_one_file_leaves_the_others_checked(chelate, project, write):
    add_skill(write, "picky", "assert at.path != 'material/a.note'")
    write("material/b.note", "b")
    gate = gates(chelate.json("pipeline", status=1))["picky"]
    assert gate["coverage"]["by_path"] == {"material/b.note": 1}


@pytest.mark.parametrize(
    "lack",
    [
        {"dependencies": ["no-such-distribution"]},
        {"programs": {"no-such-program": "apt install it"}},
        {"body": "import no_such_module"},
    ],
)
def test_a_missing_dependency_is_unverified(chelate, project, write, lack):
    add_skill(write, "needy", **lack)
    report = chelate.json("pipeline")
    assert report["status"] == "UNVERIFIED"
    assert rules(gates(report)["needy"]) == ["missing-dependency"]


def test_a_library_that_one_file_needs_does_not_hide_another_files_error(chelate, project, write):
    body = "if at.path.endswith('a.note'): import no_such_module\nresult.error('bad', 'bad', at)"
    add_skill(write, "needy", body)
    write("material/b.note", "b")
    gate = gates(chelate.json("pipeline", status=1))["needy"]
    assert rules(gate) == ["missing-dependency", "bad"]


def test_skills_run_at_once(chelate, project, write):
    body = """
        place = pathlib.Path(os.environ['MEETING'])
        (place / str(os.getpid())).touch()
        while len(list(place.iterdir())) < 3: time.sleep(0.01)
    """
    for name in "abc":
        add_skill(write, name, body, confined=False, timeout=60)
    (project / "meeting").mkdir()
    assert chelate.json("pipeline", env={"MEETING": str(project / "meeting")})["status"] == "PASS"


@pytest.mark.skipif(landlock_version() < 4, reason="this kernel has no Landlock for TCP")
def test_a_skill_writes_only_its_own_folder_and_has_no_network(chelate, project, write):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()
        connect = f"import socket; socket.create_connection({port}).close()"
        add_skill(write, "writes", "job.input.file.write_text('changed')")
        add_skill(write, "calls", connect)
        add_skill(write, "may-call", connect, network=True)
        send = f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'', {port})"
        add_skill(write, "sends", send)
        add_skill(write, "may-send", send, network=True)
        ask = "from chelate.service.client import Connection; Connection().call('status')"
        add_skill(write, "asks", ask)
        results = gates(chelate.json("pipeline", "--keep-going", status=1))
    assert "PermissionError" in results["writes"]["reason"]
    assert "PermissionError" in results["calls"]["reason"]
    assert "PermissionError" in results["sends"]["reason"]
    assert "A confined skill cannot call" in results["asks"]["reason"]
    assert results["may-call"]["status"] == results["may-send"]["status"] == "PASS"
    assert (project / "material/a.note").read_text() == "a"


def test_a_skill_has_each_callers_environment_but_not_the_password(chelate, project, write):
    add_skill(write, "looks", "result.data[at.path] = dict(os.environ)", cache=False)
    access = chelate.json("env")
    for site in ("north", "south"):
        seen = gates(chelate.json("pipeline", env=access | {"SITE": site}))["looks"]["data"]
        assert seen["material/a.note"]["SITE"] == site
        assert "PREFECT_API_AUTH_STRING" not in seen["material/a.note"]


def test_a_wrong_option_names_its_line_and_changes_nothing(chelate, project, write):
    add_skill(write, "mine", options="strict: bool = False")
    write("chelate.toml", "\n[skill.mine]\n# a comment\nstrikt = true\n")
    assert "chelate.toml:4: unknown key strikt. Did you mean strict?" in chelate("pipeline").stderr
    assert not (project / "process").exists()
    write("chelate.toml", "")
    done = chelate("run", "mine", "--set", "strict=perhaps")
    assert done.returncode == 2 and "strict: Input should be a valid boolean" in done.stderr


def test_each_rerun_says_why(chelate, project, write):
    def why():
        planned = chelate.json("pipeline", "--dry-run")["plan"][-1]
        gate = gates(chelate.json("pipeline"))["mine"]
        assert (planned["skill"], planned["cached"]) == ("mine", gate["cached"])
        assert gate["cached"] or planned["why"] == gate["provenance"]["why"]
        return gate["provenance"]["why"]

    body = "job.input.beside('../extra.bin'); (job.output / 'x').write_text('x')"
    code = add_skill(write, "mine", body, options="level: int = 0")
    assert why() == "it has not run before"
    assert why() is None
    write("material/a.note", "b")
    assert why() == "material/a.note changed"
    write("material/b.note", "b")
    assert why() == "material/b.note is new"
    write("extra.bin", "now it exists")
    assert why() == "extra.bin changed"
    write("chelate.toml", "[skill.mine]\nlevel = 1\n")
    assert why() == "its options changed"
    code.write_text(code.read_text().replace("'x')\n", "'y')\n"))
    assert why() == "the skill's code changed"
    assert (project / "process/mine/material/a.note/x").read_text() == "y"


def test_an_edit_that_keeps_size_and_time_is_seen(chelate, project, write):
    table = write("material/data.csv", TABLE)
    chelate.json("pipeline")
    chelate.json("pipeline")
    before = table.stat()
    table.write_text(TABLE.replace("3.5", "9.5"))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (
        gates(chelate.json("pipeline"))["data-profiler"]["data"]["material/data.csv"]["columns"][1][
            "max"
        ]
        == 9.5
    )


@pytest.mark.parametrize("victim", ["entries.sqlite", "hashes", "objects/*"])
def test_a_damaged_cache_is_a_miss(chelate, project, write, victim):
    add_skill(write, "mine", "(job.output / 'x').write_text('right')")
    chelate.json("pipeline")
    for file in (project / ".chelate/cache").glob(victim):
        file.chmod(0o644)
        file.write_bytes(b"wrong" * max(1, file.stat().st_size // 5))
    report = chelate.json("pipeline")
    assert report["unchanged"] and (victim == "hashes" or "mine" in ran(report))
    assert (project / "process/mine/material/a.note/x").read_text() == "right"


def test_an_outage_is_not_cached(chelate, project, write):
    add_skill(write, "online", "result.transient = True", network=True)
    chelate.json("pipeline")
    assert ran(chelate.json("pipeline")) == {"online"}


def test_resting_processes_keep_within_their_memory_and_the_newest_stay():
    def resting(seconds, megabytes):
        return SimpleNamespace(idle_since=-seconds, own_bytes=lambda: megabytes << 20)

    idle = [resting(601, 1), resting(99, 20), resting(90, 100), resting(80, 130), resting(5, 500)]
    assert processes.surplus(idle, now=0) == [idle[2], idle[0]]


def test_a_template_is_replaced_when_a_library_is_and_ends_after_its_last_child(
    tmp_path, monkeypatch
):
    with closing(processes.SkillProcesses(tmp_path, os.environ)) as pool:
        old = pool.warm()
        assert pool.warm() is old
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(old, [b"f"], [theirs.fileno()])
            child = json.loads(ours.recv(100))["pid"]
            monkeypatch.setattr(processes, "version", lambda _: "newer")
            new = pool.warm()
            pool.rest()
            assert new is not old and old.fileno() >= 0
        eventually(lambda: not psutil.pid_exists(child))
        pool.rest()
        assert old.fileno() < 0 and pool.warm() is new
