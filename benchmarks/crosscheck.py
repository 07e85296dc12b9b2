"""How often `extractor run-once --judge offline` knows whether a note already records a mistake.

    python benchmarks/crosscheck.py CASES [--errors]

CASES holds `crosscheck.jsonl`, and `notes/documented` and `notes/missing`, which are all about one migration run on
the wrong database. Each case becomes a session and a note on a day of its own. The complaint is configured as a
phrase, so that every case reaches the cross-check whatever the judge makes of it. Odd lines are for tuning and even
lines are held out: `--errors` lists only the former.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

TURNS = {"request": "user", "action": "assistant", "user": "user", "assistant": "assistant"}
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


def phrase(complaint: str) -> str:
    """Its first sentence, up to any quotation, since the judge does not look for phrases in those."""
    return re.split(r'[.?] | ["`“]', complaint)[0]


def statuses(cases: list[tuple[dict[str, str], bytes]]) -> list[str]:
    """What the command made of each conversation, given that note."""
    days = [str(date(2024, 1, 1) + timedelta(number)) for number in range(len(cases))]
    with tempfile.TemporaryDirectory() as home:
        logs, notes, config = Path(home, "logs"), Path(home, "notes"), Path(home, "config.toml")
        logs.mkdir()
        notes.mkdir()
        for day, (talk, note) in zip(days, cases, strict=True):
            said = [(role, talk[name]) for name, role in TURNS.items() if talk[name]]
            turns = [{"time": f"{day}T12:0{n}:00Z", "role": role, "text": text} for n, (role, text) in enumerate(said)]
            (logs / f"{day}.jsonl").write_text("".join(json.dumps(turn) + "\n" for turn in turns))
            (notes / f"{day}.md").write_bytes(note)
        complaints = [phrase(talk["user"] or talk["assistant"]) for talk, _ in cases]
        config.write_text(f"[offline]\nphrases = {json.dumps(complaints, ensure_ascii=False)}\n", encoding="utf-8")
        flags = ["--config", config, "--logs", logs, "--notes", notes, "--since", "all", "--timezone", "UTC"]
        command = [sys.executable, "-m", "extractor", "run-once", "--judge", "offline", "--json", *map(str, flags)]
        output = subprocess.run(command, env={"HOME": home}, stdout=subprocess.PIPE, check=True).stdout
    # A short phrase may occur in a request too. The finding for the complaint is the day's last.
    findings = sorted(json.loads(output)["result"]["findings"], key=lambda finding: finding["evidence"][0]["line"])
    found = {finding["day"]: finding["status"] for finding in findings}
    return [found.get(day, "undetected") for day in days]


def report_pairs(path: Path, errors: bool) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    notes = ["".join(["## Mistakes\n", *(f"- {entry}\n" for entry in row["entries"])]).encode() for row in rows]
    results = list(zip(rows, statuses(list(zip(rows, notes, strict=True))), strict=True))
    for name, part in (("tuning", results[::2]), ("held out", results[1::2]), ("all", results)):
        documented = [status for row, status in part if row["documented"]]
        others = [status for row, status in part if not row["documented"]]
        print(
            f"{name}: {documented.count('documented') + others.count('added')} of {len(part)} right;",
            f"{documented.count('documented')} of {len(documented)} documented left alone;",
            f"{others.count('documented')} of {len(others)} undocumented called documented;",
            f"{(documented + others).count('undetected')} undetected",
        )
    for row, status in results[::2] if errors else ():
        if status != ("documented" if row["documented"] else "added"):
            print(f"  {row['id']}: {status}")


def report_notes(folder: Path, errors: bool) -> None:
    for kind, wanted in (("documented", "documented"), ("missing", "added")):
        paths = sorted((folder / kind).glob("*.md"))
        for number, talk in enumerate(MIGRATIONS, 1):
            found = statuses([(dict(zip(TURNS, talk, strict=True)), path.read_bytes()) for path in paths])
            wrong = [path.name for path, status in zip(paths, found, strict=True) if status != wanted]
            print(f"notes/{kind}, wording {number}: {found.count(wanted)} of {len(paths)} right", *wrong * errors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--errors", action="store_true", help="name the tuning cases that came out wrong")
    arguments = parser.parse_args()
    report_pairs(arguments.cases / "crosscheck.jsonl", arguments.errors)
    report_notes(arguments.cases / "notes", arguments.errors)
