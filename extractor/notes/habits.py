"""How the user names daily notes where no setting says so."""

import re
from itertools import product

from extractor.notes.moment import shape_of
from extractor.notes.series import Series, subfolders

_FOLDERS = re.compile(r"(?i)[\d\W_]*(?:daily(?:\W?notes)?|dailies|journals?|diary|tagebuch|diario|дневник|日[记記誌])")
_FILINGS = ("", "YYYY/", "YYYY-MM/", "YYYY/MM/", "YYYY/YYYY-MM/", "YYYY/MM-MMMM/")
_DATES = (
    "YYYY-MM-DD",
    "YYYY_MM_DD",
    "YYYYMMDD",
    "YYYY.MM.DD",
    "YYYY年MM月DD日",
    "DD-MM-YYYY",
    "DD.MM.YYYY",
    "MM-DD-YYYY",
)
_WITH_WEEKDAY = ["YYYY-MM-DD" + "".join(parts) for parts in product(" -_", ("dddd", "ddd"))]
_NAMES = (*_DATES, *_WITH_WEEKDAY, "MMM Do, YYYY", "MMMM D, YYYY", "[daily.journal.]YYYY.MM.DD")
_FORMATS = (*map("".join, product(_FILINGS, _NAMES)), "YYYY/MM/DD", "YYYY/MM-DD")


def habits_in(usual: Series) -> list[Series]:
    """The other common series that have notes in or right under `usual`'s folder."""
    inner = [Series(folder) for folder in subfolders(usual.folder) if _FOLDERS.fullmatch(folder.name)]
    taken = {usual.files[name] for _, name in usual.days}
    found = []
    for place in (usual, *inner):
        others = [name for name, path in place.files.items() if path not in taken and re.search(r"\d{4}", name)]
        for name_format in _FORMATS if others else ():
            shaped = list(filter(shape_of(name_format).fullmatch, others))
            series = Series(place.folder, name_format)
            if shaped and series.explains(shaped):
                found.append(series)
    return found
