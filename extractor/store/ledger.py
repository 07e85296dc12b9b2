"""The model's answers and what they cost: the one part of the store that a dry run writes to."""

from msgspec import Struct

from extractor.store.database import Db


class Spend(Struct):
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


def spend(db: Db, first_day: str = "") -> Spend:
    query = "SELECT count(*), total(input_tokens), total(output_tokens), total(usd) FROM spend WHERE day >= ?"
    calls, input_tokens, output_tokens, usd = db.execute(query, (first_day,)).fetchone()
    return Spend(calls, int(input_tokens), int(output_tokens), round(usd, 6))


class StoredLedger:
    """Every change is committed at once, since money that was spent stays spent whatever becomes of the run."""

    def __init__(self, db: Db, day: str) -> None:
        self._db = db
        self._day = day

    def recall(self, key: str) -> str | None:
        row = self._db.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def remember(self, answers: dict[str, str]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO answers VALUES (?, ?)", answers.items())

    def is_unused(self) -> bool:
        return not self._db.execute("SELECT 1 FROM spend LIMIT 1").fetchone()

    def spent_today(self) -> float:
        return spend(self._db, self._day).usd

    def reserve(self, model: str, usd: float, cap: float) -> int | None:
        with self._db:
            # One statement, so that two processes cannot both take the last of the day's money.
            cursor = self._db.execute(
                "INSERT INTO spend (day, model, input_tokens, output_tokens, usd) SELECT ?1, ?2, 0, 0, ?3"
                " WHERE (SELECT total(usd) FROM spend WHERE day >= ?1) + ?3 <= ?4",
                (self._day, model, usd, cap),
            )
        return cursor.lastrowid if cursor.rowcount else None

    def settle(self, reservation: int, input_tokens: int, output_tokens: int, usd: float) -> None:
        with self._db:
            query = "UPDATE spend SET input_tokens = ?, output_tokens = ?, usd = ? WHERE id = ?"
            self._db.execute(query, (input_tokens, output_tokens, usd, reservation))
