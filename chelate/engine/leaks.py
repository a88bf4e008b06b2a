"""The last look for secrets, over everything that is about to be sealed."""

from collections.abc import Mapping
from pathlib import Path

from chelate.engine.ledger import Ledger
from chelate.promotion.bundle import INPUTS
from chelate.runner.context import Context
from chelate.skill import Place, Result
from chelate.skill.screening.secrets import find_secrets

_SCANNED_UP_TO = 16 << 20
_HINT = "Take it out of there, and replace the credential if the file has been shared."


def find_leaks(
    context: Context, ledger: Ledger, files: Mapping[str, tuple[str, str]], texts: Mapping[str, str]
) -> Result:
    """Secrets of the environment in any file, and credentials in text that no screen has seen."""
    result = Result()
    screens = [entry for entry in ledger.entries.values() if entry.result.stage == "scan"]
    screened = {
        sha256
        for entry in screens
        for path, sha256 in entry.product.inputs.items()
        if path in entry.result.coverage.by_path
    }
    for name, (file, sha256) in files.items():
        path = name.removeprefix(INPUTS) if name.startswith(INPUTS) else f"process/{name}"
        for variable in context.secrets.in_file(file):
            result.error("secret", f"this holds the value of ${variable}", Place(path), hint=_HINT)
        # A gate's file is all hashes and findings, which are in its report too.
        passed_over = sha256 in screened or name.startswith("gates/") or name.endswith(".png")
        if not passed_over and Path(file).stat().st_size <= _SCANNED_UP_TO:
            _scan(Path(file).read_text(errors="replace"), path, result)
    for path, text in texts.items():
        if context.secrets.hide(text) != text:
            result.error(
                "secret", "this holds a secret of the environment", Place(path), hint=_HINT
            )
        _scan(text, path, result)
    return result


def _scan(text: str, path: str, result: Result) -> None:
    for secret in (found for found in find_secrets(text) if found.certain):
        at = Place(path, line=text.count("\n", 0, secret.start) + 1)
        subject = text[secret.start : secret.end]
        result.error("secret", f"this holds {secret.kind}", at, hint=_HINT, subject=subject)
