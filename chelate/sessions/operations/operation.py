"""An operation is a function of a session, whose signature is its schema."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextvars import copy_context
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from chelate.cancellation import Cancellation
from chelate.errors import UsageError
from chelate.sessions.events import ACTOR, CALLER_LEFT, Actor
from chelate.sessions.session import Session
from chelate.sessions.transcript import encodable

LISTED = 20
"""The most entries of a list that could otherwise grow with the notebook."""

CellId = Annotated[str, Field(description="The cell's id.")]
Seconds = Annotated[
    float, Field(ge=0, le=86_400, description="Seconds to wait. The work goes on after them.")
]


class Suggestion(BaseModel):
    cell_id: str
    text: str


class Image(BaseModel):
    path: str
    """Absolute."""
    mime_type: str


class Reply(BaseModel):
    notices: list[str] = []
    """What has happened that the agent should know of, such as an outside change to the file."""
    suggestions: list[Suggestion] = []
    """Requests that a person has made since the last reply."""

    def as_text(self) -> str:
        asked = [f"A person asks, about cell {s.cell_id}: {s.text}" for s in self.suggestions]
        return "\n".join([self.body(), *(f"Note: {n}" for n in self.notices), *asked])

    def body(self) -> str:
        own = self.model_dump(mode="json", exclude=set(Reply.model_fields), exclude_none=True)
        return json.dumps(own, ensure_ascii=False, separators=(",", ":"))

    def pictures(self) -> list[Image]:
        return []


class Stale(Reply):
    stale: dict[str, str] = {}
    """The first stale cells, each with the reason. nb_run_stale reruns them."""
    stale_count: int = 0


def staleness(session: Session) -> dict[str, Any]:
    stale = session.stale()
    return {"stale": dict(islice(stale.items(), LISTED)), "stale_count": len(stale)}


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Reply]
    read_only: bool
    for_agents: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def reply(self) -> type[Reply]:
        model: type[Reply] = inspect.signature(self.function).return_annotation
        return model

    @cached_property
    def parameters(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    def perform(
        self,
        session: Session,
        arguments: Mapping[str, Any],
        by: Actor = "agent",
        caller_left: Cancellation | None = None,
    ) -> Reply:
        checked = self._check(arguments)
        caller_left = caller_left or Cancellation()
        context = copy_context()
        context.run(ACTOR.set, by)
        context.run(CALLER_LEFT.set, caller_left)
        try:
            if not self.read_only:
                session.workspace.make_state()
                if by == "agent":
                    session.workspace.note_agent()
            reply = context.run(self.function, session, **checked)
            if not self.read_only:
                session.bookmark()
        except OSError as problem:
            raise UsageError(f"{self.name} failed: {problem}") from None
        # What goes into a reply that nobody waits for would be lost.
        if by == "agent" and not caller_left.requested:
            self._deliver(session, reply)
        return reply

    def _check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        # Some clients send null for every parameter that they do not use.
        given = {name: value for name, value in arguments.items() if value is not None}
        for name, value in given.items():
            if isinstance(value, str) and encodable(value) != value:
                raise UsageError(f"{name} holds half of a surrogate pair, which is no character.")
        try:
            return dict(self.parameters.model_validate(given))
        except ValidationError as problem:
            faults = []
            for error in problem.errors():
                name = str(error["loc"][0])
                near = get_close_matches(name, self.parameters.model_fields.keys() - {name}, 1)
                unknown = error["type"] == "extra_forbidden" and near
                faults.append(f"{name}: {f'did you mean {near[0]}?' if unknown else error['msg']}")
            raise UsageError(f"{self.name}: {'; '.join(faults)}") from None

    def _deliver(self, session: Session, reply: Reply) -> None:
        with session.lock:
            reply.notices += session.notices
            session.notices.clear()
            if self.name != "nb_apply_suggestion":  # Its caller knows what it has just asked.
                for _ in range(min(len(session.suggestions), LISTED)):
                    cell_id, text = session.suggestions.popleft()
                    reply.suggestions.append(Suggestion(cell_id=cell_id, text=text))


OPERATIONS: dict[str, Operation] = {}
FunctionT = TypeVar("FunctionT", bound=Callable[..., Reply])


def operation(
    *, read_only: bool = False, for_agents: bool = True
) -> Callable[[FunctionT], FunctionT]:
    """An operation that is not `for_agents` is no MCP tool, and its reply may be of any size."""

    def register(function: FunctionT) -> FunctionT:
        OPERATIONS[function.__name__] = Operation(function, read_only, for_agents)
        return function

    return register
