"""The shell and the editor."""

import mimetypes
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from chelate.errors import UsageError
from chelate.sessions.operations.operation import Image, Reply, Seconds, operation
from chelate.sessions.paths import readable
from chelate.sessions.session import Session
from chelate.sessions.transcript import clip, encodable

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
T = TypeVar("T")


class BashReply(Reply):
    output: str
    exit_code: int | None
    """None while the command goes on."""
    cwd: str
    truncated: bool
    output_path: str | None

    def body(self) -> str:
        state = f"exit status {self.exit_code}"
        if self.exit_code is None:
            state = "still running: an empty command waits, and C-c with is_input stops it"
        whole = f"; the whole output is in {self.output_path}" if self.output_path else ""
        return f"{self.output.rstrip()}\n[{state}; in {self.cwd}{whole}]".lstrip("\n")


class EditorReply(Reply):
    path: str
    output: str
    images: list[Image] = Field(default_factory=list)

    def body(self) -> str:
        return self.output

    def pictures(self) -> list[Image]:
        return self.images


@operation()
def execute_bash(
    session: Session,
    command: Annotated[str, Field(description="Empty to wait for the running command.")],
    timeout: Seconds = 300,
    reset: Annotated[bool, Field(description="First replace the shell with a new one.")] = False,
    is_input: Annotated[
        bool | Literal["true", "false"],
        Field(description="Send `command` to the running one, as a line or a key such as C-c."),
    ] = False,
) -> BashReply:
    """Run commands in the session's bash, where variables, functions and the folder persist."""
    session.document.flush()
    if reset:
        session.terminal.close()
    if is_input in (True, "true") and command:
        result = session.terminal.type(command, timeout)
    else:
        result = session.terminal.run(command, timeout)
    if result.shell_exited:
        session.notify("The shell has exited. The next command gets a new one, in the workspace.")
    return BashReply(
        output=result.output,
        exit_code=result.exit_code,
        cwd=encodable(str(result.cwd)),
        truncated=result.truncated,
        output_path=str(result.output_path) if result.output_path else None,
    )


@operation()
def str_replace_editor(
    session: Session,
    command: Literal["view", "create", "str_replace", "insert", "undo_edit"],
    path: Annotated[str, Field(description="In the workspace: relative to it, or absolute.")],
    file_text: Annotated[str | None, Field(description="For create.")] = None,
    old_str: Annotated[str | None, Field(description="Must match exactly once.")] = None,
    new_str: Annotated[str | None, Field(description="For str_replace and insert.")] = None,
    insert_line: Annotated[int | None, Field(description="Insert after it; 0 is the top.")] = None,
    view_range: Annotated[list[int] | None, Field(description="From 1; -1 is the end.")] = None,
) -> EditorReply:
    """View a file, an image or a folder, or create or edit a file. Line ends and encoding stay."""
    session.document.flush()
    editor = session.editor
    if command == "view":
        file, mime = readable(session.root, path), mimetypes.guess_type(path)[0]
        if mime in _PICTURES and file.is_file():
            image = Image(path=str(file), mime_type=mime)
            return EditorReply(path=path, output=f"The image {path}.", images=[image])
        return EditorReply(path=path, output=encodable(editor.view(path, view_range)))

    def needed(name: str, value: T | None) -> T:
        if value is None:
            raise UsageError(f"{command} needs {name}.")
        return value

    def edit() -> str:
        if command == "create":
            return editor.create(path, needed("file_text", file_text))
        if command == "str_replace":
            return editor.replace(path, needed("old_str", old_str), new_str or "")
        if command == "insert":
            line = needed("insert_line", insert_line)
            return editor.insert(path, line, needed("new_str", new_str))
        return editor.undo(path)

    with session.edit_lock:
        output = session.record.task("edit", f"{command} {path}", edit)
    session.feed.emit("edit", command=command, path=path, output=clip(output, 2_000))
    return EditorReply(path=path, output=output)
