"""A session's operations as methods, done in the service."""

import inspect
import os
import secrets
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from chelate.cancellation import Cancellation
from chelate.errors import UsageError
from chelate.service.client import Connection
from chelate.sessions.events import Actor
from chelate.sessions.operations import (
    OPERATIONS,
    Reply,
    cells,
    files,
    following,
    kernels,
    notebooks,
    pipeline,
    running,
    variables,
)
from chelate.sessions.session import Session
from chelate.workspace.layout import Workspace, typed_path

P = ParamSpec("P")
ReplyT = TypeVar("ReplyT", bound=Reply)
OnEvent = Callable[[dict[str, Any]], None]


def _remote(
    function: Callable[Concatenate[Session, P], ReplyT],
) -> Callable[Concatenate["Client", P], ReplyT]:
    signature = inspect.signature(function)

    @wraps(function)
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> ReplyT:
        arguments = signature.bind(client, *args, **kwargs).arguments
        del arguments["session"]
        return cast(ReplyT, client.call(function.__name__, arguments))

    return method


class Client:
    """Safe to share between threads. A refusal is a `chelate.errors.UsageError`.

    `root` is by default the nearest workspace, or else the current folder. `session` names a
    session to open or to go back to; by default it is a new one.
    """

    _connect: type[Connection] = Connection

    def __init__(
        self,
        root: str | Path | None = None,
        session: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        by: Actor = "agent",
    ) -> None:
        folder = typed_path(root or "")
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.")
        self.root = nearest.root if not root and (nearest := Workspace.around(folder)) else folder
        self.session = session or f"agent-{secrets.token_hex(3)}"
        self._env = dict(os.environ if env is None else env)
        self._by = by
        self._idle: list[Connection] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        on_event: OnEvent | None = None,
        cancellation: Cancellation | None = None,
        session: str | None = None,
    ) -> Reply:
        """Do an operation by name. `on_event` gets a pipeline's progress."""
        target = {"root": self.root, "session": session or self.session, "by": self._by}
        request = target | {"name": name, "arguments": dict(arguments)}
        answer = self.ask("session_call", request, on_event, cancellation)
        return OPERATIONS[name].reply.model_validate(answer)

    def ask(
        self,
        operation: str,
        parameters: dict[str, Any],
        on_event: OnEvent | None = None,
        cancellation: Cancellation | None = None,
    ) -> Any:
        """Call one of the service's own operations."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect(str(self.root), self._env)
        try:
            with (cancellation or Cancellation()).calling(connection.cancel):
                return connection.call(operation, parameters, on_event)
        finally:
            self._idle.append(connection)

    def disconnect(self) -> None:
        """The session lives on, for a later client."""
        while self._idle:
            self._idle.pop().close()

    def close_session(self) -> None:
        """Save the notebook, and end the kernel and the shell."""
        self.ask("session_close", {"root": self.root, "session": self.session})

    nb_list = _remote(notebooks.nb_list)
    nb_new = _remote(notebooks.nb_new)
    nb_open = _remote(notebooks.nb_open)
    nb_save = _remote(notebooks.nb_save)
    nb_get = _remote(notebooks.nb_get)
    nb_context = _remote(notebooks.nb_context)
    nb_error_context = _remote(notebooks.nb_error_context)
    nb_clear_outputs = _remote(notebooks.nb_clear_outputs)
    nb_add_step = _remote(notebooks.nb_add_step)
    finish = _remote(notebooks.finish)

    nb_add_cell = _remote(cells.nb_add_cell)
    nb_delete_cell = _remote(cells.nb_delete_cell)
    nb_move_cell = _remote(cells.nb_move_cell)
    nb_edit_cell = _remote(cells.nb_edit_cell)
    nb_revert_cell = _remote(cells.nb_revert_cell)
    nb_cell_history = _remote(cells.nb_cell_history)

    nb_run_cell = _remote(running.nb_run_cell)
    nb_edit_and_run_cell = _remote(running.nb_edit_and_run_cell)
    nb_run_all = _remote(running.nb_run_all)
    nb_run_stale = _remote(running.nb_run_stale)
    nb_wait = _remote(running.nb_wait)

    nb_list_vars = _remote(variables.nb_list_vars)
    nb_inspect_object = _remote(variables.nb_inspect_object)
    nb_checkpoint = _remote(variables.nb_checkpoint)
    nb_restore = _remote(variables.nb_restore)

    nb_kernel_interrupt = _remote(kernels.nb_kernel_interrupt)
    nb_kernel_restart = _remote(kernels.nb_kernel_restart)
    nb_kernel_restart_and_clear = _remote(kernels.nb_kernel_restart_and_clear)
    nb_kernel_restart_and_run_all = _remote(kernels.nb_kernel_restart_and_run_all)
    nb_kernel_list = _remote(kernels.nb_kernel_list)
    nb_kernel_select = _remote(kernels.nb_kernel_select)
    nb_kernel_pin = _remote(kernels.nb_kernel_pin)
    nb_set_cwd = _remote(kernels.nb_set_cwd)

    execute_bash = _remote(files.execute_bash)
    str_replace_editor = _remote(files.str_replace_editor)

    list_skills = _remote(pipeline.list_skills)
    run_skill = _remote(pipeline.run_skill)
    check_files = _remote(pipeline.check_files)
    pipeline_start = _remote(pipeline.pipeline_start)
    pipeline_findings = _remote(pipeline.pipeline_findings)
    pipeline_cancel = _remote(pipeline.pipeline_cancel)
    propose_waiver = _remote(pipeline.propose_waiver)

    nb_apply_suggestion = _remote(following.nb_apply_suggestion)
    nb_wait_for_suggestion = _remote(following.nb_wait_for_suggestion)
    session_snapshot = _remote(following.session_snapshot)
    session_events = _remote(following.session_events)
    session_complete = _remote(following.session_complete)
