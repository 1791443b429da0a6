"""What a survey has yet to tell a broker. The survey is the queue, so an outage or a power cut loses nothing."""

import contextlib
from pathlib import Path
from typing import Iterator, List, Optional, Tuple

from edge.survey import schema
from edge.survey.mark import GAP, UNCERTAIN
from edge.survey.rows import Row, Rows

_BATCH = 100
Message = Tuple[str, Row]  # the end of its topic, and its content


class Outbox:
    def __init__(self, folder: Path, broker: str) -> None:
        self.folder, self._broker = folder, broker
        self._delivered = 0  # stands in for the survey's own record, should that be read-only

    def next_batch(self) -> Optional[Tuple[int, List[Message]]]:
        """The number of its last change, and its messages. None if all are delivered."""
        with contextlib.closing(schema.connect(self.folder)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] < schema.FORMAT:
                schema.upgrade(database)
            database.execute("BEGIN")
            stored = database.execute("SELECT number FROM deliveries WHERE broker = ?", [self._broker]).fetchone()
            after = max(self._delivered, stored[0] if stored else 0)
            query = "SELECT max(number) FROM (SELECT number FROM changes WHERE number > ? ORDER BY number LIMIT ?)"
            (last,) = database.execute(query, [after, _BATCH]).fetchone()
            return last and (last, list(_messages(Rows(database, self.folder), after + 1, last)))

    def forget_deliveries(self) -> None:
        with contextlib.closing(schema.connect(self.folder)) as database, database:
            database.execute("DELETE FROM deliveries WHERE broker = ?", [self._broker])

    def delivered(self, number: int) -> None:
        self._delivered = number
        with contextlib.closing(schema.connect(self.folder)) as database, database:
            database.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", [self._broker, number])


def _messages(rows: Rows, first: int, last: int) -> Iterator[Message]:
    for row, mark in rows.marks((first, last)):
        merged = {"merged_into": row["merged_into"]}
        if rows.is_finding(row):
            finding = rows.finding(row, mark, [])
            del finding["merged_ids"]  # each of those says `merged_into` itself
            yield f"findings/{finding['uid']}", {**finding, **merged}
        elif mark.kind != GAP and row["picture"] and (mark.kind, row["id"]) in rows.ever_reviewed:
            # A reviewer may have taken back a finding that was added here. An empty message withdraws it.
            yield f"findings/{rows.identity}-{mark.kind}-{row['id']}", {}
        if mark.kind in (GAP, UNCERTAIN):
            stretch = rows.stretch(f"{mark.kind}-{row['id']}", mark, row["picture"])
            uid = f"{rows.identity}-{stretch['id']}"
            yield f"stretches/{uid}", {**stretch, **merged, "uid": uid, "survey": rows.name}
