"""The votes of people and of judges, in a database of their own beside the store's."""

import json
import sqlite3
import time
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, NamedTuple

from hemm_core import InputError, Store, named_apart
from hemm_plugin_arena.naming import renamed

Winner = Literal["left", "right", "tie"]

_FORMAT = 1
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS votes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        labelled_by TEXT NOT NULL CHECK (labelled_by IN ('person', 'model')),
        rater TEXT NOT NULL,  -- a browser's random id, or a judge's name
        task TEXT NOT NULL, sample TEXT NOT NULL,
        question TEXT NOT NULL,  -- a digest of the sample's id, prompt and media
        left_model TEXT NOT NULL, right_model TEXT NOT NULL,  -- a model's key, and after a space its name at the time
        winner TEXT NOT NULL CHECK (winner IN ('left', 'right', 'tie')),
        shown TEXT NOT NULL,  -- JSON: the prompt, the media's digests, and each side's name, run, reply and scores
        created REAL NOT NULL
    );
    CREATE UNIQUE INDEX IF NOT EXISTS one_vote_each
        ON votes (labelled_by, rater, task, question, min(left_model, right_model), max(left_model, right_model));
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_OPEN_PAIRS = "CREATE TABLE IF NOT EXISTS open_pairs (rater TEXT PRIMARY KEY, pair TEXT NOT NULL)"
_COLUMNS = "labelled_by, rater, task, sample, question, left_model, right_model, winner, shown"
_TICKET = "coalesce(json_extract(shown, '$.ticket'), CAST(id AS TEXT))"


class Match(NamedTuple):
    """Two models' replies to one question. The models' names are in sorted order."""

    task: str
    question: str
    first: str
    second: str


class Vote(NamedTuple):
    """A vote with all that gives it meaning, so that it outlives its runs."""

    labelled_by: Literal["person", "model"]
    rater: str
    task: str
    sample: str
    question: str
    left: str
    right: str
    """The models' names."""
    winner: Winner
    shown: dict[str, Any]

    @property
    def match(self) -> Match:
        return Match(self.task, self.question, *sorted((self.left, self.right)))

    @property
    def subject(self) -> Hashable:
        """Equal for votes on the very same two replies, which a match's are not if a model was asked afresh."""
        sides = ("left", "right") if self.left < self.right else ("right", "left")
        return self.match, *((self.shown[side]["reply"], self.shown[side]["drawing"]) for side in sides)

    @property
    def points(self) -> int:
        """For the match's first model: 2 for a win, 1 for a tie, 0 for a loss."""
        return 1 if self.winner == "tie" else 2 * ((self.winner == "left") == (self.left < self.right))


class Votes:
    """Each change is on the disk when its method returns. Use it from one thread at a time."""

    def __init__(self, store: Store, *, patience: float = 60) -> None:
        """Open a store's votes, and wait up to `patience` seconds whenever another process has them locked."""
        self._store, self._place = store, store.folder / "plugins" / "arena"
        with self._errors():
            path = store.plugin_folder("arena") / "votes.sqlite"
            absent = store.read_only and not path.exists()
            self._db = sqlite3.connect(":memory:" if absent else path, timeout=patience, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT:
                raise InputError(f"{path} was written by a newer arena (format {version}). Upgrade hemm-plugin-arena.")
            if version < _FORMAT:
                self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, votes: Iterable[Vote]) -> None:
        """Keep the votes. Each takes the place of its rater's earlier vote on the same match."""
        keyed = (vote._replace(left=_stored(vote.shown["left"]), right=_stored(vote.shown["right"])) for vote in votes)
        rows = ((*vote[:-1], json.dumps(vote.shown), time.time()) for vote in keyed)
        with self._errors(), self._db:
            self._db.executemany(f"INSERT OR REPLACE INTO votes ({_COLUMNS}, created) VALUES ({'?,' * 9}?)", rows)

    def add_from(self, other: "Votes") -> None:
        """Copy another store's votes. Of a rater's two votes on one match, the later stays."""
        with self._errors(), self._db:
            theirs = ", ".join(f"excluded.{name}" for name in _COLUMNS.split(", "))
            rows = other._db.execute(f"SELECT {_COLUMNS}, created FROM votes ORDER BY id")
            self._db.executemany(
                f"""INSERT INTO votes ({_COLUMNS}, created) VALUES ({"?," * 9}?) ON CONFLICT DO UPDATE SET
                ({_COLUMNS}, created) = ({theirs}, excluded.created)
                WHERE excluded.created > created""",
                rows,
            )

    def version(self) -> int:
        """Return a number that changes when another process writes to the votes."""
        with self._errors():
            return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def prepare_for_voting(self) -> None:
        """Raise `InputError` unless votes can be kept."""
        if self._store.read_only:
            raise InputError(f"The store in {self._store.folder} cannot be written, so no vote could be kept.")
        with self._errors():
            self._db.execute(_OPEN_PAIRS)

    def note_open_pair(self, shown: Vote) -> None:
        """Note what a rater has in front of them. It is no vote, and the voting goes on if it cannot be written."""
        with suppress(sqlite3.OperationalError), self._db:
            self._db.execute("INSERT OR REPLACE INTO open_pairs VALUES (?, ?)", (shown.rater, json.dumps(shown)))

    def open_pair(self, rater: str) -> Vote | None:
        with self._errors():
            row = self._db.execute("SELECT pair FROM open_pairs WHERE rater = ?", (rater,)).fetchone()
        return Vote._make(json.loads(row[0])) if row else None

    def take_back(self, rater: str, ticket: str) -> None:
        """Remove the vote that a person cast with this ticket."""
        with self._errors(), self._db:
            query = f"DELETE FROM votes WHERE labelled_by = 'person' AND rater = ? AND {_TICKET} = ?"
            self._db.execute(query, (rater, ticket))

    def of_people(self) -> list[Vote]:
        return self._select("labelled_by = 'person'")

    def of_judge(self, name: str) -> list[Vote]:
        """Return a judge's latest vote on each match."""
        return list({vote.match: vote for vote in self._select("labelled_by = 'model' AND rater = ?", name)}.values())

    def judges(self) -> list[str]:
        with self._errors():
            return [
                rater for (rater,) in self._db.execute("SELECT DISTINCT rater FROM votes WHERE labelled_by = 'model'")
            ]

    def _select(self, condition: str, *values: str) -> list[Vote]:
        with self._errors():
            query = f"SELECT {_COLUMNS}, {_TICKET} FROM votes WHERE {condition} ORDER BY id"
            rows = self._db.execute(query, values).fetchall()
        votes = [Vote._make((*row, json.loads(shown) | {"ticket": ticket})) for *row, shown, ticket in rows]
        return list(renamed(votes, named_apart(self._store.runs())))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise InputError(
                f"Cannot use the votes in {self._place}: {error}. Check the file, its permissions and the free space."
            ) from error


def merge(source: Store, target: Store) -> None:
    with closing(Votes(source)) as theirs, closing(Votes(target)) as ours:
        ours.add_from(theirs)


def _stored(side: dict[str, Any]) -> str:
    return f"{side['key']} {side['name']}"
