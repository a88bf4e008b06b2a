import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pip", ["pipeline"]),
        ("pipeline --dr", ["--dry-run"]),
        ("run data-", ["data-profiler"]),
        ("check pa", ["paper.md"]),
    ],
)
def test_bash_completes_commands_options_skills_and_paths(chelate, write, line, offered):
    write("paper.md", "")
    script = chelate("completion", "bash").stdout
    script += f"""
        COMP_WORDS=(chelate {line}); COMP_CWORD={len(line.split())}
        _shtab_chelate; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=script, cwd=chelate.cwd, capture_output=True, text=True)
    assert done.stdout.split() == offered, done.stderr


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_loads_the_script(chelate):
    script = """autoload -U compinit; compinit -Du; eval "$1"
        for hook in $precmd_functions; do $hook; done; echo $_comps[chelate]"""
    command = ["zsh", "-fc", script, "zsh", chelate("completion", "zsh").stdout]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("_shtab_chelate\n", "")
