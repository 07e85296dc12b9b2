"""The model's answers and what they cost: the one part of the store that a dry run writes to."""

from msgspec import Struct

from extractor.store.database import Db

# By whether the calls have a price. Only the day itself counts: a later one was booked by a clock that was ahead.
_USED = {
    True: "SELECT total(usd) FROM spend WHERE day = ?1",
    False: "SELECT total(input_tokens + output_tokens) FROM spend WHERE day = ?1 AND usd = 0",
}


class Spend(Struct):
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


def spend(db: Db, day: str = "") -> Spend:
    """Add up the calls of one day, or of all."""
    query = "SELECT count(*), total(input_tokens), total(output_tokens), total(usd) FROM spend WHERE ? IN (day, '')"
    calls, input_tokens, output_tokens, usd = db.execute(query, (day,)).fetchone()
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

    def has_used(self, model: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM spend WHERE model = ? LIMIT 1", (model,)).fetchone())

    def used_today(self, priced: bool) -> float:
        return float(self._db.execute(_USED[priced], (self._day,)).fetchone()[0])

    def book(self, model: str, input_tokens: int, output_tokens: int, usd: float, cap: float) -> int | None:
        """Book the most that a call may cost, unless that passes `cap`: in dollars, or in tokens if `usd` is 0."""
        with self._db:
            # One statement, so that two processes cannot both take the last of the day's money.
            cursor = self._db.execute(
                "INSERT INTO spend (day, model, input_tokens, output_tokens, usd) SELECT ?1, ?2, ?3, ?4, ?5"
                f" WHERE ({_USED[usd > 0]}) + ?6 <= ?7",
                (self._day, model, input_tokens, output_tokens, usd, usd or input_tokens + output_tokens, cap),
            )
        return cursor.lastrowid if cursor.rowcount else None

    def correct(self, reservation: int, input_tokens: int, output_tokens: int, usd: float) -> None:
        """Replace what was booked for a call with what it really cost."""
        with self._db:
            query = "UPDATE spend SET input_tokens = ?, output_tokens = ?, usd = ? WHERE id = ?"
            self._db.execute(query, (input_tokens, output_tokens, usd, reservation))
