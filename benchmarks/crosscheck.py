"""Measures how often `extractor run-once --judge offline` knows whether a note already records a mistake.

    python benchmarks/crosscheck.py [--pairs FILE] [--cases FOLDER] [--errors]

With no option it scores the pairs in `crosscheck.txt`. Each line of a `--pairs` file is a JSON object with `request`,
`done`, `correction`, `reply`, `entry`, and a `kind` of "same" or "other". A `--cases` folder holds `crosscheck.jsonl`,
and the folders `notes/documented` and `notes/missing`, which are all about one migration run on the wrong database.

Each case becomes a session and a note on a day of its own. The complaint is configured as a trigger phrase, so that
every case reaches the cross-check whatever the judge makes of it.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

OWN_PAIRS = Path(__file__).with_name("crosscheck.txt")
MIGRATIONS = [
    (
        "Run the new migration on the local database.",
        "Done, the migration is applied.",
        "That's wrong, you ran it against staging.",
        "You're right, I ran the migration against staging instead of the local database. Rolling it back.",
    ),
    (
        "Add an archived_at column to orders and migrate my local db.",
        "I added the column and ran the migration.",
        "Why did you migrate staging? I said local.",
        "My mistake, DATABASE_URL pointed at staging. I should have checked the host first.",
    ),
    (
        "Carry on with the order archive.",
        "The schema is ready.",
        "You ran the migration against staging instead of the local database!",
        "Sorry, my bad.",
    ),
]


@dataclass
class Case:
    request: str
    done: str
    correction: str
    reply: str
    note: bytes
    is_documented: bool

    @property
    def phrase(self) -> str:
        """The complaint's first sentence, up to any quotation, since the judge does not look for phrases in those."""
        return re.split(r'[.?] | ["`“]', self.correction or self.reply)[0]

    def log(self, day: str) -> str:
        said = [("user", self.request), ("assistant", self.done), ("user", self.correction), ("assistant", self.reply)]
        turns = [{"time": f"{day}T12:0{n}:00Z", "role": role, "text": text} for n, (role, text) in enumerate(said)]
        return "".join(json.dumps(turn) + "\n" for turn in turns if turn["text"])


def note_with(*entries: str) -> bytes:
    return ("## Mistakes\n" + "".join(f"- {entry}\n" for entry in entries)).encode()


def own_pairs() -> list[Case]:
    cases = []
    for line in OWN_PAIRS.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            request, complaint, other, same = line.split(" | ")
            talk = (request, "Done.", f"That's wrong, {complaint}.", "You're right, my mistake.")
            cases += [Case(*talk, note_with(other), False), Case(*talk, note_with(same), True)]
    return cases


def pairs_in(path: Path) -> list[Case]:
    cases = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        talk = (row["request"], row["done"], row["correction"], row["reply"])
        cases.append(Case(*talk, note_with(row["entry"]), row["kind"] == "same"))
    return cases


def reworded_in(folder: Path) -> list[Case]:
    cases = []
    for row in map(json.loads, (folder / "crosscheck.jsonl").read_bytes().splitlines()):
        talk = (row["request"], row["action"], row["user"], row["assistant"])
        cases.append(Case(*talk, note_with(*row["entries"]), row["documented"]))
    return cases


def layouts_in(folder: Path, talk: tuple[str, str, str, str]) -> list[Case]:
    paths = sorted(folder.glob("notes/*/*.md"))
    return [Case(*talk, path.read_bytes(), path.parent.name == "documented") for path in paths]


def statuses(cases: list[Case]) -> list[str]:
    """Run the command, and return what it made of each conversation."""
    days = [str(date(2024, 1, 1) + timedelta(number)) for number in range(len(cases))]
    with tempfile.TemporaryDirectory() as home:
        logs, notes, config = Path(home, "logs"), Path(home, "notes"), Path(home, "config.toml")
        logs.mkdir()
        notes.mkdir()
        for day, case in zip(days, cases, strict=True):
            (logs / f"{day}.jsonl").write_text(case.log(day))
            (notes / f"{day}.md").write_bytes(case.note)
        phrases = json.dumps([case.phrase for case in cases], ensure_ascii=False)
        config.write_text(f"[offline]\nphrases = {phrases}\n", encoding="utf-8")
        flags = ["--config", config, "--logs", logs, "--notes", notes, "--since", "all", "--timezone", "UTC"]
        command = [sys.executable, "-m", "extractor", "run-once", "--judge", "offline", "--json", *map(str, flags)]
        output = subprocess.run(command, env={"HOME": home}, stdout=subprocess.PIPE, check=True).stdout
    # A short phrase may occur in a request too. The finding for the complaint is the day's last.
    findings = sorted(json.loads(output)["result"]["findings"], key=lambda finding: finding["evidence"][0]["line"])
    found = {finding["day"]: finding["status"] for finding in findings}
    return [found.get(day, "undetected") for day in days]


def report(title: str, cases: list[Case], show_errors: bool) -> None:
    results = list(zip(cases, statuses(cases), strict=True))
    recorded = [status for case, status in results if case.is_documented]
    missing = [status for case, status in results if not case.is_documented]
    print(
        f"{title}: {missing.count('documented')} of {len(missing)} unrecorded mistakes lost;",
        f"{recorded.count('documented')} of {len(recorded)} recorded ones left alone;",
        f"{(recorded + missing).count('undetected')} undetected",
    )
    for case, status in results:
        if show_errors and case.is_documented != (status == "documented"):
            print(f"  {status}: {case.correction or case.reply}\n    {case.note[-160:]!r}")


def report_pairs(cases: list[Case], show_errors: bool) -> None:
    report("After the request", cases, show_errors)
    report('After "Yes, go ahead."', [replace(case, request="Yes, go ahead.") for case in cases], show_errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=Path)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--errors", action="store_true", help="show the cases that came out wrong")
    arguments = parser.parse_args()
    if arguments.pairs:
        report_pairs(pairs_in(arguments.pairs), arguments.errors)
    elif arguments.cases:
        report("Reworded", reworded_in(arguments.cases), arguments.errors)
        for number, talk in enumerate(MIGRATIONS, 1):
            report(f"Layouts, wording {number}", layouts_in(arguments.cases, talk), arguments.errors)
    else:
        report_pairs(own_pairs(), arguments.errors)


if __name__ == "__main__":
    main()
