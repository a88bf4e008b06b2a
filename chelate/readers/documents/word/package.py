"""The ZIP of XML parts that a .docx is."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.archive import DAMAGE
from chelate.readers.source import Input

MAX_XML_BYTES = 200_000_000
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


class Package:
    def __init__(self, archive: ZipFile, path: str) -> None:
        self.archive = archive
        self._path = path
        self._expanded = 0
        self.main = next(
            (name for kind, name in self.relations("").values() if kind == "officeDocument"),
            "word/document.xml",
        )

    def part(self, name: str) -> Element:
        """A part's XML without namespaces, which differ between Word's two dialects.

        Math keeps the prefix `m:`, because it reuses the names of text's elements.
        """
        self._expanded += self.archive.getinfo(name).file_size
        if self._expanded > MAX_XML_BYTES:
            message = f"this document expands to more than {MAX_XML_BYTES // 1_000_000} MB of XML"
            raise Unverifiable(message, Place(self._path), rule="limit")
        root = fromstring(self.archive.read(name))
        names: dict[str, str] = {}
        for element in root.iter():
            if element.tag not in names:
                space, _, local = element.tag.rpartition("}")
                names[element.tag] = f"m:{local}" if space.endswith("/math") else local
            element.tag = names[element.tag]
            if element.attrib:
                element.attrib = {key.rpartition("}")[2]: v for key, v in element.items()}
        return root

    def relations(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the target of each thing that a part refers to, by its id."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self.archive.NameToInfo:
            return {}
        found = {}
        for relation in self.part(listing):
            target = relation.get("Target", "")
            if relation.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            found[relation.get("Id", "")] = (posixpath.basename(relation.get("Type", "")), target)
        return found


@contextmanager
def open_package(source: Input) -> Iterator[Package]:
    at = Place(source.path)
    with source.file.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            message = "this Word file has a password, or is in the old .doc format"
            hint = "Save it as a .docx without a password."
            raise Unverifiable(message, at, hint=hint, rule="password")
        try:
            with ZipFile(file) as archive:
                yield Package(archive, source.path)
        except DAMAGE as error:
            if isinstance(error, RecursionError):
                raise
            hint = "Open it in Word and save it again."
            raise CorruptInput("this is not a readable Word document", at, hint=hint) from error
