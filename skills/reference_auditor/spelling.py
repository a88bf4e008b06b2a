"""The name that a misspelled one was probably meant to be."""

from collections.abc import Iterable, Sequence
from itertools import islice

from rapidfuzz import fuzz, process

# Each name is compared with every known one, so only the first few get a hint.
_HINTED = 100


def corrections(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """A hint for each name that is close to a known one."""
    return {
        name: f"Did you mean `{near[0]}`?"
        for name in islice(names, _HINTED)
        if (near := process.extractOne(name, known, scorer=fuzz.ratio, score_cutoff=75))
    }
