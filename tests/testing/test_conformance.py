import json

import pytest

from chelate.plan.catalog import Catalog
from chelate.testing import check_conformance

OPTIONS = {
    "ml-auditor": {"target": "x"},
    "longitudinal-analysis": {"model": "x ~ t"},
    "literature-retriever": {"query": "chelation"},
}


@pytest.mark.parametrize("skill", list(Catalog()), ids=lambda skill: skill.name)
def test_every_built_in_skill_conforms(skill):
    assert check_conformance(skill.folder, options=OPTIONS.get(skill.name)) == []


SOUND = "    result.checked(job.input.path, len(read_document(job.input).passages))\n"


@pytest.mark.parametrize(
    ("body", "manifest", "problem"),
    [
        ("    result.checked(job.input.path)\n", {}, "It gives PASS for an empty .md file"),
        ("    job.input.file.read_text()\n", {}, "It crashes on a corrupt .md file"),
        (SOUND + "    result.summary = str(job.output)\n", {}, "gives other summary"),
        (SOUND + "    (job.output / 'a').write_text(str(hash('a')))\n", {}, "other artifacts"),
        (
            "    try:\n        import sympy\n    except ImportError:\n        pass\n" + SOUND,
            {"dependencies": ["sympy"]},
            "Without its dependencies, paper.md gives PASS",
        ),
        ("    import no_such_module\n", {}, "It crashes on paper.md: ModuleNotFoundError"),
        ("", {"input_types": [".xyz"]}, "no sample of .xyz"),
        ("    1 / 0\n", {"input_types": []}, "It crashes on the samples"),
        (SOUND, {"stage": "later"}, "stage: Input should be"),
        (SOUND, {"entrypoint": "gate:walk"}, "It does not load"),
    ],
)
def test_the_kit_names_what_is_wrong(write, body, manifest, problem):
    header = (
        "from chelate.readers.documents import read_document\n"
        "from chelate.skill import Result\n"
        "def run(job):\n    result = Result()\n"
    )
    folder = write("mine/gate.py", f"{header}{body}    return result\n").parent
    write("mine/SKILL.md", "")
    basics = {"name": "mine", "version": "1", "stage": "gates", "description": ""}
    basics |= {"input_types": ["manuscript"], "entrypoint": "gate:run"}
    write("mine/manifest.json", json.dumps(basics | manifest))
    assert any(problem in line for line in check_conformance(folder))


def test_a_new_skill_conforms_and_gates_the_workspace(chelate, write):
    chelate("init")
    write("material/paper.md", "Done.\n\nTODO: say why.\n")
    chelate.json("skill", "new", "no-reminders")
    assert chelate.json("skill", "test", "no-reminders")["problems"] == []
    misspelt = chelate("skill", "test", "no-reminders", "--set", "wrds=1")
    assert "Did you mean words?" in misspelt.stdout
    assert "material/paper.md:3: error: TODO is left" in chelate("pipeline").stdout
    assert chelate("skill", "new", "no-reminders").returncode == 2
