import io
import zipfile

import pypandoc
import pytest

from chelate.errors import CorruptInput, Unverifiable
from chelate.readers.documents import read_document
from chelate.readers.documents.word import package
from chelate.readers.source import Input

NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def docx(body, comments=""):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {NAMESPACE}>{body}</w:document>")
        archive.writestr("word/comments.xml", f"<w:comments {NAMESPACE}>{comments}</w:comments>")
        archive.writestr(
            "word/_rels/document.xml.rels",
            '<R><Relationship Id="1" Type="x/comments" Target="comments.xml"/></R>',
        )
    return saved.getvalue()


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def test_changes_are_accepted_and_hidden_text_is_a_comment(read):
    raised = '<w:vertAlign w:val="superscript"/>'
    greek = '<w:rFonts w:ascii="Symbol"/>'
    body = (
        f"<w:p/><w:p>{run('c', greek)}{run('2', raised)}"
        f"{run(' = ')}<w:del>{run('9')}</w:del><w:ins>{run('4')}</w:ins>"
        f"{run('unseen', '<w:vanish/>')}{run(' × 10')}{run('−', raised)}{run('6', raised)}"
        '<w:r><w:commentReference w:id="0"/></w:r></w:p>'
    )
    document = read("a.docx", docx(body, f'<w:comment w:id="0"><w:p>{run("Hm")}</w:p></w:comment>'))
    assert [(p.kind, p.text, p.place().line) for p in document.passages] == [
        ("prose", "χ² = 4 × 10⁻⁶", 2),
        ("comment", "unseen", 2),
        ("comment", "Hm", 2),
    ]


def test_a_document_that_pandoc_wrote(tmp_path):
    source = (
        "# Head\n\nH~2~O[^1] and $x_1^2$.\n\n[^1]: Note.\n\n| a | b |\n|--|--|\n| | 2 |\n\n"
        r"$$\frac{\alpha}{2} = \sqrt[3]{\left(a+b\right)} \cdot \sum_{i=1}^{n} \sin x$$"
    )
    file = tmp_path / "a.docx"
    pypandoc.convert_text(source, "docx", "markdown", outputfile=file)
    passages = read_document(Input.of(file)).passages
    assert [(p.kind, p.text) for p in passages[:-1]] == [
        ("heading", "Head"),
        ("prose", "H₂O and $x_{1}^{2}$."),
        ("prose", "Note."),
        ("math", "x_{1}^{2}"),
        ("table", "a\tb"),
        ("table", "\t2"),
    ]
    assert passages[-1].display
    assert passages[-1].text.replace(" ", "") == (
        r"\frac{\alpha}{2}=\sqrt[3]{\left(a+b\right)}\cdot\sum_{i=1}^{n}\sinx"
    )


@pytest.mark.parametrize("content", [b"", docx("<w:p/>")[:-30], docx("<w:p>")])
def test_a_damaged_file_is_corrupt(read, content):
    with pytest.raises(CorruptInput):
        read("a.docx", content)


def test_an_encrypted_file_is_not_called_corrupt(read):
    with pytest.raises(Unverifiable, match="password"):
        read("a.docx", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500))


def test_a_file_that_expands_too_far_is_refused(read, monkeypatch):
    monkeypatch.setattr(package, "MAX_XML_BYTES", 10_000)
    with pytest.raises(Unverifiable, match="expands"):
        read("a.docx", docx("<w:p/>" * 5000))
