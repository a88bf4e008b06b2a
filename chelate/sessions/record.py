"""Where a session's cells, commands and edits are recorded. The service records them in Prefect."""

from collections.abc import Callable
from typing import Literal, TypeVar

T = TypeVar("T")
Activity = Literal["cell", "command", "edit"]


class Record:
    """Keeps nothing."""

    def __init__(self) -> None:
        self.on_cancel: Callable[[], None] = lambda: None
        """Called when a person cancels the session where it is recorded."""

    def task(
        self,
        activity: Activity,
        text: str,
        work: Callable[[], T],
        failure: Callable[[T], str | None] = lambda _: None,
    ) -> T:
        """Do `work` once, on this thread. `text` is the code, the command or the edit."""
        return work()

    def finish(self, message: str) -> str | None:
        """End the present record with its result, and give its id. Later work starts another."""
        return None

    def close(self, reason: str) -> None:
        """End the present record, if there is one."""
