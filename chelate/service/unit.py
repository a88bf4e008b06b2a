"""A systemd or launchd user unit, so that schedules survive a reboot."""

import plistlib
import sys
from pathlib import Path

from chelate.errors import UsageError
from chelate.service.address import Address
from chelate.workspace.atomic import write_atomically

_COMMAND = [sys.executable, "-P", "-m", "chelate.service.main"]


def install(address: Address, env: dict[str, str]) -> tuple[Path, list[str]]:
    """Write the unit. Returns its file, and the commands that enable it."""
    for folder in (address.home, address.folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any("\n" in text for text in (*env.values(), str(address.log))):
        raise UsageError("A line break in the environment cannot go into a unit file.")
    name = f"chelate-{address.folder.name}"
    if sys.platform == "darwin":
        file = Path.home() / "Library/LaunchAgents" / f"{name}.plist"
        write_atomically(file, launchd_unit(name, address, env), mode=0o600)
        return file, [f"launchctl bootstrap gui/$(id -u) '{file}'"]
    file = Path(
        env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", f"{name}.service"
    )
    write_atomically(file, systemd_unit(address, env), mode=0o600)
    return file, [f"systemctl --user enable --now {name}", "loginctl enable-linger"]


def launchd_unit(name: str, address: Address, env: dict[str, str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": name,
            "ProgramArguments": _COMMAND,
            "EnvironmentVariables": env,
            "WorkingDirectory": str(address.folder),
            "StandardErrorPath": str(address.log),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
    )


def systemd_unit(address: Address, env: dict[str, str]) -> str:
    lines = [
        "[Unit]",
        "Description=Chelate's worker and Prefect server",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in _COMMAND)}",
        f"WorkingDirectory={address.folder}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items()),
        f"StandardError=append:{address.log}",
        "Restart=on-failure",
        # The worker stops its children itself, once their records are written.
        "KillMode=mixed",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines).replace("%", "%%") + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
