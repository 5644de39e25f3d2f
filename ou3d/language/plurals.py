"""English plurals, by rule."""

import re

RULES = (
    (r"(\w\w)ies$", r"\1y"),
    (r"([eao]l|[eo]a)ves$", r"\1f"),
    (r"(ch|sh|ss|x|\bbus)es$", r"\1"),
    (r"(\w\w[^sui\W])s$", r"\1"),
)


def singular(phrase: str) -> str:
    """With its last word in the singular."""
    for plural, ending in RULES:
        if re.search(plural, phrase):
            return re.sub(plural, ending, phrase)
    return phrase
