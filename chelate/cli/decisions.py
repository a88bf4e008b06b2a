"""The commands by which a person accepts a finding or releases a held run."""

from __future__ import annotations

from chelate.cli.runs import ask, show
from chelate.cli.terminal import print_json, print_table, safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("waive", waive)
    parser.add_argument(
        "fingerprint", metavar="FINGERPRINT", nargs="?", help="without one, list agents' proposals"
    )
    parser.add_argument("--reason", help="why it is acceptable; by default, the proposal's")
    parser = commands.add("approve", approve)
    parser.add_argument(
        "run", metavar="RUN", nargs="?", help="refuse unless this run is the held one"
    )


def waive(arguments: Namespace) -> None:
    """Accept one finding, in waivers.toml."""
    if arguments.fingerprint is None:
        proposed = ask("proposed_waivers", {"root": arguments.root})
        if arguments.json:
            print_json({"proposed": proposed})
        elif proposed:
            print_table(
                [[w[key] for key in ("fingerprint", "rule", "path", "reason")] for w in proposed]
            )
        else:
            print("No waiver is proposed. To accept a finding, give its fingerprint and --reason.")
        return
    waiver = ask(
        "waive", {name: getattr(arguments, name) for name in ("fingerprint", "reason", "root")}
    )
    if arguments.json:
        print_json(waiver)
    else:
        print(safe(f"Waived {waiver['skill']}/{waiver['rule']}. Run the pipeline again."))


def approve(arguments: Namespace) -> int:
    """Release the run that is held for approval."""
    return show(ask("approve", {"root": arguments.root, "run": arguments.run}), arguments)
