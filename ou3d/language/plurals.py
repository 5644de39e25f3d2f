"""English plurals."""


def singular(phrase: str) -> str:
    """With its last word in the singular."""
    import inflect  # which takes a second

    english, (start, space, word) = inflect.engine(), phrase.rpartition(" ")
    # inflect would take the s off any word, but it knows "lens" and "bus" for singulars: they have plurals.
    if word.endswith("s") and not word.endswith("is") and english.plural_noun(word) == f"{word}s":
        word = english.singular_noun(word) or word
    return start + space + word
