"""The variables that users' code runs with, and the secrets among them."""

import json
import mmap
import os
import re
from collections.abc import Mapping

from chelate.workspace.layout import home

_SERVER_CREDENTIALS = re.compile(r"PREFECT_.*(AUTH_STRING|API_KEY|PASSWORD|CONNECTION_URL)")
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|AUTH_STRING|(^|_)(TOKEN|PAT|PASS)$|(_|API)KEY(_ID)?$",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_HIDDEN = "[hidden]"


def for_children(env: Mapping[str, str]) -> dict[str, str]:
    """No child gets what would let it give orders to the Prefect server."""
    own_settings = env.get("PREFECT_HOME", "").startswith(str(home()))
    return {
        name: value
        for name, value in env.items()
        if not (_SERVER_CREDENTIALS.match(name) or (own_settings and name.startswith("PREFECT_")))
    }


class Secrets:
    """The values of variables that are named like credentials."""

    def __init__(self, env: Mapping[str, str]) -> None:
        found = [(name, value) for name, value in env.items() if _SECRET_NAME.search(name)]
        found += [(n, word) for n, value in env.items() for word in _PASSWORD_IN_URL.findall(value)]
        longest_first = sorted(found, key=lambda pair: -len(pair[1]))
        self._names = {value: name for name, value in longest_first if _is_distinctive(value)}

    def hide(self, text: str) -> str:
        """Works on plain text and on JSON."""
        for value in self._names:
            for spelling in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
                text = text.replace(spelling, _HIDDEN)
        return text

    def in_file(self, file: str) -> list[str]:
        """The names of the variables whose values the file holds."""
        if not self._names or not os.stat(file).st_size:
            return []
        with open(file, "rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data:
            return [
                name for value, name in self._names.items() if data.find(os.fsencode(value)) >= 0
            ]


def _is_distinctive(value: str) -> bool:
    """A word such as `postgres`, a short number or a path also turns up in honest results."""
    ordinary = (value.isalpha() or value.isdigit()) and len(value) < 16
    return len(value) >= 8 and not ordinary and not (value[0] == "/" and os.path.exists(value))
