"""Damages a file at random. `CHELATE_FUZZ=500` tries that many mutants, in place of a few."""

import io
import os
import re
import zipfile

MUTANTS = int(os.environ.get("CHELATE_FUZZ", 6))
ODD = b"{ } [ ] $ \\ \" ' , ; \n \r \0 \xff ^ _ & # % - . 0 -1 1e999 nan null [] {} < >".split(b" ")
ODD += [b"9" * 400, "é²−，\u202e".encode()]
PARSED = r"(document|footnotes|styles|sheet1|sharedStrings|workbook|main|content)\.xml$|\.tmp$"


def mutated(content, choose):
    """Words and numbers are dropped, repeated or replaced, inside an archive's parts too."""
    if content.startswith(b"PK"):
        return _in_a_part(content, choose)
    pieces = re.findall(rb"[A-Za-z]+|[\d.]+|.", content, re.DOTALL)
    for _ in range(choose.choice([1, 2, 4, 12])):
        at, length = choose.randrange(len(pieces) + 1), choose.choice([0, 1, 1, 1, 3, 20])
        own = pieces[choose.randrange(len(pieces) + 1) :][:5]
        odd = [choose.choice(ODD)]
        pieces[at : at + length] = choose.choice([[], odd, odd, odd * 300, own, own * 50])
    return b"".join(pieces[: None if choose.random() < 0.9 else at])


def renumbered(content, choose):
    """Only numbers change, so that the file keeps its form and is read to its end."""
    if content.startswith(b"PK"):
        return _in_a_part(content, choose, renumbered)
    pieces = re.split(rb"(\d[\d.]*)", content)
    for _ in range(choose.choice([1, 2, 6]) if pieces[1:] else 0):
        numbers = [*b"0 -1 2 7 1e-320 1e300 1e999 nan 4294967295".split(), b"9" * 5000, b""]
        pieces[choose.randrange(1, len(pieces), 2)] = choose.choice(numbers)
    return b"".join(pieces)


def scratched(content, choose):
    """Bytes are overwritten where they stand, so that offsets hold; or the end is cut off."""
    if choose.random() < 0.15:
        return content[: choose.randrange(len(content))]
    data = bytearray(content)
    for _ in range(choose.choice([1, 2, 4, 16])):
        near = choose.randrange(min(len(data), 600))  # Headers and indexes are at the ends.
        at = choose.choice([near, len(data) - 1 - near, choose.randrange(len(data))])
        new = choose.choice([choose.randbytes(1), choose.randbytes(1), bytes(4), b"\xff" * 4])
        data[at : at + len(new)] = new
    return bytes(data)


def _in_a_part(content, choose, damage=mutated):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        victim = choose.choice([name for name in old.namelist() if re.search(PARSED, name)])
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), choose) if name == victim else old.read(name))
    return out.getvalue()
