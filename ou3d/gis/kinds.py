"""What a class is in ASPRS's terms, from its name alone."""

from functools import cache

from ou3d.language.knowledge import read_concepts
from ou3d.language.scheme import Class, plain_name, read_scheme


def asprs_class(name: str) -> Class | None:
    """Failing the whole name, its last word tells: an "oak tree" is a tree."""
    whole = plain_name(name)
    words = (word.removesuffix(plural) for word in (whole, whole.split(" ")[-1]) for plural in ("", "s", "es"))
    return next(filter(None, map(_by_word().get, words)), None)


@cache
def _by_word() -> dict[str, Class]:
    known = {word: each for each in read_scheme("asprs").classes for word in (each.name, *each.synonyms)}
    for concept in read_concepts("aerial"):
        classes = [known.get(shape) for shape in concept.shapes]
        if classes and classes[0] and all(each is classes[0] for each in classes):
            known = dict.fromkeys((*concept.words, *concept.kinds), classes[0]) | known
    return known | {"floor": known["ground"]}
