import matplotlib
import pypdfium2
import pytest
from matplotlib import font_manager

from chelate.skill.figures import drawing, undrawable


def draw(*files, title=""):
    with drawing(*files, width=3, height=2) as figure:
        axes = figure.subplots()
        axes.plot([1, 2], [0.001, 1000])
        axes.set(title=title, yscale="log")
    return figure


def text_of(pdf):
    return pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()


@pytest.mark.parametrize("extension", ["png", "svg", "pdf"])
def test_bytes_depend_on_neither_the_date_nor_the_users_settings(tmp_path, monkeypatch, extension):
    first, second = (tmp_path / f"{name}.{extension}" for name in "ab")
    draw(first)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        draw(second)
        assert matplotlib.rcParams["lines.linewidth"] == 9
    assert first.read_bytes() == second.read_bytes()


def test_dollars_stay_text_and_log_ticks_stay_readable(tmp_path):
    draw(tmp_path / "a.pdf", title=r"$5 \or $6")
    assert r"$5 \or $6" in text_of(tmp_path / "a.pdf")
    assert "10⁻" in text_of(tmp_path / "a.pdf")


def test_chinese_is_drawn_and_can_be_copied(tmp_path):
    if not any("Noto Sans CJK" in name for name in font_manager.get_font_names()):
        pytest.skip("Noto Sans CJK is not installed")
    assert undrawable(draw(tmp_path / "a.pdf", title="时间 (s)")) == ""
    assert "时间" in text_of(tmp_path / "a.pdf")


def test_characters_that_no_font_has_are_named(tmp_path):
    assert undrawable(draw(tmp_path / "a.png", title="µ \U00013000")) == "\U00013000"


def test_failed_drawing_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), drawing(tmp_path / "a.png"):
        raise KeyError
    assert not list(tmp_path.iterdir())
