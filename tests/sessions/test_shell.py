import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chelate.cancellation import Cancellation
from chelate.errors import Cancelled, UsageError
from chelate.sessions.operations import OPERATIONS
from chelate.sessions.pool import Pool


@pytest.fixture
def bash(agent):
    return lambda command, **more: agent.execute_bash(command=command, **more)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("echo hello", "hello\n"),
        ("printf 'no newline'", "no newline"),
        ("cat <<'E'\nit's $x\nE\necho next", "it's $x\nnext\n"),
        ("echo " + "x" * 10_000, "x" * 10_000 + "\n"),
        ("echo 'a!b' \"c!d\"\t# comment", "a!b c!d\n"),
        (r"printf '\033[31mred\033[0m\n10%%\r100%%\n'", "red\n100%\n"),
        (r"printf '温度 \xff\n'", "温度 \ufffd\n"),
        ("echo $CHELATE_AGENT", "1\n"),
    ],
    ids=range(8),
)
def test_output_is_exactly_what_the_command_wrote(bash, command, output):
    reply = bash(command)
    assert (reply.output, reply.exit_code) == (output, 0)


def test_variables_functions_and_the_folder_persist_until_a_reset(bash, root):
    bash("x=1; f() { echo f$x; }; mkdir 'a b'; cd 'a b'")
    reply = bash("f")
    assert (reply.output, reply.cwd) == ("f1\n", str(root / "a b"))
    reply = bash("echo x$x", reset=True)
    assert (reply.output, reply.cwd) == ("x\n", str(root))


@pytest.mark.parametrize(
    "upset",
    [
        "PS1='$ '; PROMPT_COMMAND='echo prompt'",
        "exec >/dev/null 2>&1",
        "exec 3>&- 4>&- 5>&- </dev/null",
        "set -o noclobber -u; PATH=; printf() { :; }",
        "echo 'open",
        "if true; then",
    ],
)
def test_the_shell_stays_usable(bash, upset):
    assert bash(upset).exit_code is not None
    assert bash("echo ok").output == "ok\n"


def test_an_open_quote_is_bashs_own_error(bash):
    reply = bash("echo 'open")
    assert (reply.exit_code, "unexpected EOF" in reply.output) == (2, True)


def test_errexit_ends_the_shell_and_the_next_call_gets_a_new_one(bash):
    replies = [bash(command) for command in ("set -euo pipefail", "false", "echo ok")]
    assert [reply.exit_code for reply in replies] == [0, 1, 0]
    assert "exited" in replies[1].notices[0]
    assert replies[2].output == "ok\n"
    assert bash("exit 7").exit_code == 7


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_log_opens_no_pager(bash):
    commit = r"commit refs/heads/a\ncommitter a <a@example.org> 0 +0000\ndata 1\nx\n"
    bash(f"git init -q; for i in $(seq 300); do printf '{commit}'; done | git fast-import --quiet")
    reply = bash("git log --oneline a")
    assert (reply.exit_code, reply.output.count("\n")) == (0, 300)
    assert bash("echo hi").output == "hi\n"


def test_a_command_outlasts_its_timeout_and_takes_input(bash):
    assert bash("read a; echo got $a", timeout=0).exit_code is None
    with pytest.raises(UsageError, match="busy"):
        bash("echo other")
    output = bash("it", is_input="true").output + (last := bash("")).output
    assert (output, last.exit_code) == ("got it\n", 0)
    with pytest.raises(UsageError, match="No command"):
        bash("echo typed", is_input=True)


@pytest.mark.parametrize("endless", ["sleep 600", "while :; do :; done"])
def test_control_c_stops_the_command_and_keeps_the_shell(bash, root, eventually, endless):
    bash(f"x=kept; : > started; {endless}", timeout=0.1)
    eventually((root / "started").exists)
    bash("C-c", is_input=True)
    assert bash("").exit_code == 130
    assert bash("echo $x").output == "kept\n"


def test_a_caller_who_gives_up_leaves_the_output_for_the_next(agent, bash, root, eventually):
    left = Cancellation()
    command = {"command": "echo early; : > started; until [ -e go ]; do sleep .01; done; echo late"}
    with ThreadPoolExecutor() as threads:
        call = threads.submit(
            OPERATIONS["execute_bash"].perform, agent.session, command, "agent", left
        )
        eventually((root / "started").exists)
        left.cancel()
        assert isinstance(call.exception(), Cancelled)
    (root / "go").touch()
    assert bash("").output == "early\nlate\n"


def test_long_output_keeps_its_head_and_tail_and_goes_whole_to_a_file(bash):
    reply = bash("seq 200000")
    assert reply.truncated
    assert len(reply.output) < 31_000
    assert reply.output.startswith("1\n2\n") and reply.output.endswith("\n200000\n")
    assert Path(reply.output_path).read_text().split() == [str(n + 1) for n in range(200_000)]


def test_a_reset_ends_background_jobs(bash, eventually, gone):
    job = int(bash("sleep 600 & echo $!").output.split()[-1])
    bash("", reset=True)
    eventually(lambda: gone(job))


def test_a_shell_starts_after_the_system_has_cleaned_its_temporary_folder(root, env):
    with Pool() as pool:
        pool.shell(root, env).close()
        shutil.rmtree(pool._warden._folder)
        with pool.shell(root, env) as shell:
            assert shell.run("true").exit_code == 0
