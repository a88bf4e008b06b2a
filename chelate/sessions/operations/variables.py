"""Looking at the kernel's variables, and keeping them in checkpoints."""

import importlib.util
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from chelate.errors import UsageError
from chelate.sessions.kernel import Kernel
from chelate.sessions.operations.operation import Reply, operation
from chelate.sessions.session import Session

_VARIABLES = 100
CheckpointName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=60)]


class Variable(BaseModel):
    name: str
    type: str
    repr: str


class VariablesReply(Reply):
    variables: list[Variable]
    """The newest 100."""
    total: int


class ObjectReply(Variable, Reply):
    details: dict[str, Any]


class CheckpointReply(Reply):
    name: str
    bytes: int
    count: int
    names: list[str]
    """The first 100."""
    skipped: dict[str, str] = Field(default_factory=dict)
    """What could not be saved, and why."""


@operation(read_only=True)
def nb_list_vars(session: Session) -> VariablesReply:
    """The kernel's variables, without modules and private names."""
    return VariablesReply(**_python(session).call("variables", "listing", _VARIABLES))


@operation(read_only=True)
def nb_inspect_object(
    session: Session, name: Annotated[str, Field(description="A name, never an expression.")]
) -> ObjectReply:
    """Describe a variable. A table gives its shape, types, missing counts, head and summaries.
    Knows pandas, polars, NumPy, xarray, AnnData and scikit-learn."""
    if not name.isidentifier():
        raise UsageError("Give a variable's name. To see an expression's value, run it in a cell.")
    facts = _python(session).call("variables", "describe", name)
    if facts is None:
        raise UsageError(f"There is no variable {name}. nb_list_vars gives those that there are.")
    return ObjectReply(name=name, **facts)


@operation()
def nb_checkpoint(session: Session, name: CheckpointName = "latest") -> CheckpointReply:
    """Save the kernel's variables to disk, and name those that cannot be saved."""
    file = _checkpoint(session, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    saved = _python(session).call("checkpoint", "save", str(file), _our_dill(), timeout=None)
    reply = _report(name, file, saved["names"])
    reply.skipped = dict(islice(saved["skipped"].items(), _VARIABLES))
    return reply


@operation()
def nb_restore(session: Session, name: CheckpointName = "latest") -> CheckpointReply:
    """Load a checkpoint of this session into the kernel. Other variables stay as they are."""
    file = _checkpoint(session, name)
    if not file.is_file():
        there = ", ".join(sorted(other.stem for other in file.parent.glob("*.pickle"))) or "none"
        raise UsageError(f"There is no checkpoint {name}. This session has: {there[:1000]}.")
    names = _python(session).call("checkpoint", "restore", str(file), _our_dill(), timeout=None)
    runner = session.started()
    with session.lock:
        runner.ledger.restored(names)
    return _report(name, file, names)


def variables_if_idle(session: Session) -> list[Variable] | None:
    if session.kernel_state == "idle":
        with suppress(UsageError):
            return nb_list_vars(session).variables
    return None


def _python(session: Session) -> Kernel:
    kernel = session.idle_kernel()
    if not kernel.is_ipython:
        raise UsageError("This works in Python kernels only. Run a cell in its place.")
    return kernel


def _checkpoint(session: Session, name: str) -> Path:
    return session.folder / "checkpoints" / f"{name}.pickle"


def _report(name: str, file: Path, names: list[str]) -> CheckpointReply:
    size = file.stat().st_size
    return CheckpointReply(name=name, bytes=size, count=len(names), names=names[:_VARIABLES])


def _our_dill() -> str | None:
    spec = importlib.util.find_spec("dill")
    return spec.origin if spec else None
