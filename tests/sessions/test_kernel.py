import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import psutil
import pytest

from chelate.sessions.interpreters import find_interpreter
from chelate.sessions.pool import Pool


def printed(execution):
    return "".join(o["text"] for o in execution.outputs if o.get("name") == "stdout")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_kernel_that_dies_names_the_signal_and_keeps_earlier_output(kernel, number):
    done = kernel.execute(
        f"import os, time; print('before', flush=True); time.sleep(.2)\n"
        f"os.kill(os.getpid(), {number})"
    )
    assert (done.status, printed(done)) == ("dead", "before\n")
    assert number.name in done.error.evalue
    assert kernel.execute("1").status == "dead"


def test_a_cell_that_ignores_interrupts_is_killed_at_its_timeout(kernel):
    kernel.execute("import signal, time")
    code = "signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: time.sleep(1)"
    assert kernel.execute(code, timeout=1).status == "timeout"
    assert not kernel.alive


@pytest.mark.parametrize("code", ["%nosuchmagic", "%%nosuch\nx", "input()", "1 +", "1/0"])
def test_every_kind_of_failure_is_an_error_with_an_error_output(kernel, code):
    done = kernel.execute(code)
    assert done.status == "error"
    assert done.outputs[-1]["output_type"] == "error"
    assert "\x1b" not in done.error.traceback


@pytest.mark.parametrize(
    ("code", "status", "exit_code"),
    [
        ("import sys; sys.exit(0)", "ok", 0),
        ("raise SystemExit", "ok", 0),
        ("import sys; sys.exit(3)", "error", 3),
        ("import sys; sys.exit('no data')", "error", 1),
        ("exit(3)", "error", 3),
        ("1", "ok", None),
    ],
)
def test_an_exit_shows_its_code(kernel, code, status, exit_code):
    done = kernel.execute(code)
    assert (done.status, done.exit_code) == (status, exit_code)


def test_a_failed_shell_escape_shows_its_status(kernel):
    done = kernel.execute("def f(n):\n    !exit {n}\nf(4)\n!true")
    assert (done.status, done.failed_commands) == ("ok", [("exit 4", 4)])


def test_updated_and_cleared_displays_leave_one_valid_output(kernel):
    first = kernel.execute("h = display('a', display_id=True); h.update('b')")
    assert [o["data"]["text/plain"] for o in first.outputs] == ["'b'"]
    assert kernel.execute("h.update('c')").outputs == []
    assert first.outputs[0]["data"]["text/plain"] == "'c'"
    nbformat.validate(nbformat.from_dict(first.outputs[0]), "display_data", version=4)
    cleared = "from IPython.display import clear_output as c\nfor i in range(3): c(True); print(i)"
    assert printed(kernel.execute(cleared)) == "2\n"


def test_the_first_figure_is_inline_whatever_backend_the_caller_set(pool, root, env):
    with pool.kernel(find_interpreter(root, env), root, env | {"MPLBACKEND": "Agg"}) as kernel:
        done = kernel.execute("import matplotlib.pyplot as plt; plt.plot([1, 2]);")
    assert "image/png" in done.outputs[-1]["data"]


def test_a_kernel_has_its_folder_its_modules_and_the_callers_variables(pool, root, env, write):
    write("local.py", "VALUE = 7")
    with pool.kernel(find_interpreter(root, env), root, env | {"CHELATE_X": "y"}) as kernel:
        done = kernel.execute("import local, os; print(local.VALUE, os.environ['CHELATE_X'])")
    assert (printed(done), done.execution_count) == ("7 y\n", 1)


def test_closing_flushes_open_files_and_runs_exit_handlers(kernel, root):
    kernel.execute("import concurrent.futures as c; p = c.ProcessPoolExecutor(1); p.submit(int)")
    kernel.execute(
        "import atexit, pathlib; f = open('a', 'w'); f.write('kept')\n"
        "atexit.register(pathlib.Path('b').touch)"
    )
    kernel.close()
    assert (root / "a").read_text() == "kept"
    assert (root / "b").exists()


def test_killing_ends_children_that_left_the_process_group(kernel, eventually, gone):
    start = "import subprocess as s; print(s.Popen(['sleep', '600'], start_new_session=True).pid)"
    child = int(printed(kernel.execute(start)))
    kernel.kill()
    eventually(lambda: gone(child))


def test_five_hundred_short_cells_all_finish(kernel):
    assert [printed(kernel.execute(f"print({n})")) for n in range(500)] == [
        f"{n}\n" for n in range(500)
    ]


def test_sixteen_kernels_start_at_once_and_share_nothing(pool, root, env):
    def use(number):
        with pool.kernel(find_interpreter(root, env), root, env) as kernel:
            kernel.execute(f"import random; mine = {number}")
            return printed(kernel.execute("print(mine, random.random())")).split()

    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(use, range(16)))
    assert [int(number) for number, _ in answers] == list(range(16))
    assert len({drawn for _, drawn in answers}) == 16


def test_thirty_kernels_and_shells_leave_no_process_or_descriptor(kernel, root, env, eventually):
    me = psutil.Process()
    descriptors, children = me.num_fds(), set(me.children(recursive=True))
    with Pool() as pool:
        for _ in range(30):
            with pool.kernel(find_interpreter(root, env), root, env) as other:
                assert other.execute("1").status == "ok"
            with pool.shell(root, env) as shell:
                assert shell.run("true").exit_code == 0
    # The shared pool may fork its spare meanwhile: that is two processes and a few sockets.
    eventually(lambda: me.num_fds() <= descriptors + 12)
    eventually(lambda: len(set(me.children(recursive=True)) - children) <= 2)


WORKER = """
import os, sys
from pathlib import Path
from chelate.sessions.interpreters import find_interpreter
from chelate.sessions.pool import Pool
pool, here, env = Pool(), Path.cwd(), dict(os.environ)
kernel, shell = pool.kernel(find_interpreter(here, env), here, env), pool.shell(here, env)
kernel.execute("import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)")
shell.run("nohup sleep 600 &")
print("ready", flush=True)
sys.stdin.read()
"""


def test_everything_ends_when_the_worker_is_killed(root, env, eventually, gone):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKER], cwd=root, env=env, **pipes) as worker:
        assert worker.stdout.readline() == b"ready\n"
        descendants = [child.pid for child in psutil.Process(worker.pid).children(recursive=True)]
        os.kill(worker.pid, signal.SIGKILL)
    assert len(descendants) >= 6
    eventually(lambda: all(map(gone, descendants)))
