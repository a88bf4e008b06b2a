"""Pictures, found in the project and copied beside the export in a form that XeLaTeX takes."""

import base64
import hashlib
import posixpath
import re
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from PIL import Image
from pypdfium2 import PdfDocument, PdfiumError

from chelate.readers.includes import LATEX_SUFFIXES
from chelate.readers.text import read_text
from chelate.skill import Input

SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".bmp")
MAX_FIGURE_BYTES = 100_000_000
_RASTER_SIDE = 1600
_GRAPHICS_PATH = re.compile(r"\\graphicspath\s*\{((?:\s*\{[^{}]*\})*)")
_UNREADABLE = (OSError, ValueError, SyntaxError, PdfiumError, Image.DecompressionBombError)


def find_picture(source: Input, name: str, included: list[str]) -> bytes | None:
    """The picture that a manuscript names. `included` are the paths of the manuscript's parts."""
    try:
        if name.startswith("data:"):
            return base64.b64decode(name.partition(",")[2])
        if source.suffix == ".docx":
            with ZipFile(source.file) as archive, archive.open(f"word/{name}") as member:
                return member.read(MAX_FIGURE_BYTES)
    except (KeyError, ValueError, BadZipFile):
        return None
    folders = list(dict.fromkeys(map(posixpath.dirname, [source.path, *included])))
    if source.suffix in LATEX_SUFFIXES:
        for listed in _GRAPHICS_PATH.findall(read_text(source.file, source.path)):
            folders += [posixpath.join(folders[0], f) for f in re.findall(r"\{(.*?)\}", listed)]
    name = unquote(name)
    stem, suffix = posixpath.splitext(name)
    # XeLaTeX takes no SVG, but a program that draws one often saves a PDF or PNG beside it.
    stem = stem if suffix.lower() in (".svg", ".eps") else name
    names = [name] if suffix.lower() in SUFFIXES else [stem + other for other in SUFFIXES[:4]]
    paths = (posixpath.join(folder, name) for folder in folders for name in names)
    found = next(filter(None, map(source.files.locate, paths)), None)
    return picture_bytes(found.file) if found else None


def picture_bytes(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_FIGURE_BYTES else None


def keep_picture(picture: bytes | None, output: Path) -> str | None:
    """Its path in `output`, named by its content. None if it is not a picture that can be shown."""
    if not picture:
        return None
    try:
        if picture.startswith(b"%PDF"):
            PdfDocument(picture).close()
            suffix = "pdf"
        else:
            image = Image.open(
                BytesIO(picture), formats=["PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP"]
            )
            image.load()
            suffix = "jpg" if image.format == "JPEG" else "png"
            if image.format not in ("JPEG", "PNG"):
                picture = _as_png(image.convert("RGBA"))
    except _UNREADABLE:
        return None
    name = f"figures/{hashlib.sha256(picture).hexdigest()[:16]}.{suffix}"
    (output / name).parent.mkdir(exist_ok=True)
    (output / name).write_bytes(picture)
    return name


def embedded(file: Path) -> str:
    """A kept picture as an address that holds it, since pandoc may not open it."""
    picture = file.read_bytes()
    if file.suffix == ".pdf":
        page = PdfDocument(picture)[0]
        picture = _as_png(page.render(scale=min(3, _RASTER_SIDE / max(page.get_size()))).to_pil())
    kind = "jpeg" if file.suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _as_png(image: Image.Image) -> bytes:
    saved = BytesIO()
    image.save(saved, "PNG")
    return saved.getvalue()
