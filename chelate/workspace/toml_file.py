"""A TOML file that people edit, read into a model, with errors that name the line."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from chelate.errors import CorruptInput, UsageError
from chelate.gates.finding import Place
from chelate.readers.text import read_text
from chelate.workspace.hashes import sha256_of

ModelT = TypeVar("ModelT", bound=BaseModel)
Key = Sequence[str | int]
Fault = tuple[Key, str]
MISPLACED = "belongs at the top of the file, above the first [table]"


@dataclass(frozen=True)
class TomlFile:
    name: str
    text: str = ""
    sha256: str = ""

    @classmethod
    def read(cls, file: Path) -> "TomlFile":
        try:
            return cls(file.name, read_text(file, file.name), sha256_of(file))
        except FileNotFoundError:
            return cls(file.name)
        except (CorruptInput, OSError) as problem:
            raise UsageError(f"{file.name}: {problem}") from None

    def as_model(self, model: type[ModelT]) -> ModelT:
        try:
            return model.model_validate(tomllib.loads(self.text))
        except ValidationError as problem:
            raise self.error(*faults_of(problem, model)) from None
        except (ValueError, RecursionError) as problem:
            raise UsageError(
                f"{self.name} is not valid TOML: {problem}{self._slip(problem)}"
            ) from None

    def error(self, *faults: Fault) -> UsageError:
        lines = (f"{Place(self.name, self.line_of(key))}: {text}" for key, text in faults)
        return UsageError("\n".join(lines))

    def _slip(self, problem: Exception) -> str:
        found = re.search(r"at line (\d+)", str(problem))
        line = self.text.rstrip().split("\n")[int(found[1]) - 1 :][:1] if found else []
        if re.search("[“”‘’，＝]", "".join(line)):
            return ". Use straight quotes and ASCII punctuation."
        if re.search(r"[^\S \t\r]|\u200b", "".join(line)):
            return ". That line has a special space, as text from a web page may. Type it again."
        return ". Use / in paths." if "\\" in "".join(line) else ""

    def line_of(self, key: Key) -> int | None:
        """tomllib keeps no positions, so find the shortest start of the file that has the key."""
        lines = self.text.split("\n")
        best, depth_reached, start = None, 0, 1
        for end in range(1, len(lines) + 1):
            with suppress(tomllib.TOMLDecodeError):
                depth = _depth(tomllib.loads("\n".join(lines[:end])), key)
                if depth > depth_reached:
                    best, depth_reached = start, depth
                start = end + 1
            if depth_reached == len(key):
                break
        return best


def faults_of(
    problem: ValidationError, model: type[BaseModel], also: Iterable[str] = ()
) -> list[Fault]:
    """Each of a model's complaints, for a person. `also` are further keys of its top level."""
    faults: list[Fault] = []
    for error in problem.errors():
        key = error["loc"]
        name = ".".join(part for part in key if isinstance(part, str))
        if error["type"] == "list_type" and isinstance(error["input"], dict) and len(key) == 1:
            faults.append((key, f"write [[{name}]], with double brackets"))
        elif error["type"] == "extra_forbidden" and key[1:] and key[-1] in _keys_at(model, ()):
            faults.append((key, f"{key[-1]} {MISPLACED}"))
        elif error["type"] == "extra_forbidden":
            known = [*_keys_at(model, key[:-1]), *(also if len(key) == 1 else ())]
            near = get_close_matches(str(key[-1]), known, n=1, cutoff=0.4)
            advice = f"Did you mean {near[0]}?" if near else f"The keys are: {', '.join(known)}."
            faults.append((key, f"unknown key {key[-1]}. {advice if known else ''}".strip()))
        else:
            text = error["msg"].removeprefix("Value error, ")
            faults.append((key, f"{name}: {text}" if name else text))
    return faults


def _depth(value: Any, key: Key) -> int:
    for depth, part in enumerate(key):
        try:
            value = value[part]
        except (LookupError, TypeError):
            return depth
    return len(key)


def _keys_at(model: type[BaseModel], key: Key) -> list[str]:
    for part in key:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if part in fields:
            model = _model_in(fields[str(part)].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
