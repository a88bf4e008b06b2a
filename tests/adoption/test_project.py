import os
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest
from command import gates
from hypothesis import given
from hypothesis import strategies as st
from projects import SOUND, TABLE, notebook

from chelate.adoption.project import Adoption
from chelate.adoption.survey import covering
from chelate.workspace.config import Config
from chelate.workspace.patterns import find, matcher

THESIS = {
    ".gitignore": "data/\n",
    "README.md": "H2 + O2 -> H2O\n",
    "data/raw/第一 次.csv": TABLE,
    "data/clean.csv": "stale\n1\n",
    "notebooks/1 figures.ipynb": notebook(
        "%matplotlib inline\nimport json\nrows = json.load(open('../results/rows.json'))",
        "for name in ['a', 'b']:\n    open(f'../paper/{name}.dat', 'w').write(str(rows))",
    ),
    "notebooks/clean.ipynb": notebook(
        "import sys, glob\nsys.path.append('..')\nfrom src.store import save",
        "%%time\nsave([open(f).read() for f in sorted(glob.glob('../data/raw/*.csv'))], 'clean')",
    ),
    "notebooks/Untitled2.ipynb": notebook("1 / 0"),
    "src/store.py": "from pathlib import Path\n"
    "DATA = Path(__file__).resolve().parents[1] / 'data'\n"
    "def save(texts, name):\n    (DATA / f'{name}.csv').write_text(''.join(texts))\n",
    "scripts/count.py": "import json\ndef main():\n"
    "    rows = len(open('../data/clean.csv').readlines())\n"
    "    with open('../results/rows.json', 'w') as file:\n        json.dump(rows, file)\n"
    "if __name__ == '__main__':\n    main()\n",
    "results/by hand.csv": TABLE,
    "skills/plots/SKILL.md": "An agent's notes.\n",
    "paper/paper.md": SOUND,
    "field [2023]/plots.csv": TABLE,
    "paper/paper.pdf": "%PDF-",
    "literature/theirs.pdf": "%PDF-",
    "old/paper.md": "H2 + O2 -> H2O\n",
    "build/broken.csv": "a,b\n1,2,3\n",
    "env/pyvenv.cfg": "",
    "env/lib/broken.csv": "a,b\n1,2,3\n",
}


@pytest.fixture
def adopt(write):
    def adopt(files, **env):
        for name, content in {"a.csv": TABLE, **files}.items():
            file = write(name, content)
            os.utime(file, (0, 0))
        adoption = Adoption.of(write("a.csv", TABLE).parent, {"PATH": os.environ["PATH"], **env})
        Config.model_validate(tomllib.loads(adoption.config()))
        return adoption

    return adopt


def test_a_messy_project_is_adopted_where_it_stands_and_runs(chelate, write):
    files = {write(name, content): content for name, content in THESIS.items()}
    assert chelate.json("init")["created"] == ["chelate.toml"]
    steps = tomllib.loads((chelate.cwd / "chelate.toml").read_text())["step"]
    assert [(step["name"], step["inputs"], step["outputs"]) for step in steps] == [
        ("clean", ["data/raw/*.csv"], ["data/clean.csv"]),
        ("count", ["data/clean.csv"], ["results/rows.json"]),
        ("1-figures", ["results/rows.json"], ["paper/a.dat", "paper/b.dat"]),
    ]
    report = chelate.json("pipeline")
    assert report["promoted"]
    assert (chelate.cwd / "process/1-figures/paper/a.dat").read_text() == "4"
    tables = set(gates(report)["data-profiler"]["data"])
    assert tables == {name for name in THESIS if name.endswith(".csv") and "broken" not in name}
    assert chelate.json("pipeline")["unchanged"]
    assert all(file.read_text() == content for file, content in files.items())


@pytest.mark.parametrize("name", ["process/mine.py", "results/latest/a.csv", "results/log.jsonl"])
def test_what_a_run_would_replace_stops_init(chelate, write, name):
    write(name, "mine")
    assert "Rename yours" in chelate.json("init", status=2)["error"]
    assert os.listdir(chelate.cwd) == [name.partition("/")[0]]


@pytest.mark.parametrize(
    ("code", "inputs", "outputs"),
    [
        ("np.savetxt('b.txt', pd.read_csv(filepath_or_buffer='a.csv'))", ["a.csv"], ["b.txt"]),
        ("torch.save(model, os.path.join('out', 'm.pt'))", [], ["out/m.pt"]),
        ("for n in range(3): plt.savefig('f%d.png' % n)", [], ["f*.png"]),
        ("with pd.ExcelWriter('b.xlsx') as w: x.to_excel(w, 'v1.0')", [], ["b.xlsx"]),
        ("x.to_csv('b.csv'); pd.read_csv('b.csv'); print(x.to_csv())", [], ["b.csv"]),
        ("x.to_csv('b.csv')\nif plot: plt.savefig('b.png')", [], []),
        ("x.to_csv('b.csv'); x.to_csv(settings['out'])", [], []),
        ("def unused(): x.to_csv('b.csv')", [], []),
        ("def f():\n  if done: return\n  x.to_csv('b.csv')\nf()", [], []),
        ("try: pd.read_csv('b.csv')\nexcept OSError: x.to_csv('b.csv')", [], []),
        ("pd.read_csv(settings['in'])", ["a.csv"], []),
        ("Recording('a.csv'); sns.load_dataset('iris')", ["a.csv"], []),
        ("p = 'b.csv'\np += '.gz'\nx.to_csv(p)", [], []),
        ("pd.read_sql('select 1 from a.b', c); open('b.txt', 'a')", [], ["b.txt"]),
        ("n = !wc -l a.csv", ["a.csv"], []),
    ],
)
def test_only_what_is_sure_is_declared(adopt, code, inputs, outputs):
    step = adopt({"n.ipynb": notebook(code)}).steps["n"]
    assert (step.usage.obstacle, step.inputs, step.outputs) == ("", inputs, outputs)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (r"pd.read_csv(r'C:\Users\me\a.csv')", "not in the project"),
        (r"pd.read_csv('C:\bob\a.csv')", "not in the project"),
        ("pd.read_csv('absent.csv')", "nothing has made"),
        ("x.to_csv('/srv/b.csv')", "not a path in the project"),
        ("x.to_csv(Path.home() / 'b.csv')", "not a path in the project"),
        ("pd.read_csv('a.csv').to_csv('a.csv')", "overwrites its own input"),
        ("from google.colab import drive", "Colab"),
        ("n = input()", "a person"),
        ("print 'old'", "could not be read"),
    ],
)
def test_what_cannot_run_is_a_comment_with_the_reason(adopt, code, reason):
    config = adopt({"n.ipynb": notebook(code)}).config()
    assert reason in config and '# notebook = "n.ipynb"' in config
    assert "step" not in tomllib.loads(config)


def test_rivals_cycles_and_their_dependants_are_left_out(adopt):
    programs = {
        "fit": "x.to_csv('fit.csv')",
        "fit_v2": "x.to_csv('fit.csv')",
        "egg": "pd.read_csv('hen.csv').to_csv('egg.csv')",
        "hen": "pd.read_csv('egg.csv').to_csv('hen.csv')",
        "plot": "pd.read_csv('hen.csv')",
    }
    config = adopt({f"{name}.ipynb": notebook(code) for name, code in programs.items()}).config()
    assert [step["name"] for step in tomllib.loads(config)["step"]] == ["fit_v2"]


def test_a_step_that_may_read_anything_comes_late_and_gets_what_was_made(adopt):
    files = {"a.ipynb": notebook("pd.read_csv(name)"), "b.ipynb": notebook("x.to_csv('b.csv')")}
    steps = adopt(files).steps
    assert list(steps) == ["b", "a"] and steps["a"].inputs == ["a.csv", "b.csv"]


def test_r_scripts_are_joined_by_their_files(adopt):
    model = """d <- readRDS(here::here("out", "d.rds"))
        write.csv(coef(summary(lm(x ~ t, d))),
            file = "c.csv")"""
    clean = 'source("R/shared.R") # read.csv("no.csv")\nsaveRDS(read.csv("a.csv"), "out/d.rds")'
    steps = adopt({"R/a.R": model, "R/b.R": clean, "R/shared.R": 'png("p.png")'}).steps
    assert {name: (set(s.usage.reads), set(s.usage.writes)) for name, s in steps.items()} == {
        "a": ({"out/d.rds"}, {"c.csv"}),
        "b": ({"R/shared.R", "a.csv"}, {"out/d.rds"}),
    }


def test_the_projects_environment_is_recorded_before_the_active_one(adopt):
    assert adopt({}).python is None
    assert adopt({}, VIRTUAL_ENV=sys.prefix).python == f"{sys.prefix}/bin/python"
    own = {"venv/pyvenv.cfg": "", "venv/bin/python": ""}
    assert adopt(own, VIRTUAL_ENV=sys.prefix).python == "venv/bin/python"


_PATHS = st.lists(st.sampled_from("abc"), max_size=3).map(lambda f: "/".join([*f, "x.csv"]))


@given(st.sets(_PATHS), st.sets(_PATHS))
def test_a_covering_holds_all_that_is_wanted_and_nothing_unwanted(wanted, others):
    holds = matcher(covering(wanted, others - wanted)).match
    assert all(map(holds, wanted)) and not any(map(holds, others - wanted))


_NAMES = st.text("a1 []*?{},!\\'\"#-é数\x7f", min_size=1, max_size=5)


@given(_NAMES, _NAMES)
def test_whatever_its_folders_are_called_the_research_is_an_input_and_the_rest_is_not(top, name):
    research = [f"{top}/{name}/a.csv", f"{top}/{name}.md"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for path in (*research, f"{top}/{name}.pdf", f"{top}/old/a.md", f"{top}/lit/a.pdf"):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(TABLE)
        config = Config.model_validate(tomllib.loads(Adoption.of(root, {}).config()))
        assert find(root, config.inputs, config.exclude) == sorted(research)


def test_a_scripts_name_is_never_taken_for_an_option(adopt):
    assert adopt({"-a.py": "x.to_csv('b.csv')"}).steps["a"].program == {"bash": "python ./-a.py"}
