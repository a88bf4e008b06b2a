"""`chelate sweep`."""

from __future__ import annotations

import os
import re

from chelate.cli.runs import ask, settings, show
from chelate.cli.terminal import paint, print_json, print_table, safe
from chelate.errors import ExitStatus, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from chelate.cli.commands import Commands

_MANAGER = "multi-dim-manager"
_MOST_ROWS = 100
_MOST_METRICS = 6


def register(commands: Commands) -> None:
    parser = commands.add("sweep", sweep)
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("name", metavar="NAME", nargs="?", help="as [sweep.NAME] in chelate.toml")
    parser.add_argument(
        "--grid", metavar="PARAMETER=A,B", **repeated, help="a parameter's values; may be repeated"
    )
    parser.add_argument("--metric", metavar="FILE#KEY", **repeated, help="may be repeated")
    parser.add_argument("--jobs", metavar="N", type=int, help="points at once (default: the cores)")
    parser.add_argument("--dask", metavar="ADDRESS", help="run the points on this Dask scheduler")
    parser.add_argument("--force", action="store_true", help="take no step from the cache")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--history", action="store_true", help="list and verify the rounds")
    instead.add_argument("--rollback", metavar="ROUND", type=int, help="bring a round back")


def sweep(arguments: Namespace) -> int:
    """Run the steps over a grid, a list or a sample of parameters. It never promotes."""
    if arguments.history or arguments.rollback is not None:
        return _rounds(arguments)
    if arguments.name and any(pair.endswith(",") for pair in arguments.grid):
        raise UsageError(
            f"A --grid ends in a comma, and {arguments.name} would be the sweep's name. "
            "Put no space between the values."
        )
    parameters = {key: getattr(arguments, key) for key in ("root", "name", "jobs", "dask", "force")}
    parameters |= {"grid": _grid(arguments.grid), "metrics": arguments.metric}
    report = ask("sweep", parameters)
    data = next(iter(_manager(report).get("data", {}).values()), None)
    if data is None:
        return show(report, arguments)
    if arguments.json:
        print_json(report | data)
    else:
        _print_round(report, data)
    return int(report["exit_status"])


def _rounds(arguments: Namespace) -> int:
    from chelate.cli.project import workspace_of

    action = "history" if arguments.history else "rollback"
    options = {"action": action, "sweep": arguments.name, "round": arguments.rollback}
    root = str(workspace_of(arguments).root)
    report = ask("run", {"skill": _MANAGER, "root": root, "options": options})
    gate = _manager(report)
    if refusal := next((f for f in gate.get("findings", []) if f["severity"] == "unchecked"), None):
        said = _sentences(refusal)
        raise UsageError(said[:1].upper() + said[1:])
    if arguments.json or report["exit_status"]:
        return show(report, arguments)
    for path, data in gate["data"].items():
        print(safe(path))
        keys = ("round", "time", "action", "note")
        print_table(
            [[*(str(r[k]) for k in keys), r["snapshot"][:12]] for r in data["rounds"]], "  "
        )
    return ExitStatus.OK


def _manager(report: dict[str, Any]) -> dict[str, Any]:
    return next((gate for gate in report["decisions"] if gate["skill"] == _MANAGER), {})


def _grid(pairs: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for pair in pairs:
        name, _, text = pair.partition("=")
        if not (name.strip() and text.strip()):
            raise UsageError(f"--grid needs PARAMETER=A,B, not {pair!r}.")
        grid.setdefault(name.strip(), []).extend(_values(text.strip()))
    return grid


def _values(text: str) -> list[Any]:
    """A TOML list, with or without its brackets, or else words between commas."""
    for spelling in (text, f"[{text}]"):
        if isinstance(values := _toml(spelling), list):
            return values
    words = map(str.strip, re.split("[,，]", text.removeprefix("[").removesuffix("]")))
    return [_value(word) for word in words if word]


def _value(word: str) -> Any:
    """TOML has no `.5` and no `False`, and as text each would give a wrong result."""
    if re.fullmatch(r"[-+]?(\.\d+|\d+\.)([eE][-+]?\d+)?", word):
        return float(word)
    return _toml(word.lower() if word.lower() in ("true", "false") else word)


def _toml(text: str) -> Any:
    return settings([f"value={text}"])["value"]


def _print_round(report: dict[str, Any], data: dict[str, Any]) -> None:
    from chelate.cli.report import near, print_list

    points, metrics = data["points"], data["metrics"][:_MOST_METRICS]
    names = list(dict.fromkeys(name for point in points for name in point["parameters"]))
    rows = [
        [
            point["status"],
            *(_shown(point["parameters"].get(name, "")) for name in names),
            *(_shown(point["metrics"].get(name, "")) for name in metrics),
            "(cached)" if point["cached"] else "",
        ]
        for point in points[:_MOST_ROWS]
    ]
    print_table([["", *names, *metrics, ""], *rows])
    findings = _manager(report)["findings"]
    for title, severity in (
        ("Note", "warning"),
        ("Not verified", "unchecked"),
        ("Failed", "error"),
    ):
        alike = (f for f in findings if f["severity"] == severity)
        print_list(f"{title}:", list(map(_sentences, alike)))
    cached = sum(point["cached"] for point in points)
    summary = f"Round {data['round']}: {len(points)} points, {cached} from the cache."
    print(f"\n{paint(report['status'])}  {summary} Nothing was promoted.")
    for path in filter(None, (data["table"], data["plot"])):
        print(f"  {safe(near(os.path.join(report['root'], path)))}")


def _sentences(finding: dict[str, Any]) -> str:
    return f"{finding['message']}. {finding['hint'] or ''}".strip()


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
