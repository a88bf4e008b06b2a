import json
import sys
import venv

import pytest

from chelate.errors import UsageError
from chelate.sessions.interpreters import find_interpreter


def bare(folder):
    venv.create(folder, symlinks=True)
    return str(folder / "bin/python")


def test_the_projects_python_comes_before_the_active_one_and_ours(root, env, tmp_path):
    assert find_interpreter(root, env).executable == sys.executable
    active = bare(tmp_path / "active")
    env = env | {"VIRTUAL_ENV": str(tmp_path / "active")}
    assert find_interpreter(root, env).executable == active
    own, named = bare(root / ".venv"), bare(root / "other")
    assert find_interpreter(root, env).executable == own
    assert find_interpreter(root, env, kernel="python3").executable == own
    assert find_interpreter(root, env, python="other/bin/python").executable == named


def test_a_missing_ipykernel_gets_the_install_command(pool, root, env):
    python = bare(root / ".venv")
    with pytest.raises(UsageError, match=f"install --python {python} ipykernel"):
        pool.kernel(find_interpreter(root, env), root, env)


@pytest.mark.parametrize("choice", [{"python": "nowhere/python"}, {"kernel": "nosuch"}])
def test_a_choice_that_does_not_exist_never_falls_back(root, env, choice):
    with pytest.raises(UsageError, match=next(iter(choice.values()))):
        find_interpreter(root, env, **choice)


def test_the_fingerprint_follows_installed_packages(root, env):
    bare(root / ".venv")
    interpreter = find_interpreter(root, env)
    before = interpreter.fingerprint(env)
    (next(root.glob(".venv/lib/*/site-packages")) / "Some_Thing-1.2.dist-info").mkdir()
    assert interpreter.packages(env) == {"some-thing": "1.2"}
    assert interpreter.fingerprint(env) != before


def test_a_conda_environment_is_found_by_name_and_activated(root, env, write):
    bare(root / "envs/lab")
    write("envs/lab/conda-meta/state", json.dumps({"env_vars": {"SITE": "north"}}))
    write("envs/lab/etc/conda/activate.d/a.sh", 'echo noise; export DATA="$CONDA_PREFIX/share"')
    env = env | {"MAMBA_ROOT_PREFIX": str(root)}
    active = find_interpreter(root, env, python="lab").activate(env)
    assert (active["SITE"], active["DATA"]) == ("north", f"{root}/envs/lab/share")
    assert active["PATH"].startswith(f"{root}/envs/lab/bin:")


def test_a_kernel_that_cannot_start_says_why(pool, root, env, write):
    spec = {"argv": ["sh", "-c", "echo no licence >&2; exit 1"], "language": "x"}
    write("jupyter/kernels/broken/kernel.json", json.dumps(spec))
    env = env | {"JUPYTER_PATH": str(root / "jupyter")}
    with pytest.raises(UsageError, match="no licence"):
        pool.kernel(find_interpreter(root, env, kernel="broken"), root, env)


def test_a_missing_environment_is_not_taken_for_a_program_of_that_name(root, env):
    with pytest.raises(UsageError, match="neither a Python"):
        find_interpreter(root, env, python="test")
    assert find_interpreter(root, env, python="python3").executable.endswith("/python3")
