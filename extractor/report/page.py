"""Writes the report as one HTML file, which runs nothing and fetches nothing."""

import os
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from extractor.errors import UsageError
from extractor.private_files import private_opener
from extractor.report import charts, rates, wording
from extractor.report.data import Report
from extractor.report.rates import ENOUGH_EXCHANGES, ENOUGH_FOR_SHARE
from extractor.settings.times import spoken
from extractor.transcript.text import clip, counted

TEMPLATES = Path(__file__).with_name("templates")
_OUR_MARK = b'<meta name="generator" content="lesson-extractor">'


def as_html(report: Report) -> str:
    """Fill in the page. Its style is allowed by its hash, and nothing else is allowed at all."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clip=clip, counted=counted, spoken=spoken, number="{:,}".format, pc="{:.2f}%".format)
    environment.filters.update(day=rates.day, moment=rates.moment, basename=os.path.basename)
    environment.globals.update(
        charts=charts,
        wording=wording,
        ENOUGH_EXCHANGES=ENOUGH_EXCHANGES,
        ENOUGH_FOR_SHARE=ENOUGH_FOR_SHARE,
    )
    style = (TEMPLATES / "page.css").read_text(encoding="utf-8")
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    return environment.get_template("page.html").render(report=report, style=style, style_hash=style_hash)


def write_page(report: Report, path: Path) -> None:
    """Write the page for its owner's eyes only. Of files that exist, only an earlier report is replaced."""
    page = as_html(report).encode()
    if path.is_file():
        with path.open("rb") as old:
            opening = old.read(1024)
        if opening and _OUR_MARK not in opening:
            raise UsageError("usage", f"{path} exists, and is not a report.", "Give --html another name.")
        path.chmod(0o600)
    with open(path, "wb", opener=private_opener) as file:
        file.write(page)
