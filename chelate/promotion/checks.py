"""How strict a run was, so that the next one can say where it is less so."""

from collections.abc import Sequence

from pydantic import BaseModel

from chelate.gates.gate import GateResult
from chelate.workspace.config import Config
from chelate.workspace.waivers import Waivers


class Checks(BaseModel):
    gates: dict[str, list[str]]
    """The inputs of each gate."""
    demands: list[str]
    exemptions: list[str]

    @classmethod
    def of(cls, config: Config, waivers: Waivers, results: Sequence[GateResult]) -> "Checks":
        tables = config.skill.items()
        options = [(name, *option) for name, table in tables for option in table.options.items()]
        return cls(
            gates={
                result.skill: [file.path for file in result.inputs]
                for result in results
                if result.stage in ("scan", "gates")
            },
            demands=[
                *(f"the requirement {name}" for name in config.require),
                *(["approval"] if config.approval else []),
                *(f"the claim on {claim.value} in {claim.in_}" for claim in config.claim),
                *(
                    f"the option {key}{f' = {value}' if type(value) in (int, float) else ''} of {n}"
                    for n, key, value in options
                    if value is not False
                ),
            ],
            exemptions=[
                *(f"the waiver {waiver.fingerprint} was added" for waiver in waivers.waiver),
                *(f"{name} was turned off" for name, table in tables if not table.enabled),
                *(f"the option {key} of {n} was turned off" for n, key, v in options if v is False),
                *(
                    f"the rule {rule} of {name} was set to {level}"
                    for name, table in tables
                    for rule, level in table.rules.items()
                ),
            ],
        )

    def weaker_than(self, earlier: "Checks", same_scope: bool) -> list[str]:
        """Gates and inputs are compared only where both runs had the full plan."""
        lines = [
            f"{demand} was dropped" for demand in earlier.demands if demand not in self.demands
        ]
        lines += [line for line in self.exemptions if line not in earlier.exemptions]
        if not same_scope:
            return lines
        present = {path for paths in self.gates.values() for path in paths}
        before = {path for paths in earlier.gates.values() for path in paths}
        lines += [f"the input {path} was dropped" for path in sorted(before - present)]
        for name, paths in earlier.gates.items():
            lost = sorted(present.intersection(paths).difference(self.gates.get(name, ())))
            if lost and name in self.gates:
                lines += [f"{name} no longer checks {path}" for path in lost]
            elif name not in self.gates and (lost or not paths):
                lines.append(f"the gate {name} was dropped")
        return lines
