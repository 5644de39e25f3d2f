"""Units of length, as people spell them."""

import re

from ou3d.core.errors import UserError

SPELLINGS = {
    "metre": r"m|met(re|er)s?",
    "foot": r"(international|intl)?(ft|foot|feet)",
    "US survey foot": r"(us|survey|ussurvey)(ft|foot|feet)|(ft|foot|feet)us",
    "centimetre": r"cm|centimet(re|er)s?",
    "millimetre": r"mm|millimet(re|er)s?",
}


def find_unit(spelling: str) -> str | None:
    letters = re.sub("[^a-z]", "", spelling.lower())
    return next((name for name, pattern in SPELLINGS.items() if re.fullmatch(pattern, letters)), None)


def unit_name(spelling: str) -> str:
    if name := find_unit(spelling):
        return name
    raise UserError(f"unknown unit {spelling!r}; give --unit metre, foot, us-foot, centimetre or millimetre")
