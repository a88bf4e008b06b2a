"""What a run did not verify. Anything listed here keeps it from being PASS."""

import re
from collections.abc import Sequence

from chelate.gates.gate import GateResult
from chelate.plan.inventory import Inventory, Item

_DATA = frozenset(
    {"table", "dataset", "video", "mesh", "lab-capture", "reactions", "bibliography", "pdf"}
)
# Styles, fonts and what TeX leaves behind: files of no known kind that hold no results.
_ACCESSORIES = re.compile(
    r"(.*/)?[^./]+|.*\.(cls|sty|bst|[bc]bx|clo|def|csl|s?css|lua|[to]tf|woff2?|ico|mtl|lock|rproj"
    r"|aux|bbl|bcf|blg|fls|fdb_latexmk|lo[fgt]|out|toc|nav|snm|run\.xml|synctex\.gz)",
    re.IGNORECASE,
)


def unverified(results: Sequence[GateResult], inventory: Inventory, files: bool) -> list[str]:
    """With `files`, also each manuscript or data file in which no gate checked anything."""
    lines = [
        f"{result.skill}: {finding.place}: {finding.message}".replace(": : ", ": ")
        for result in results
        for finding in result.findings
        if finding.severity == "unchecked"
    ]
    if not files:
        return lines
    gates = [result for result in results if result.stage == "gates"]
    checked = {path for gate in gates for path in gate.coverage.by_path}
    explained = {f.path for gate in results for f in gate.findings if f.severity == "unchecked"}
    for item in inventory.items():
        untouched = checked.isdisjoint(inventory.parts.get(item.path, [item.path]))
        if untouched and item.path not in explained and _needs_checking(item, inventory):
            lines.append(f"{item.path}: no gate found anything in it to check")
    steps = [result for result in results if result.stage == "analysis"]
    if not (lines or steps or any(gate.coverage.checked for gate in gates)):
        lines.append("no gate found anything to check")
    return lines


def _needs_checking(item: Item, inventory: Inventory) -> bool:
    if item.converted or "notebook" in item.kinds:
        return False
    if "pdf" in item.kinds:
        return inventory.is_own(item.path)
    if item.step:  # A step's note, log or model is a product, but neither manuscript nor data.
        return bool(item.kinds & _DATA) or ("manuscript" in item.kinds and item.suffix != ".txt")
    if not item.kinds:
        return not _ACCESSORIES.fullmatch(item.path)
    return bool(item.kinds & {*_DATA, "manuscript"}) or item.kinds == {"json"}
