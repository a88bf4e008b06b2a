"""A promotion's folder. It is built and sealed outside `results/`, and then renamed into it."""

import ctypes
import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

import chelate
from chelate.gates.gate import FileHash, Status
from chelate.promotion.checks import Checks
from chelate.promotion.crate import CRATE, describe
from chelate.promotion.log import Promotion
from chelate.workspace.hashes import LARGE, Hashes
from chelate.workspace.layout import Workspace

MANIFEST = "bundle.json"
CHECKSUM = "bundle.json.sha256"
REPORT = "report.json"
# No step or skill has a name that starts so.
INPUTS = "_inputs/"

Difference = Literal["changed", "removed", "added", "unreadable"]


class Manifest(BaseModel):
    format: Literal[1] = 1
    name: str
    chelate: str = chelate.__version__
    created: str
    status: Status
    full: bool
    """Whether the run had the full plan, and not one narrowed by its command."""
    identity: str
    git_commit: str | None = None
    packages: dict[str, dict[str, str]]
    """Versions: in the environment of Chelate and its skills, and in that of each step."""
    inputs: list[FileHash]
    executable: list[str] = []
    """The inputs that could be run as programs. Their copies cannot."""
    checks: Checks
    files: dict[str, str] = {}
    """The hash of every file of the bundle, but for this one and its checksum."""


def seal(
    workspace: Workspace,
    manifest: Manifest,
    files: Mapping[str, tuple[str, str]],
    texts: Mapping[str, str],
    previous: Promotion | None,
    hashes: Hashes,
) -> list[str]:
    """Build the bundle. Returns the names of files that no longer have the hash given for them."""
    folder = workspace.sealed / manifest.name
    folders = {"", *(os.path.dirname(name) for name in files)}
    for name in folders:
        os.makedirs(folder / name, exist_ok=True)
    earlier = read_manifest(workspace, previous) if previous else None
    held = {
        sha256: f"{workspace.results}/{earlier.name}/{name}"
        for name, sha256 in (earlier.files.items() if earlier else ())
        if earlier
    }
    damaged = []
    for name, (file, sha256) in files.items():
        target = f"{folder}/{name}"
        if not (_link(held.get(sha256), target, sha256, hashes) or _copy(file, target, sha256)):
            damaged.append(name)
        manifest.files[name] = sha256
    for name, text in texts.items():
        manifest.files[name] = _write(folder / name, text)
    manifest.executable = [
        file.path for file in manifest.inputs if os.access(f"{workspace.root}/{file.path}", os.X_OK)
    ]
    manifest.git_commit = _git_commit(workspace.root)
    crate = describe(workspace.root.name, manifest.created, manifest.status, manifest.files)
    manifest.files[CRATE] = _write(folder / CRATE, crate)
    checksum = _write(folder / MANIFEST, manifest.model_dump_json(indent=1))
    _write(folder / CHECKSUM, checksum_of(checksum))
    for parent, names, _ in os.walk(folder):
        for name in names:
            os.chmod(f"{parent}/{name}", 0o555)
    _flush(folder)
    return damaged


def read_manifest(workspace: Workspace, promotion: Promotion) -> Manifest | None:
    """None if it is gone, or is not the one that the log records."""
    with suppress(OSError, ValidationError):
        content = (workspace.results / promotion.name / MANIFEST).read_bytes()
        if hashlib.sha256(content).hexdigest() == promotion.manifest_sha256:
            return Manifest.model_validate_json(content)
    return None


def differences(folder: Path, manifest: Manifest, hashes: Hashes) -> dict[str, Difference]:
    """How a bundle has changed since it was sealed."""
    return mismatches(folder, manifest.files, lambda file: hashes.see(file).sha256)


def mismatches(
    folder: Path, files: Mapping[str, str], hash_of: Callable[[str], str | None]
) -> dict[str, Difference]:
    """How a folder differs from `files`, given as name and hash."""
    found: dict[str, Difference] = dict.fromkeys(files, "removed")
    start = len(str(folder)) + 1
    pending = [str(folder)]
    while pending:
        try:
            entries = list(os.scandir(parent := pending.pop()))
        except OSError:
            found[parent[start:]] = "unreadable"
            continue
        for entry in entries:
            name = entry.path[start:]
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif name not in files:
                found[name] = "added"
            elif not entry.is_file(follow_symlinks=False):
                found[name] = "changed"
            elif (sha256 := hash_of(entry.path)) == files[name]:
                del found[name]
            else:
                found[name] = "changed" if sha256 else "unreadable"
    return {name: how for name, how in sorted(found.items()) if name not in (MANIFEST, CHECKSUM)}


def is_intact(workspace: Workspace, promotion: Promotion, hashes: Hashes) -> bool:
    manifest, folder = read_manifest(workspace, promotion), workspace.results / promotion.name
    checksum = checksum_of(promotion.manifest_sha256).encode()
    with suppress(OSError):
        if manifest and (folder / CHECKSUM).read_bytes() == checksum:
            return not differences(folder, manifest, hashes)
    return False


def checksum_of(manifest_sha256: str) -> str:
    """As `sha256sum --check` reads it."""
    return f"{manifest_sha256}  {MANIFEST}\n"


def _link(earlier: str | None, target: str, sha256: str, hashes: Hashes) -> bool:
    """A large file that the last promotion has too is stored once."""
    with suppress(OSError):
        if earlier and os.stat(earlier).st_size >= LARGE and hashes.see(earlier).sha256 == sha256:
            os.link(earlier, target)
            return True
    return False


def _copy(file: str, target: str, sha256: str) -> bool:
    """The very bytes that are written are the ones that are hashed."""
    hashed = hashlib.sha256()
    with suppress(FileNotFoundError), open(file, "rb", buffering=0) as source:
        with open(target, "xb", opener=_read_only) as copy:
            while chunk := source.read(1 << 16):
                hashed.update(chunk)
                copy.write(chunk)
        return hashed.hexdigest() == sha256
    return False


def _write(file: Path, text: str) -> str:
    content = text.encode()
    with open(file, "xb", opener=_read_only) as stream:
        stream.write(content)
    return hashlib.sha256(content).hexdigest()


def _read_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o444)


def _flush(folder: Path) -> None:
    """After a loss of power, the rename must not be found without the content."""
    if sys.platform != "linux":
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)


def _git_commit(root: Path) -> str | None:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.check_output(
            command, cwd=root, stderr=subprocess.DEVNULL, text=True
        ).strip()
    return None
