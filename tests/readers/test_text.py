import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.errors import CorruptInput
from chelate.readers.text import decode, read_text

WESTERN = ["25 °C", "T (°C),µg\n1,2", "p ± 0.5", "años", "Ångström", "“so” – naïve", "é"]
CHINESE = ["温度", "姓名,年龄\n张三,20", "t(28) = 2.5，显著"]
SAVED = [
    *((text, "cp1252") for text in [*WESTERN, "a,b\n" * 100_000 + "5 µm"]),
    *((text, "gbk") for text in CHINESE),
    *((text, "utf-8") for text in ["", "Ã©", "\x1b[0m é \x1b(B", "x,y\n\x1a", "é~{ab~}"]),
    *((text, codec) for text in ["abc", "温度 °C"] for codec in ["utf-8-sig", "utf-16", "utf-32"]),
    ("time,value\n1,2\n", "utf-16-le"),
]


@pytest.mark.parametrize(("text", "codec"), SAVED, ids=lambda value: ascii(value[:12]))
def test_text_reads_as_it_was_saved(text, codec):
    assert decode(text.encode(codec), "a.txt")[0] == text


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_something_else(text):
    assert decode(text.encode(), "a.txt") == (text, "utf_8")


def test_random_bytes_are_not_text():
    with pytest.raises(CorruptInput, match="not a text file"):
        decode(random.Random(1).randbytes(2000), "a.txt")


def test_every_line_end_becomes_a_newline(write):
    assert read_text(write("a.txt", b"a\r\nb\rc\n"), "a.txt") == "a\nb\nc\n"
