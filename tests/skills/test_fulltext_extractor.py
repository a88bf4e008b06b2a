import ctypes
import io
import json
import os
import random
import re
import shutil
import subprocess
import unicodedata

import pypdfium2
import pytest
from PIL import Image
from pydantic import ValidationError
from pypdfium2 import raw

from chelate.readers import pdf as pdf_reader
from chelate.readers.documents import read_document
from chelate.readers.source import Input

SKILL = "fulltext-extractor"
LEFT = [
    "The first column opens with a result,",
    "and then it reports that t(28) =",
    "2.50 was found in the trial and",
]
RIGHT = [
    "that the second column goes on",
    "with words of its own down to",
    "the very bottom of the page.",
]


def pdf_of(*pages, turned=False):
    """Each page is a list of (text, x, y) or (text, x, y, size), drawn in that order."""
    document = pypdfium2.PdfDocument.new()
    for pieces in pages:
        page = document.new_page(600, 800)
        for text, x, y, *size in pieces:
            drawn = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", *size or [10])
            encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
            raw.FPDFText_SetText(drawn, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
            matrix = (0, 1, -1, 0, 800 - y, x) if turned else (1, 0, 0, 1, x, y)
            raw.FPDFPageObj_Transform(drawn, *matrix)
            raw.FPDFPage_InsertObject(page, drawn)
        page.gen_content()
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def column(lines, x):
    return [(line, x, 700 - 12 * row) for row, line in enumerate(lines)]


def text_of(done):
    (name,) = done.result.conversions.values()
    return (done.output / name).read_text()


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("order", ["down", "across", "right first", "shuffled"])
def test_columns_are_read_downward_however_they_were_drawn(trial, write, order, turned):
    left, right = column(LEFT, 50), column(RIGHT, 320)
    drawn = {
        "down": left + right,
        "across": [piece for row in zip(left, right, strict=True) for piece in row],
        "right first": right + left,
        "shuffled": random.Random(3).sample(left + right, 6),
    }[order]
    title = "A title that is wide enough to stand over both of the columns"
    content = pdf_of([("7", 280, 400), *drawn, (title, 120, 740)], turned=turned)
    lines = text_of(trial(SKILL, write("a.pdf", content))).split("\n")
    assert list(filter(None, lines)) == [title, *LEFT, *RIGHT, "7"]


def test_a_table_is_read_by_rows(trial, write):
    rows = [
        ("Group", "n", "Mean"),
        ("Those who slept well all week", "20", "3.5"),
        ("Rest", "21", "4"),
    ]
    cells = [
        (c, 50 + 170 * x, 700 - 12 * y) for y, row in enumerate(rows) for x, c in enumerate(row)
    ]
    text = text_of(trial(SKILL, write("a.pdf", pdf_of(cells))))
    assert text.splitlines() == ["\t".join(row) for row in rows]


def test_scripts_stay_apart_from_their_base(trial, write):
    pieces = [("H", 50, 700), ("2", 57.3, 698, 7), ("O at 10", 61.3, 700), ("-6", 94.2, 704, 7)]
    assert text_of(trial(SKILL, write("a.pdf", pdf_of(pieces)))) == "H₂O at 10⁻⁶\n"


def test_stacked_scripts_and_fractions_read_in_order(trial, write):
    ion = [("SO", 50, 700), ("2-", 64.6, 704, 7), ("4", 64.6, 697.5, 7)]
    fraction = [("x =", 50, 650), ("3", 68, 657), ("4", 68, 643), ("= 0.75", 78, 650)]
    lines = text_of(trial(SKILL, write("a.pdf", pdf_of(ion + fraction)))).split("\n")
    assert list(filter(None, lines)) == ["SO₄²⁻", "x = (3/4) = 0.75"]


@pytest.mark.skipif(not shutil.which("xelatex"), reason="needs XeLaTeX")
def test_the_italic_letters_of_a_math_font_are_plain_letters(trial, write):
    body = r"\usepackage{unicode-math}\begin{document}So $E = h\nu$ holds.\end{document}"
    source = write("a.tex", r"\documentclass{article}" + body)
    subprocess.run(["xelatex", "-interaction=batchmode", "a"], cwd=source.parent, check=True)
    assert "E = hν" in text_of(trial(SKILL, source.with_suffix(".pdf")))


def test_line_numbers_do_not_enter_sentences(trial, write):
    lines = column(LEFT + RIGHT, 70)
    numbered = [piece for n, line in enumerate(lines, 8) for piece in ((str(n), 40, line[2]), line)]
    assert text_of(trial(SKILL, write("a.pdf", pdf_of(numbered)))).splitlines() == LEFT + RIGHT


def test_pages_keep_their_numbers_under_a_range(trial, write):
    file = write("a.pdf", pdf_of(*([(f"Page {word}.", 50, 700)] for word in "abcd")))
    done = trial(SKILL, file, pages="2,4-")
    assert (done.status, done.checked, done.result.data["a.pdf"]["pages"]) == ("PASS", 2, 4)
    converted = Input("a.pdf", done.output / "a.txt", Input.of(file).files, converted=True)
    passages = read_document(converted).passages
    assert [(p.text, p.place().page) for p in passages] == [("Page b.", 2), ("Page d.", 4)]
    assert [f.rule for f in trial(SKILL, file, pages=[1, 9]).findings()] == ["page-range"]


@pytest.mark.parametrize("pages", ["3-1", 0, "a", "", []])
def test_a_malformed_range_is_refused(trial, write, pages):
    with pytest.raises(ValidationError, match="not a page"):
        trial(SKILL, write("a.pdf", b""), pages=pages)


def test_a_page_without_text_is_unchecked(trial, write):
    done = trial(SKILL, write("a.pdf", pdf_of([("Text", 50, 700)], [])))
    assert [(f.severity, f.rule, f.page) for f in done.findings()] == [("unchecked", "no-text", 2)]


def test_a_stamp_does_not_make_a_scan_readable(trial, write):
    document = pypdfium2.PdfDocument(pdf_of([("Downloaded from a library", 50, 20)]))
    scan, page = pypdfium2.PdfImage.new(document), document[0]
    scan.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.new("RGB", (6, 8))))
    scan.set_matrix(pypdfium2.PdfMatrix().scale(600, 760))
    page.insert_obj(scan)
    page.gen_content()
    document.save(file := write("a.pdf", b""))
    assert trial(SKILL, file).status == "UNVERIFIED"


@pytest.mark.parametrize("content", [b"", b"<html>", b"%PDF-1.7\n1 0 obj"])
def test_a_broken_file_fails(trial, write, content):
    assert trial(SKILL, write("a.pdf", content)).findings("error", "corrupt-input")


def test_too_many_pages_are_refused(trial, write, monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 1)
    assert trial(SKILL, write("a.pdf", pdf_of([], []))).findings("unchecked", "limit")


@pytest.mark.parametrize("name", ["two_column", "ligatures", "chinese", "password", "scanned"])
def test_real_pdfs(trial, corpus, name):
    expected = json.loads((corpus / "pdf/expected.json").read_text())[f"{name}.pdf"]
    done = trial(SKILL, corpus / f"pdf/{name}.pdf", password=expected.get("password"))
    assert done.status == ("PASS" if expected["text_layer"] else "UNVERIFIED")
    assert not set(text_of(done)) & set("ﬀﬁﬂﬃﬄ")
    for page, phrases in zip(text_of(done).split("\f"), expected["phrases"], strict=True):
        found = [squeezed(page).index(squeezed(phrase)) for phrase in phrases]
        assert found == sorted(found)


@pytest.mark.parametrize("password", [None, "wrong"])
def test_a_locked_pdf_is_unchecked(trial, corpus, password):
    done = trial(SKILL, corpus / "pdf/password.pdf", password=password)
    assert [(f.severity, f.rule) for f in done.findings()] == [("unchecked", "password")]


PAGE = """%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<<>>stream
BT /F 10 Tf 50 700 Td {} ET
endstream endobj
trailer<</Root 1 0 R>>"""
OPERATORS = ["# # Td", "# # Td", "# # # # # # Tm", "# # # # # # cm", "# Tz", "# Ts", "/F # Tf"]
OPERANDS = [0, 1, 1, -1, 7, -12, 0.5, 300, 1e9, 1e-9, 1e38, -1e38]


def drawn_at_random(choose):
    texts = ["1", "2", "word", "=", " ", r"\302a", "a line that is long enough for prose."]
    steps = (f"{choose.choice(OPERATORS)} ({choose.choice(texts)}) Tj" for _ in range(8))
    content = re.sub("#", lambda _: f"{choose.choice(OPERANDS):.9f}", " ".join(steps))
    return PAGE.format(content).encode()


def test_a_page_drawn_at_random_damaged_or_cut_short_gets_a_verdict(trial, write):
    sound = pdf_of(column(LEFT, 50) + column(RIGHT, 320), column(RIGHT, 50))
    statuses = set()
    for seed in range(50 * int(os.environ.get("CHELATE_FUZZ", 6))):
        choose = random.Random(seed)
        content = bytearray(drawn_at_random(choose) if seed % 2 else sound)
        for _ in range(choose.choice([0, 0, 1, 10])):
            content[choose.randrange(len(content))] = choose.randrange(256)
        cut = choose.randrange(len(content)) if choose.random() < 0.2 else None
        statuses.add(trial(SKILL, write("a.pdf", bytes(content[:cut]))).status)
    assert statuses == {"PASS", "UNVERIFIED", "FAIL"}


def test_text_whose_position_overflows_is_unchecked(trial, write):
    zoom = f"{1e38:.1f} 0 0 {1e38:.1f} 0 0 cm"
    page = PAGE.format(f"(Sound text) Tj {zoom} {zoom} (lost) Tj")
    assert [f.rule for f in trial(SKILL, write("a.pdf", page)).findings()] == ["unreadable-text"]
