"""The classes that a user asks for: typed as phrases, or described in a TOML scheme."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError, first_line
from ou3d.settings.traits import TRAITS, Expectations, parse_expectations

MOST_CLASSES, MOST_PROMPTS, LONGEST_PHRASE = 1000, 5000, 200
BUILT_IN = resources.files(__package__) / "schemes"
KEYS = {"name", "prompts", "synonyms", "colour", "code", "codes", "code_below", *TRAITS}

SEPARATORS = ",;，；、､،؛\n"
BRACKETED = "|".join(  # with one more pair inside, at most
    rf"\{left}(?:[^\{left}\{right}]|\{left}[^\{left}\{right}]*\{right})*\{right}"
    for left, right in ("[]", "()", "（）", "「」")
)
QUOTED = "|".join(  # before a letter, the closing mark is an apostrophe
    rf"{left}(?:[^{right}]|{right}(?=\w))*{right}" for left, right in ('""', "''", "“”", "‘’", "«»")
)
LIST_ITEM = re.compile(
    rf"\s*(?:(?P<enclosed>{BRACKETED}|{QUOTED})\s*(?=[{SEPARATORS}]|$)|(?P<bare>(?:{BRACKETED}|[^{SEPARATORS}])+))"
)


@dataclass(frozen=True)
class Class:
    name: str
    prompts: tuple[str, ...]  # the class scores as the best of these
    synonyms: tuple[str, ...] = ()  # other names that it may have in a labelled file
    colour: str | None = None  # #rrggbb
    code: int | None = None  # written by --set-classification
    codes: tuple[int, ...] = ()  # that stand for it in ground truth
    code_below: tuple[tuple[float, int], ...] = ()  # other codes for points under some heights, highest first
    expectations: Expectations = field(default_factory=dict)  # these replace the built-in ones, trait by trait

    @property
    def every_code(self) -> tuple[int, ...]:
        """Those that it is written as, its own first, and then any others that stand for it."""
        written = (self.code, *(code for _, code in self.code_below))
        return tuple(code for code in dict.fromkeys((*written, *self.codes)) if code is not None)


@dataclass(frozen=True)
class Scheme:
    classes: tuple[Class, ...]
    exhaustive: bool = True  # every point is one of the classes; otherwise most are none of them

    def __post_init__(self) -> None:
        if not self.classes or not all(isinstance(name, str) and name.strip() for name in self.names):
            raise UserError('no classes were given, or a blank one; name some, as in --classes "ground,tree"')
        prompts = [prompt for each in self.classes for prompt in each.prompts]
        if len(self.classes) > MOST_CLASSES or len(prompts) > MOST_PROMPTS:
            raise UserError(f"the limits are {MOST_CLASSES} classes and {MOST_PROMPTS} prompts; give fewer")
        if len(longest := max([*prompts, *self.names], key=len)) > LONGEST_PHRASE:
            raise UserError(f"{longest[:30]!r}... is over the limit of {LONGEST_PHRASE} characters; shorten it")
        for words in (*self.names, *prompts):
            if re.search("[\\ud800-\\udfff]", words):  # what Python makes of bytes that it cannot decode
                raise UserError(f"{words!a} is not valid text; type it again, or set the terminal to UTF-8")
        seen = set()
        for name in self.names:
            if plain_name(name) in seen:
                raise UserError(f"the class {name!r} is given twice; give it once")
            seen.add(plain_name(name))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)


def plain_name(name: str) -> str:
    """A name without the differences that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def typed_scheme(text: str, exhaustive: bool = True) -> Scheme:
    return named_scheme(split_phrases(text), exhaustive)


def named_scheme(phrases: Sequence[str], exhaustive: bool = True) -> Scheme:
    """A class for each phrase. A single one cannot be all there is, so it is looked for."""
    return Scheme(tuple(Class(phrase, (phrase,)) for phrase in phrases), exhaustive and len(phrases) > 1)


def split_phrases(text: str) -> list[str]:
    """Quotes or brackets around a whole phrase or list are dropped. Any others are part of the phrase."""
    phrases: list[str] = []
    for item in LIST_ITEM.finditer(text):
        phrases += split_phrases(item["enclosed"][1:-1]) if item["enclosed"] else [item["bare"].strip()]
    return [phrase for phrase in phrases if phrase]


def read_scheme(name: str) -> Scheme:
    built_in = {file.name.removesuffix(".toml"): file for file in BUILT_IN.iterdir()}
    file = Path(name) if Path(name).is_file() else built_in.get(name.lower())
    if file is None:
        raise UserError(f"there is no scheme {name}; give a TOML file or one of {', '.join(sorted(built_in))}")
    try:
        document = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"the scheme {name} is not UTF-8 TOML ({first_line(error)}); correct it") from error
    return parse_scheme(document, name)


def parse_scheme(document: dict[str, Any], where: str) -> Scheme:
    entries = document.get("class")
    if set(document) != {"class"} or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        raise UserError(f"the scheme {where} is not a list of classes; give each a [[class]] table with a name")
    classes = tuple(_parse_class(entry, f"{where}, class {number}") for number, entry in enumerate(entries, 1))
    return Scheme(classes, exhaustive=len(classes) > 1)


def _parse_class(entry: dict[str, Any], where: str) -> Class:
    def checked(key: str, valid: Any, wanted: str, many: bool = False) -> tuple:
        values = entry.get(key, [])
        values = values if isinstance(values, list) and (many or key not in entry) else [values]
        if not all(map(valid, values)):
            raise UserError(f"{where}: {key} is {entry[key]!r:.60}; give {wanted}")
        return tuple(values)

    def is_text(value: Any) -> bool:
        return isinstance(value, str) and bool(value.strip())

    def is_code(value: Any) -> bool:
        return type(value) is int and 0 <= value <= 65535

    def is_split(value: Any) -> bool:
        return isinstance(value, list) and len(value) == 2 and type(value[0]) in (int, float) and is_code(value[1])

    if unknown := entry.keys() - KEYS:
        raise UserError(f"{where}: unknown key {min(unknown)!r}; the keys are {', '.join(sorted(KEYS))}")
    if not (name := checked("name", is_text, "a phrase in quotes")):
        raise UserError(f'{where} has no name; add name = "..."')
    colour = checked("colour", lambda value: re.fullmatch("#[0-9a-fA-F]{6}", str(value)), 'a colour such as "#3a7d44"')
    code = checked("code", is_code, "a whole number")
    codes = checked("codes", is_code, "a list of whole numbers", many=True)
    splits = checked("code_below", is_split, "pairs of height and code, such as [[0.5, 3], [2, 4]]", many=True)
    return Class(
        name=name[0],
        prompts=checked("prompts", is_text, "a list of phrases", many=True) or name,
        synonyms=checked("synonyms", is_text, "a list of names", many=True),
        colour=colour[0] if colour else None,
        code=code[0] if code else None,
        codes=codes if "codes" in entry else (*code, *(code for _, code in splits)),
        code_below=tuple(sorted(map(tuple, splits), reverse=True)),
        expectations=parse_expectations(entry, where),
    )
