"""Finds reaction SMILES, and counts their atoms with RDKit."""

import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from rdkit import Chem, rdBase

from .balance import Tally
from .species import CHARGE, Composition

LONGEST = 20_000
_WORD = re.compile(r"[A-Za-z\d@+\-\[\]()=#$%/\\.:*>]+")
_ATOM = r"\[[^\[\]]{1,30}\]|Br|Cl|[BCNOPSFIbcnops*]"
_MOLECULES = re.compile(rf"(?:{_ATOM})(?>{_ATOM}|[-=#$:/\\.()%\d])*+")


def find_smiles(text: str) -> Iterator[tuple[int, str]]:
    for word in _WORD.finditer(text):
        if word[0].count(">") != 2:
            continue
        # What is left of "(SMILES:CCO>>CC=O)." once the sentence's own marks are gone.
        written = re.sub(r"^\(*(?:[A-Za-z]{4,}:)?", "", word[0]).strip("$").rstrip(".:")
        if written.endswith(")") and written.count(")") > written.count("("):
            written = written[:-1]
        reactants, agents, products = written.split(">")
        if not all(_MOLECULES.fullmatch(part) for part in (reactants, agents or "C", products)):
            continue
        # N>>n and CO>N>NO compare quantities.
        least, most = sorted(len(re.findall(_ATOM, part)) for part in (reactants, products))
        if "[" in written or most > 3 or (least > 1 and not agents):
            yield word.start(), written


def tally_smiles(written: str) -> Tally | None:
    """None if RDKit cannot read it. Agents, between the two `>`, are not consumed."""
    parts = written.split(">")
    if len(parts) != 3 or len(written) > LONGEST:
        return None
    left, right = _composition(parts[0]), _composition(parts[2])
    return Tally(left, right) if left and right else None


def _composition(smiles: str) -> Composition | None:
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles) if smiles.isascii() else None
    if molecule is None:
        return None
    counts: Counter[str] = Counter()
    for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
        counts[atom.GetSymbol()] += 1
        counts["H"] += atom.GetTotalNumHs()
        counts[CHARGE] += atom.GetFormalCharge()
    return {key: Fraction(count) for key, count in counts.items()}
