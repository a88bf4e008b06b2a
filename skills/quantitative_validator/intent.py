"""Whether what reads as a reaction is meant as one, and meant to balance."""

import re

from .reactions import Reaction
from .species import CHARGE, ELEMENTS, Composition

_CHANGES = (
    "conversion|transformation|transition|reduction|oxidation|pathway|route|ratio|substitution"
    "|mutation|exchange|couple|redox|selectivity|step|process|cycle|charge.transfer|electro\\w+"
    "|intervalence|band"
)
_NAMED_AFTER = re.compile(rf"\)?[ -](?:{_CHANGES})s?\b|的?(?:转化|转变|还原|氧化|路径|过程)")
_NAMED_BEFORE = re.compile(rf"\b(?:from|(?:{_CHANGES}) (?:of|\())\s*\Z")
_NUMBERED = re.compile(
    r"\b(?:Reaction|Equation|Eq\.|Step|Scheme|Table|Fig\.|[Ii]n(?= \d{4} )) \d+ [A-Z(\[]"
)
# "Balance these:" sets an exercise, but "Balancing gives" states a result.
_TO_BE_BALANCED = re.compile(
    r"(?:^|[.:)] |[Pp]lease |\b(?:and|to) (?=balance))[Bb]alance (?:the|each|these|this|all)\b"
    r"(?! charge)|\b(?:[Uu]nbalanced|not (?:yet )?balanced)|[Ss]kelet(?:on|al) (?:equa|reac)tion"
    r"|配平下列|配平以下|[未待]配平"
)
_BALANCED = re.compile(
    r"(?i)(?<!not )(?<!yet )\bbalanced\b|\b(?:answers?|solutions?)(?::|$)|答案|配平[后得]"
)
_OPENS = re.compile(r"(?:^|[.:。：\n]|\b(?:reaction|equation)(?: is)?)\s*\Z")
_CLOSES = re.compile(r"\s*(?:[.。\n]|\Z)")
_SUM = re.compile(r" \+ (?:[nx] ?)?[A-Z(]|\D\d* \+ \d* ?0\d\b")
_SUBSCRIPT_ONE = re.compile(r"[A-Z]_?\{?[01]\}?$")
_DOUBLE_BOND = re.compile(r"C(?:H\d?)?=[CNO]")


def is_chemistry(reaction: Reaction) -> bool:
    """False for `A -> B`, `S + I -> 2I`, `V_1 + V_2 = V_3` and the decay of a nucleus."""
    species = reaction.species
    unmistakable = sum(s.is_unmistakable for s in species)
    if not (reaction.left and reaction.right):
        several = unmistakable >= 2 or (
            unmistakable and _SUM.search(reaction.before + reaction.after)
        )
        return bool(several) and reaction.arrow != "="
    left, right = _atoms(reaction)
    if not left & right and (len(species) == 2 or all(s.is_lone_atom for s in species)):
        return False
    if reaction.arrow == "=":
        if all(s.written.startswith("[") and s.written.endswith("]") for s in species):
            return False  # Concentrations.
        if len(species) == 2 and not (_has_amounts(reaction) and left == right):
            return False
    if unmistakable:
        return True
    sides = ((reaction.left, right <= left), (reaction.right, left <= right))
    if reaction.arrow != "=" and any(
        within and len(side) > 1 and all(term.species.is_familiar for term in side)
        for side, within in sides
    ):
        return True  # Whatever H2 + O2 is said to give, though it be H20 with a zero.
    if any(_SUBSCRIPT_ONE.search(s.written) for s in species):
        return False  # Hypotheses or states, as in H1 → H2.
    homely = all(s.is_familiar or (s.is_lone_atom and s.atoms <= {*ELEMENTS, "M"}) for s in species)
    return (
        homely and any(s.is_familiar for s in species) and (reaction.arrow != "=" or left == right)
    )


def only_names_a_change(reaction: Reaction) -> bool:
    """True for "CO2 → CH4 conversion" and for a pathway, which claim no balance."""
    if len(reaction.terms) > 2:
        return False
    if _has_amounts(reaction):  # Triplet to singlet oxygen, typed as 3O2 → 1O2.
        return [term.written_coefficient + term.species.written for term in reaction.right] == [
            "1O2"
        ]
    named = _NAMED_AFTER.match(reaction.after) or _NAMED_BEFORE.search(reaction.before)
    return reaction.in_pathway or bool(named)


def is_definition(reaction: Reaction) -> bool:
    """True for a sum such as `FeO = FeO + Fe2O3`, given that no coefficients balance it."""
    if reaction.arrow != "=":
        return False
    left, right = _atoms(reaction)
    shared = {t.species.formula for t in reaction.left} & {
        t.species.formula for t in reaction.right
    }
    if _has_amounts(reaction):
        return bool(shared) and len(reaction.left) == 1
    return left != right or bool(shared or _DOUBLE_BOND.search(reaction.written))


def is_scheme(reaction: Reaction, excess: Composition) -> bool:
    """Whether it may leave species out on purpose, given that no coefficients balance it."""
    if _has_amounts(reaction) or set(excess) == {CHARGE}:
        return False
    left, right = _atoms(reaction)
    organic = any(s.is_organic for s in reaction.species)
    acronym = not all(s.is_unmistakable or s.is_familiar for s in reaction.species)
    return (
        len(reaction.terms) == 2
        or reaction.in_words
        or right < left
        or bool(re.search("[A-Z]", reaction.conditions))
        or (organic and len(reaction.right) == 1)
        or (left != right and (organic or acronym))
    )


def is_told_in_passing(reaction: Reaction) -> bool:
    """True for "over copper, CO + H2 gives CH3OH", which names species and no amounts."""
    alone = _OPENS.search(reaction.before) and _CLOSES.match(reaction.after)
    listed = "and" in reaction.written.split()
    return reaction.in_words and (listed or not alone) and not _has_amounts(reaction)


def sets_an_exercise(text: str) -> bool | None:
    """Whether the reactions after this text are yet to be balanced. None if it does not say."""
    asked, answered = (
        max((found.end() for found in pattern.finditer(text)), default=0)
        for pattern in (_TO_BE_BALANCED, _BALANCED)
    )
    return asked > answered if asked or answered else None


def is_skeleton(reaction: Reaction) -> bool:
    return not any(term.written_coefficient for term in reaction.terms)


def may_open_with_a_label(reaction: Reaction) -> bool:
    """True for "Step 2 CaCO3 → ...", where the number may not be a coefficient."""
    context = reaction.before + reaction.written
    return any(m.end() > len(reaction.before) > m.start() for m in _NUMBERED.finditer(context))


def _has_amounts(reaction: Reaction) -> bool:
    return any(term.written_coefficient or term.species.has_state for term in reaction.terms)


def _atoms(reaction: Reaction) -> tuple[set[str], set[str]]:
    return (
        {atom for term in reaction.left for atom in term.species.atoms},
        {atom for term in reaction.right for atom in term.species.atoms},
    )
