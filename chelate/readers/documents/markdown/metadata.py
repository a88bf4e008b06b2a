"""YAML front matter, and the options of code chunks."""

import re
from collections.abc import Iterator

import yaml

from chelate.readers.documents.latex.expansion import expanded
from chelate.readers.documents.markdown.inline import Inline
from chelate.readers.documents.model import Kind, Mention, Passage
from chelate.readers.documents.reading import Reading

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w#\"'])(.*?)\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.S)
_MAX_FRONT_MATTER = 200_000
_TEXT_FIELDS: dict[str, Kind] = {"title": "heading", "subtitle": "heading", "abstract": "prose"}
_CHUNK_NAME = re.compile(r"```\{\w+[ ,]+(?:label *= *)?[\"']?([\w.-]+)[\"']? *[,}]")
_CHUNK_ID = re.compile(r"(?<=[{ ])#([\w:.-]+)")
_LABEL = re.compile(r"^(?:#|//|%%)\| *(?:lst-)?label: *[\"']?([\w:.-]+)", re.MULTILINE)
_CAPTION = re.compile(
    r"""^#\| *(?:fig|tbl)[-.]cap: *["']?(?![|>\[])(.*[^"'\s])|fig\.cap *= *"([^"]*)\"""", re.M
)


def read_front_matter(reading: Reading, whole: Passage) -> Passage:
    """Read the front matter, if there is any, and return the text after it."""
    found = _FRONT_MATTER.match(whole.text, 0, _MAX_FRONT_MATTER)
    if not found:
        return whole
    matter = whole.cut(*found.span(1))
    try:
        fields = yaml.compose(matter.text, yaml.SafeLoader)
    except yaml.YAMLError:
        return whole
    if not isinstance(fields, yaml.MappingNode):
        return whole
    reading.code(matter, "yaml", display=True)
    for key, value in fields.value:
        for scalar in _scalars(value):
            _read_field(reading, str(key.value), scalar, matter)
    return whole.cut(found.end())


def _scalars(node: yaml.Node) -> Iterator[yaml.ScalarNode]:
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if isinstance(item, yaml.ScalarNode) and item.value:
            yield item


def _read_field(reading: Reading, name: str, value: yaml.ScalarNode, matter: Passage) -> None:
    start, end = value.start_mark.index, value.end_mark.index
    if value.style in ("|", ">"):
        start = matter.text.find("\n", start) + 1
    elif value.style:
        start, end = start + 1, end - 1
    written = matter.cut(start, end)
    if name == "bibliography":
        reading.document.bibliographies.append(Mention(value.value.strip(), written.place()))
    elif name == "header-includes":
        expanded(reading, written)
    elif name == "nocite":
        reading.document.cites_all |= "@*" in value.value
        with reading.block("comment"):
            Inline(reading, written).read()
    elif name in _TEXT_FIELDS:
        with reading.block(_TEXT_FIELDS[name]):
            Inline(reading, written).read()


def read_chunk_options(reading: Reading, header: Passage, body: Passage) -> None:
    """A chunk's label and caption, from its opening line or its `#|` comments."""
    labels = reading.document.labels
    if named := _CHUNK_NAME.match(header.text):
        # bookdown refers to a chunk's figure or table by its name with a prefix.
        labels += [Mention(kind + named[1], header.place()) for kind in ("", "fig:", "tab:")]
    for text, pattern in ((header, _CHUNK_ID), (body, _LABEL)):
        labels += [Mention(m[1], text.place(m.start())) for m in pattern.finditer(text.text)]
        for caption in _CAPTION.finditer(text.text):
            with reading.block("caption"):
                Inline(reading, text.cut(*caption.span(caption.lastindex or 0))).read()
