"""The gates' results so far, and their files in `process/`."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass, replace

from chelate.engine.judge import Gate, judge
from chelate.gates.gate import GateResult
from chelate.plan.inventory import Item, kinds_at
from chelate.promotion.archive import Archive
from chelate.reports.markdown import gate_markdown
from chelate.runner.context import Context, Product
from chelate.skill import Place, Result
from chelate.workspace.atomic import write_atomically


@dataclass
class Entry:
    product: Product
    result: GateResult
    markdown: str = ""
    reused: bool = False


class Ledger:
    def __init__(self, context: Context, run: str, waived: Container[str]) -> None:
        self.entries: dict[str, Entry] = {}
        self.skipped: list[str] = []
        self.archive: Archive | None = None
        self._context = context
        self._run = run
        self._waived = waived

    @property
    def results(self) -> list[GateResult]:
        return [entry.result for entry in self.entries.values()]

    def judge(self, gate: Gate, product: Product) -> Entry:
        if earlier := self.entries.get(gate.name):  # A screen's second pass.
            product = earlier.product.joined(product)
        product = replace(product, remarks=self._stale_copies(product).findings)
        return Entry(product, judge(gate, product, self._waived))

    def enter(self, entry: Entry) -> None:
        context, product, result = self._context, entry.product, entry.result
        new = {name: h for name, h in product.files.items() if name not in context.made}
        back = self.archive.bring_back(new, context.cache) if self.archive else ()
        context.cache.restore({n: h for n, h in new.items() if n not in back}, context.process)
        context.made |= new
        entry.markdown = gate_markdown(result, product.summaries)
        kind, _, step = result.skill.rpartition(":")
        if not kind and (name := f"{result.skill}/report.md") not in product.files:
            result.artifacts.insert(0, name)
            self._write(name, entry.markdown)
        self._write(f"gates/{result.skill}_{self._run}.json", result.model_dump_json(indent=2))
        self.entries[result.skill] = entry
        if result.status == "FAIL" and kind:
            return
        inventory = context.inventory
        for path, name in product.outputs.items():
            inventory.outputs[path] = replace(self._item(path, name), step=step)
        for path, name in product.result.conversions.items():
            if name in product.files and result.stage == "ingest":
                inventory.conversions[path] = replace(self._item(path, name), converted=True)

    def _item(self, path: str, name: str) -> Item:
        file, sha256 = f"{self._context.process}/{name}", self._context.made[name]
        return Item(path, file, sha256, kinds_at(file, sha256))

    def _write(self, name: str, text: str) -> None:
        content = text.encode()
        write_atomically(self._context.process / name, content)
        self._context.made[name] = hashlib.sha256(content).hexdigest()

    def _stale_copies(self, product: Product) -> Result:
        context, stale = self._context, Result()
        for path, name in product.outputs.items():
            copy = context.project.root / path
            if copy.is_file() and context.cache.hashes.see(str(copy)).sha256 != product.files[name]:
                stale.warning(
                    "stale-working-copy",
                    "this copy differs from what the step made, which is what the gates see",
                    Place(path),
                    hint="`chelate checkout` brings it up to date.",
                )
        return stale
