"""The finished lines of a job, stored beside its output so that a stopped job can resume."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from wordctc.errors import InputError
from wordctc.recognition.lines import Outcome

VERSION = 1


class ProgressFile:
    """An SQLite database of outcomes, each keyed by a fingerprint of its input and settings."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @staticmethod
    @contextmanager
    def opened(path: Path) -> Iterator["ProgressFile"]:
        """Open the file at `path`, or make it."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(path)) as database:
                if database.execute("PRAGMA user_version").fetchone()[0] not in (0, VERSION):
                    raise InputError(f"{path}: from another version; remove it to start afresh")
                database.execute(f"PRAGMA user_version = {VERSION}")
                database.execute("CREATE TABLE IF NOT EXISTS done (key PRIMARY KEY, content, said)")
                yield ProgressFile(database)
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot keep the job's progress here: {error}") from error

    def get(self, key: str) -> Outcome | None:
        """The outcome that was stored under `key`, if there is one."""
        row = self._database.execute("SELECT * FROM done WHERE key = ?", [key]).fetchone()
        return Outcome(row[1], json.loads(row[2])) if row else None

    def add(self, outcomes: dict[str, Outcome]) -> None:
        """Store all of the `outcomes` or none, even if the process is killed."""
        rows = [(key, each.content, json.dumps(each.notices)) for key, each in outcomes.items()]
        with self._database:
            self._database.executemany("REPLACE INTO done VALUES (?, ?, ?)", rows)
