import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.errors import UsageError
from chelate.sessions.editor import Editor


@pytest.fixture
def editor(root):
    return Editor(root)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "codec", "word"),
    [
        ("", "utf-8", "温度 µ"),
        ("\ufeff", "utf-8", "µ"),
        ("\ufeff", "utf-16-le", "µ"),
        ("\ufeff", "utf-16-be", "µ"),
        ("", "latin-1", "café"),
        ("", "gb18030", "温度随时间的变化"),
    ],
)
def test_an_edit_keeps_encoding_mark_line_ends_and_tabs(editor, write, mark, codec, word, ending):
    def saved(text):
        return (mark + text.replace("\n", ending)).encode(codec)

    file = write("Makefile", saved(f"all:\n\techo {word}\n\told\nend"))
    editor.replace("Makefile", f"{word}\n\told", f"{word}\n\tnew\n\t{word}")
    assert file.read_bytes() == saved(f"all:\n\techo {word}\n\tnew\n\t{word}\nend")


@pytest.mark.parametrize("text", ["café\n", "Größe = 1\n", "résumé of the température\n"])
def test_a_character_that_latin_1_lacks_is_refused(editor, write, text):
    file = write("a.txt", text.encode("latin-1"))
    with pytest.raises(UsageError, match="→"):
        editor.insert("a.txt", 0, "→")
    assert file.read_bytes() == text.encode("latin-1")


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [("a", 1, "a\nb"), ("a\n", 1, "a\nb\n"), ("a", 0, "b\na"), ("", 0, "b\n")],
)
def test_an_insert_is_a_line_of_its_own(editor, write, before, line, after):
    file = write("a.txt", before)
    editor.insert("a.txt", line, "b")
    assert file.read_text() == after


def test_several_matches_and_a_near_miss_name_their_lines(editor, write):
    write("a.py", "x = 1\nif x:\n    value = compute(x)\nx = 1\naaa\n")
    with pytest.raises(UsageError, match="lines 1, 4"):
        editor.replace("a.py", "x = 1", "")
    with pytest.raises(UsageError, match="more than once"):
        editor.replace("a.py", "aa", "")
    with pytest.raises(UsageError, match=r"3\t    value = compute"):
        editor.replace("a.py", "value = compute(y)", "")


def test_a_link_stays_a_link_and_the_mode_stays(editor, write, root):
    file = write("run.sh", "old\n")
    file.chmod(0o775)
    (root / "link").symlink_to("run.sh")
    editor.replace("link", "old", "new")
    assert (root / "link").is_symlink()
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new\n", 0o775)


def test_undo_goes_back_to_before_the_file_was_made_but_loses_no_outside_change(editor, root):
    file = root / "new/a.txt"
    editor.create("new/a.txt", "one\n")
    with pytest.raises(UsageError, match="exists"):
        editor.create("new/a.txt", "")
    editor.replace("new/a.txt", "one", "two")
    file.write_text("outside\n")
    with pytest.raises(UsageError, match="changed since"):
        editor.undo("new/a.txt")
    file.write_text("two\n")
    editor.undo("new/a.txt")
    assert file.read_text() == "one\n"
    editor.undo("new/a.txt")
    assert not file.exists()


@pytest.mark.parametrize(
    "path",
    [
        *("../outside.txt", "out/a.txt", "process/a", "results/a", "_broadcast/a", ".chelate/a"),
        *("waivers.toml", "Waivers.toml", "a/../waivers.toml", "alias"),
    ],
)
def test_nothing_is_written_outside_or_in_the_engines_places(editor, root, path):
    (root / "out").symlink_to(root.parent)
    (root / "alias").symlink_to("waivers.toml")
    with pytest.raises(UsageError):
        editor.create(path, "x")
    assert not (root / path).exists()


def test_a_view_numbers_lines_truly_when_it_cuts(editor, write):
    write("a.txt", "form\ffeed\n" + "".join(f"line {n}\n" for n in range(2, 20_001)))
    *_, last, cut = editor.view("a.txt").split("\n")
    number = int(last.split()[0])
    assert last.endswith(f"line {number}")
    assert f"line {number + 1}" in cut
    assert editor.view("a.txt", [20_000, -1]) == " 20000\tline 20000"
    with pytest.raises(UsageError, match="20000 lines"):
        editor.view("a.txt", [0, 5])


def test_a_folder_shows_two_levels_and_an_image_is_an_image(agent, write):
    write("a/b/c/deep.txt", "")
    write("a/plot.png", b"\x89PNG")
    assert agent.str_replace_editor(command="view", path=".").output == "a/\na/b/\na/plot.png"
    (image,) = agent.str_replace_editor(command="view", path="a/plot.png").pictures()
    assert image.mime_type == "image/png"


def test_any_utf_8_text_around_an_edit_is_untouched(editor, write):
    texts = st.text(
        st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\t\r\n")
    )

    @given(texts, texts)
    def check(before, after):
        file = write("a.txt", f"{before}<<old>>{after}")
        editor.replace("a.txt", "<<old>>", "né")
        assert file.read_bytes() == f"{before}né{after}".encode()

    check()


def test_the_oldest_versions_of_any_file_go_when_the_history_is_full(editor, root, monkeypatch):
    monkeypatch.setattr("chelate.sessions.editor._UNDO_BYTES", 250)
    for name in "abc":
        (root / name).write_text("x" * 99 + "\n")
        editor.insert(name, 0, "top")
    for name in "bc":
        editor.undo(name)
        assert (root / name).read_text() == "x" * 99 + "\n"
    with pytest.raises(UsageError, match="no edit"):
        editor.undo("a")
