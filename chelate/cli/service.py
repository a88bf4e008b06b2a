"""The commands for the resident service and its Prefect server."""

from __future__ import annotations

import time

from chelate.cli.runs import ask
from chelate.cli.terminal import print_json, print_table
from chelate.cli.workbench import browse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from chelate.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add("service", service, root=False)
    parser.add_argument("action", choices=("start", "stop", "status", "install"))
    commands.add("deploy", deploy)
    commands.add("env", env, root=False)
    parser = commands.add("ui", ui, root=False)
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def service(arguments: Namespace) -> None:
    """Start, stop or look at the resident service, or install it to start at boot."""
    from chelate.service.client import Connection

    if arguments.action == "install":
        _install(arguments)
        return
    status = dict.fromkeys(("worker_pid", "server_pid", "api_url")) | {"running": False}
    if arguments.action == "start":
        status = ask("ready", {})
    else:
        with Connection() as connection:
            if connection.is_running() and arguments.action == "status":
                status = connection.call("status")
            elif connection.is_running():
                _await_exit(connection.call("stop")["worker_pid"])
    if arguments.json:
        print_json(status)
    elif status["running"]:
        print("The service is running.")
        names = ("worker_pid", "server_pid", "api_url", "log")
        print_table([(name, str(status[name])) for name in names if status[name]], "  ")
    else:
        print("The service is not running.")


def _install(arguments: Namespace) -> None:
    from chelate.service.client import Connection
    from chelate.service.unit import install

    connection = Connection()
    file, commands = install(connection.address, connection.service_environment())
    if arguments.json:
        print_json({"unit": str(file), "enable": commands})
    else:
        print(f"Wrote {file}. To enable it:", "chelate service stop", *commands, sep="\n  ")


def deploy(arguments: Namespace) -> None:
    """Register the workspace's deployments and schedules with Prefect."""
    done = ask("deploy", {"root": arguments.root})
    if arguments.json:
        print_json(done)
        return
    print_table(list(done["deployments"].items()))
    schedule = ", ".join(f"{key} = {value}" for key, value in done["schedule"].items())
    print(f"\nSchedule: {schedule or 'none'}")
    if done["python_recorded"]:
        print(f"Recorded in chelate.toml: python = {done['python_recorded']}")
    if done["cacheable_steps"]:
        print(
            "A scheduled run takes these from the cache while their code and inputs stay the same:",
            ", ".join(done["cacheable_steps"]),
            "\nGive `cache = false` to any that reads something outside, such as a URL.",
        )
    if done["problem"]:
        print(f"A scheduled run would stop now: {done['problem']}")


def env(arguments: Namespace) -> None:
    """Print exports that point the stock `prefect` command here: eval "$(chelate env)"."""
    import shlex

    access = ask("credentials", {})
    variables = {"PREFECT_API_URL": access["api_url"]}
    variables |= {"PREFECT_API_AUTH_STRING": access["auth"]} if access["auth"] else {}
    if arguments.json:
        print_json(variables)
    else:
        print(
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), sep="\n"
        )


def ui(arguments: Namespace) -> None:
    """Open the Prefect UI, and print its address and password."""
    access: dict[str, Any] = ask("credentials", {})
    if arguments.json:
        print_json({"url": access["ui_url"], "password": access["auth"]})
        return
    print(f"The Prefect UI is at {access['ui_url']}")
    if access["auth"]:
        print(f"Its password is {access['auth']}")
    if not arguments.no_browser:
        browse(access["ui_url"])


def _await_exit(pid: int) -> None:
    import psutil

    for _ in range(500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
