"""From a request in plain words to the classes that it is about (III-G).

A small model left to write goes astray, so it only chooses: among the built-in concepts and the request's own phrases.
"""

import logging
import re
from collections.abc import Callable

import numpy as np

from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError
from ou3d.language.knowledge import Concept, read_concepts
from ou3d.language.plurals import singular
from ou3d.language.scheme import Scheme, named_scheme, read_scheme, typed_scheme
from ou3d.settings import DEFAULT_ASK_MODEL, Wording

Chat = list[dict[str, str]]
Score = Callable[[Chat, str, list[str]], np.ndarray]  # log-probabilities of phrases as a reply's first item

LONGEST_REQUEST = 500  # characters
TASK = "You name the kinds of object or surface to mark on a 3D map, in answer to a request."
OPENING = "Mark every"
EXAMPLES = {
    "where do aircraft take off?": "runway, helipad",
    "show me the yellow excavators near the gate": "yellow excavator",
    "what protects a town from a flood?": "dam, levee, sandbag",
    "fountains and statues": "fountain, statue",
    "where do bees make honey and horses sleep?": "beehive, stable",
    "what does a miner dig?": "quarry, tunnel",
}
GRAMMAR = re.compile(
    r"[^\w\s-]|\b(?:an?|the|all|any|every|and|or|of|in|on|at|to|for|from|with|near|where|what|which|that|it|is|are|am|"
    r"can|could|do|does|i|me|my|we|you|please)\b(?!-)"
)
JOINTS = re.compile(r"(?i)(?:,? (?:and|or) |[,;]+)(?! ?please\b)")

ECHO = 3.0  # nats against a phrase from the request, as the model likes to repeat what it reads
MARGIN = 1.5  # nats behind the best answer within which others are taken too
SPECIFIC = 0.7  # share of a concept's probability from which one of its words is named in its place
MOST_AT_ONCE = 4


def asked_scheme(wording: Wording, scene_kind: str = "aerial", device: str = "auto") -> Scheme:
    """The scene's kind and the device matter only to the language model of --ask."""
    if [wording.classes, wording.scheme, wording.find, wording.ask].count(None) != 3:
        raise UserError('say what to label with one of --classes "road,tree,car", --scheme asprs, --find car or --ask')
    if wording.ask is not None:
        names = asked_classes(wording, scene_kind, device)
        logging.getLogger(__name__).info(f"looking for {', '.join(names)}")
        return named_scheme(names, exhaustive=False)
    if wording.scheme is not None:
        return read_scheme(wording.scheme)
    return typed_scheme(wording.classes or wording.find or "", exhaustive=wording.find is None)


def asked_classes(wording: Wording, scene_kind: str = "aerial", device: str = "auto") -> list[str]:
    request = " ".join((wording.ask or "").split())
    if not re.search(r"\w", request):
        raise UserError('the request has no words; ask something, as in --ask "where can cars drive?"')
    if len(request) > LONGEST_REQUEST:
        raise UserError(f"the request is over the limit of {LONGEST_REQUEST} characters; shorten it")
    if wording.ask_url is not None:
        from ou3d.language.ask_server import server_classes

        return server_classes(request, wording)
    from ou3d.language.ask_local import Scorer

    scorer = Scorer(wording.ask_model or DEFAULT_ASK_MODEL, pick_device(device))
    return choose_classes(request, read_concepts(scene_kind), scorer)


def choose_classes(request: str, concepts: list[Concept], score: Score) -> list[str]:
    """The likeliest few answers; or, to a request in parts ("and", "or", commas), the likeliest to each part."""
    groups = [[*concept.words, *concept.kinds] for concept in concepts]
    own = own_phrases(request)
    known = {phrase for group in groups for phrase in group}
    groups += [[phrase] for phrase in own if phrase not in known]
    phrases = list(dict.fromkeys(phrase for group in groups for phrase in group))
    handicap = ECHO * np.isin(phrases, own)

    chosen: list[str] = []
    parts = [part.strip() for part in JOINTS.split(request) if re.search(r"\w", part)]
    for part in parts:  # asked all at once, a small model attends to only one of them
        scores = dict(zip(phrases, score(_chat(part), OPENING, phrases) - handicap, strict=True))
        answers = [_answer(group, scores, own) for group in groups if not set(group) & set(chosen)]
        answers = sorted((answer for answer in answers if not _repeats(answer[1], chosen, own)), reverse=True)
        for likelihood, phrase in answers[: 1 if len(parts) > 1 else MOST_AT_ONCE]:
            if likelihood >= answers[0][0] - MARGIN and not _repeats(phrase, chosen, own):
                chosen.append(phrase)
    return chosen


def own_phrases(request: str) -> list[str]:
    """Runs of up to three words that may be a noun phrase, in the singular."""
    runs = [part.split() for part in GRAMMAR.split(request.lower())]
    spans = [words[i : i + n] for words in runs for n in (1, 2, 3) for i in range(len(words) - n + 1)]
    return list(dict.fromkeys(singular(" ".join(words)) for words in spans))


def _answer(group: list[str], scores: dict[str, float], own: list[str]) -> tuple[float, str]:
    """A concept's words share its probability: "lake" and "pond" are both votes for water."""
    total, best = np.logaddexp.reduce([scores[phrase] for phrase in group]), max(group, key=scores.__getitem__)
    return total, best if best in own or np.exp(scores[best] - total) >= SPECIFIC else group[0]


def _repeats(phrase: str, chosen: list[str], own: list[str]) -> bool:
    """Once "white van" is chosen, "van" and "white" say nothing new."""
    return any(phrase in own and other in own and _contains(phrase, other) for other in chosen)


def _contains(one: str, other: str) -> bool:
    return f" {one} " in f" {other} " or f" {other} " in f" {one} "


def _chat(request: str) -> Chat:
    chat = [{"role": "system", "content": TASK}]
    for asked, answer in EXAMPLES.items():
        chat += [{"role": "user", "content": asked}, {"role": "assistant", "content": f"{OPENING} {answer}."}]
    return [*chat, {"role": "user", "content": request}]
