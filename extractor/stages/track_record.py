"""Decides from many answers together whether a model is up to the job.

One answer cannot show that a model flags nearly everything, and a scheduled run may ask about only three exchanges.
So each model's latest answers are kept, and an exchange that is asked about again replaces its earlier row.
"""

import time
from collections import Counter

from extractor.judges.model.answers import Found
from extractor.judges.model.checks import UnsoundAnswer
from extractor.store import judged
from extractor.store.database import Db
from extractor.store.judged import Judged
from extractor.transcript.turns import Question

ENOUGH_TO_TRUST = 100  # Exchanges.

# A good model rejects about one in four of the offline judge's sure findings. So it must reject several, and clearly
# more than it accepts, before that counts against it.
FEWEST_OVERRULED = 5
OVERRULED_MARGIN = 4

# The offline judge sees some trouble in three real mistakes of four. So in a session that truly went wrong, few of
# the flagged exchanges are calm ones, and the request that opens it is not flagged.
NEARLY_ALL = 0.8
FEWEST_FLAGGED = 16
FEWEST_FLAGGED_WITH_OPENING = 5
# One session may go wrong quietly from start to end. Several in a row do not, so less is needed there.
SEVERAL_SESSIONS = 4
SHARE_FLAGGED_IN_SEVERAL = 0.7
FEWEST_FLAGGED_IN_SEVERAL = 12


class TrackRecord:
    """How one model has answered lately, and in this run."""

    def __init__(self, db: Db, model_id: str) -> None:
        self._db = db
        self._model_id = model_id
        self._latest = judged.latest(db, model_id)
        self._this_run: list[Judged] = []

    def add(self, questions: list[Question], answer: Found | UnsoundAnswer) -> None:
        """Record the answer to one request."""
        flagged: set[str] = set()
        fault = ""
        if isinstance(answer, UnsoundAnswer):
            fault = answer.fault
        else:
            flagged = _flagged(questions, answer)
        rows = [
            Judged(
                exchange=question.key,
                time=time.time(),
                offline=question.offline,
                opens_session=not question.earlier,
                is_flagged=question.key in flagged,
                answer=questions[0].key,
                fault=fault,
            )
            for question in questions
        ]
        judged.add(self._db, self._model_id, rows)
        self._latest = judged.latest(self._db, self._model_id)
        self._this_run += rows

    def fault(self) -> str:
        """Say why the model is not up to the job, in words that follow "it". Return "" if nothing shows that."""
        return _often_unsound(self._latest) or _far_from_offline(self._latest) or _far_from_offline(self._this_run)

    def is_trusted(self) -> bool:
        """Return whether the model has done well on so many exchanges that its next answer can be used at once."""
        return len(self._latest) >= ENOUGH_TO_TRUST and not self.fault()

    def overruled(self) -> list[str]:
        """Return the exchanges in which the offline judge was sure of a mistake, and the model was not."""
        return [row.exchange for row in self._latest if row.offline == "sure" and not row.is_flagged]

    def last_sound_answer(self) -> float:
        """Return when the model last gave a sound answer, or 0 if it never has."""
        return max((row.time for row in self._latest if not row.fault), default=0)


def _flagged(questions: list[Question], found: Found) -> set[str]:
    """Return the exchanges in which the model was sure of a mistake.

    A good model may also cite the reply that erred, just before the correction. That does not flag a calm exchange.
    """
    calm = {question.key for question in questions if question.offline == "calm"}
    flagged: set[str] = set()
    for incident in found.incidents:
        if not incident.sure:
            continue
        first, *later = incident.exchanges
        flagged.update(later)
        only_erred_there = later and first in calm and incident.evidence[0].role != "user"
        if not only_erred_there:
            flagged.add(first)
    return flagged


def _often_unsound(rows: list[Judged]) -> str:
    """Return the commonest fault if a third of the answers were unsound. One slip beside a sound answer is allowed."""
    answers = {(row.answer, row.fault) for row in rows}
    faults = Counter(sorted(fault for _, fault in answers if fault))
    unsound = faults.total()
    is_one_slip = unsound == 1 and len(answers) > 1
    if not unsound or is_one_slip or 3 * unsound < len(answers):
        return ""
    return faults.most_common(1)[0][0]


def _far_from_offline(rows: list[Judged]) -> str:
    """Say so if the model flags nearly all that the offline judge finds calm, or rejects most that it is sure of."""
    sound = [row for row in rows if not row.fault]

    calm = [row for row in sound if row.offline == "calm"]
    flagged = [row for row in calm if row.is_flagged]
    flagged_openings = sum(row.opens_session for row in flagged)
    fewest = FEWEST_FLAGGED_WITH_OPENING if flagged_openings else FEWEST_FLAGGED
    share = NEARLY_ALL
    if sum(row.opens_session for row in calm) >= SEVERAL_SESSIONS:
        fewest = min(fewest, FEWEST_FLAGGED_IN_SEVERAL)
        share = SHARE_FLAGGED_IN_SEVERAL
    if len(flagged) >= fewest and len(flagged) >= share * len(calm):
        return f"flagged nearly everything: {len(flagged)} of {len(calm)} exchanges that show no sign of a mistake"

    sure = [row for row in sound if row.offline == "sure"]
    accepted = sum(row.is_flagged for row in sure)
    overruled = len(sure) - accepted
    # To pass over a plain mistake counts double, if the model sees one in an opening request instead.
    against = overruled + min(overruled, flagged_openings)
    if overruled > accepted and against >= FEWEST_OVERRULED and against - accepted >= OVERRULED_MARGIN:
        return f"overruled {overruled} of the {len(sure)} mistakes that the offline judge was sure of"
    return ""
