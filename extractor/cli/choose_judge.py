"""The question of `init` that decides whether anything goes to a model."""

from typing import Any

import click

from extractor.cli.replies import say
from extractor.errors import ExtractorError
from extractor.settings import Settings
from extractor.setup.judges import Offer, try_model, with_values
from extractor.transcript.text import one_line


def ask_for_judge(settings: Settings, offers: list[Offer]) -> dict[str, Any]:
    """The config values of the judge that the user picks. The default sends nothing new anywhere."""
    say("\nA model finds about twice as many mistakes as the offline judge, and writes them as plain sentences.")
    say("Redacted excerpts of your sessions, notes and agent instructions would go to:")
    for number, offer in enumerate(offers, 1):
        say(one_line(f"{number}. {offer.judge}{' (recommended)' * (number == 1)}: {offer.words}."))
    say(
        f"{len(offers) + 1}. offline: nowhere.\nYour vendor's terms apply to its program; docs/models.md has the links."
    )
    chosen = {offer.judge: offer for offer in reversed(offers)}
    choices: dict[str, Offer | None] = {str(number): offer for number, offer in enumerate([*offers, None], 1)}
    default = settings.config.judge if settings.config.judge in chosen else "offline"
    choices |= chosen | {"y": offers[0], "yes": offers[0], "n": None, "no": None, "offline": None}
    while True:
        if (answer := click.prompt("Which judge?", default=default).strip().lower()) not in choices:
            say("That is not on the list.")
        elif not (choice := choices[answer]):
            return {"judge": "offline"}
        else:
            values = choice.config | ({"model": click.prompt("The model's name").strip()} if choice.needs_model else {})
            say("Trying it on an invented conversation…")
            try:
                say(try_model(with_values(settings, **values)))
            except ExtractorError as error:
                say(str(error))
                if not click.confirm("Use it all the same?", default=False):
                    default = "offline"
                    continue
            return values
