"""Answers that the services gave, kept until they expire."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from chelate.skill.lookup.work import Absent, Elsewhere, Work

Stored = Work | Absent | Elsewhere | list[Work]
_STORED: TypeAdapter[Stored] = TypeAdapter(Stored)

DAY = 86_400
# A record may gain a retraction, and a DOI that is absent today may be registered tomorrow.
RECORD_LIFE = 7 * DAY
OTHER_LIFE = DAY


class Cache:
    def __init__(self, store: Path) -> None:
        self._db = sqlite3.connect(store / "answers.sqlite", timeout=60)
        self._db.execute("PRAGMA synchronous = NORMAL")
        with self._db:
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS answers"
                " (topic TEXT, question TEXT, answer BLOB, expires REAL,"
                " PRIMARY KEY (topic, question))"
            )
            self._db.execute("CREATE INDEX IF NOT EXISTS by_expiry ON answers (expires)")
            self._db.execute("DELETE FROM answers WHERE expires < ?", [time.time()])

    def close(self) -> None:
        self._db.close()

    def get(self, topic: str, questions: Iterable[str]) -> dict[str, Stored]:
        select = "SELECT answer FROM answers WHERE topic = ? AND question = ?"
        answers = {}
        with self._db:
            self._db.execute("BEGIN")  # One lock for all the rows.
            for question in questions:
                if row := self._db.execute(select, [topic, question]).fetchone():
                    with suppress(ValidationError):  # Another release wrote it: ask again.
                        answers[question] = _STORED.validate_json(row[0])
        return answers

    def put(self, topic: str, answers: Mapping[str, Stored]) -> None:
        now = time.time()
        rows = [
            (topic, question, _STORED.dump_json(answer), now + _life(answer))
            for question, answer in answers.items()
        ]
        with self._db:
            self._db.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)


def _life(answer: Stored) -> int:
    return OTHER_LIFE if isinstance(answer, Absent) or not answer else RECORD_LIFE
