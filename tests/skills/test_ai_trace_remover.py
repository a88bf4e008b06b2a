import json
import random
import re
import shutil
import subprocess
import zipfile

import pypandoc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.skills.ai_trace_remover.editing import edit, find


@pytest.fixture
def clean(trial, write):
    def clean(name, content, **options):
        outcome = trial("ai-trace-remover", write(name, content), **options)
        copies = list(outcome.output.glob(name))
        return copies[0].read_bytes().decode() if copies else content

    return clean


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Certainly! Here is the revised abstract:\n\nWe swung it.\n", "We swung it.\n"),
        ("A.\n\nI hope this helps! Let me know if you'd like more.\n\nB.\n", "A.\n\nB.\n"),
        ("It swung.\nI hope this helps!\n\nB.", "It swung.\n\nB."),
        ("It swung. Would you like me to go on?\n", "It swung.\n"),
        ("It is 2 s :contentReference[oaicite:0]{index=0}.", "It is 2 s."),
        ("So【4:0†source】 it is \ue200cite\ue202turn0search1\ue201.", "So it is."),
        ("[a](https://a.test/p?utm_source=chatgpt.com).", "[a](https://a.test/p)."),
        ("At https://a.test/?utm_medium=x&id=7#top.", "At https://a.test/?id=7#top."),
        ("The pen\u200bdulum is what we measured.", "The pendulum is what we measured."),
        ("It is important to note that the mass is 3 kg.", "The mass is 3 kg."),
        ("It's worth noting that pH fell. Needless to say, p < .05.", "pH fell. p < .05."),
        (
            "We delve into it.\r\nDue to the fact that it is.\r\n",
            "We examine it.\r\nBecause it is.\r\n",
        ),
        (
            "当然！以下是润色后的摘要：\n\n值得注意的是，周期为2秒。希望对您有所帮助！",
            "周期为2秒。",
        ),
    ],
)
def test_leftovers_and_filler_are_edited_out_for_good(clean, before, after):
    assert clean("a.md", before) == after
    assert clean("b.md", after) == after


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", 'She said "Fine. It is important to note that we delve into it."'),
        ("a.md", "She said ‘we delve into it’ and “a plethora of\nthem”."),
        ("a.md", "> Certainly! Here is a poem:\nI hope this helps!"),
        ("a.md", "```\nI hope this helps!\n```\n`delve into` $\\text{delve into}$"),
        ("a.md", "As shown [see a plethora of them in @smith2020]."),
        ("a.md", "We used ChatGPT to edit. It is important to note that we checked it."),
        ("a.md", "# Use of AI\n\nIt is worth noting that a tool fixed our grammar."),
        ("a.md", "本文使用了ChatGPT润色。值得注意的是，作者负全责。"),
        ("a.md", "# References\n\nLee, A. (2020). Delving into pendulums."),
        ("a.md", "Sure! Here are the 12 trials that failed:"),
        (
            "a.md",
            "Here is the proof. Of course, it holds. Certainly it does. 👩\u200d🔬 می\u200cخواهم",
        ),
        ("a.tex", "``We delve into it'' \\cite[a myriad of]{a} % delve into"),
        ("a.tex", "\\begin{quote}\nI hope this helps!\n\\end{quote}"),
    ],
)
def test_quotations_math_citations_numbers_and_disclosures_stay(clean, name, text):
    assert clean(name, text) == text


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_it_gives_warnings_a_count_and_a_diff_that_applies(trial, write):
    text = "Title\n\nWe delve into 50\\% of it, and delve into more.\n\nI hope this helps!"
    file = write("a.tex", text)
    outcome = trial("ai-trace-remover", file)
    assert file.read_text() == text
    assert [(f.severity, f.line) for f in outcome.findings()] == [("warning", n) for n in (3, 3, 5)]
    assert outcome.result.data["a.tex"] == {"found": {"chat-leftover": 1, "filler": 2}, "edits": 3}
    subprocess.run(["git", "apply", outcome.output / "changes.diff"], cwd=file.parent, check=True)
    assert file.read_text() == (outcome.output / "a.tex").read_text()


def test_filler_can_be_left_alone(clean):
    assert clean("a.md", "We delve into it.", filler=False) == "We delve into it."


def test_only_a_notebooks_prose_is_edited(clean):
    cells = [{"cell_type": kind, "source": ["We delve into it"]} for kind in ("code", "markdown")]
    cleaned = json.loads(clean("a.ipynb", json.dumps({"cells": cells})))
    assert [c["source"] for c in cleaned["cells"]] == [["We delve into it"], ["We examine it"]]


def test_a_word_file_keeps_its_formatting(trial, write):
    file = write("a.docx", b"")
    text = "It is *worth* noting that the **mass** & $x^2$ fell.\n\n> We delve into it.\n"
    pypandoc.convert_text(text, "docx", "markdown", outputfile=file)
    copy = trial("ai-trace-remover", file).output / "a.docx"
    assert zipfile.ZipFile(copy).namelist() == zipfile.ZipFile(file).namelist()
    expected = "The **mass** & $x^{2}$ fell.\n\n> We delve into it.\n"
    assert pypandoc.convert_file(copy, "markdown") == expected


@pytest.mark.parametrize("name", ["a.docx", "a.ipynb", "a.md"])
def test_a_corrupt_file_is_an_error(trial, write, name):
    outcome = trial("ai-trace-remover", write(name, bytes(range(256)) * 9))
    assert outcome.findings("error", "corrupt-input")


KEPT = ["3.14", "1\u200b2", "$a = b$", "[@lee2020]", '"we delve into it"']
LOOSE = [
    "It is worth noting that",
    "I hope this helps",
    "Sure! Here is",
    "\u200b",
    ".",
    ":",
    "\n\n",
]


@given(st.lists(st.sampled_from(KEPT + LOOSE), max_size=20), st.booleans())
def test_no_mix_of_traces_changes_what_must_be_kept(pieces, latex):
    text = " ".join(pieces)
    kept = re.compile("|".join(map(re.escape, KEPT)))
    edited = "".join(piece.text for piece in edit(text, find(text, latex=latex, filler=True)))
    assert kept.findall(edited) == kept.findall(text)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("seed", range(25))
def test_the_diff_gives_the_copy_and_leaves_other_lines_alone(trial, write, seed):
    chance = random.Random(seed)
    traces = ["I hope this helps!", "We delve into it.", "It is worth\nnoting that it swung."]
    lines = [*chance.choices([*traces, *["", "It is plain."] * 6], k=2 * seed), traces[seed % 2]]
    chance.shuffle(lines)
    file = write("a.md", "\n".join(lines) + "\n" * chance.randrange(3))
    output = trial("ai-trace-remover", file).output
    subprocess.run(["git", "apply", output / "changes.diff"], cwd=file.parent, check=True)
    assert file.read_text() == (output / "a.md").read_text()
    assert "-It is plain." not in (output / "changes.diff").read_text()


def test_real_papers_hold_no_leftovers(trial, corpus):
    papers = [f for f in corpus.glob("manuscripts/*/*") if f.suffix != ".bib"]
    assert papers
    assert {f.rule for p in papers for f in trial("ai-trace-remover", p).findings()} <= {"filler"}


def test_a_word_file_with_a_password_is_not_called_corrupt(trial, write):
    locked = write("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    (finding,) = trial("ai-trace-remover", locked).findings()
    assert (finding.severity, finding.rule) == ("unchecked", "password")


def test_a_notebook_is_read_in_any_encoding_and_format(trial, write):
    cells = [{"cell_type": "markdown", "source": "At 25 °C, the café was warm. I hope this helps!"}]
    old = json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}, ensure_ascii=False)
    done = trial("ai-trace-remover", write("a.ipynb", old.encode("cp1252")))
    (sheet,) = json.loads((done.output / "a.ipynb").read_bytes())["worksheets"]
    assert sheet["cells"][0]["source"] == ["At 25 °C, the café was warm."]
