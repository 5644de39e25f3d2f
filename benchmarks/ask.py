"""Precision and recall of --ask on the model-labelled requests in ask_requests.toml.

python benchmarks/ask.py [--model NAME] [--url URL] [--set test|tuning]
"""

import argparse
import tomllib
from pathlib import Path

from ou3d.core.devices import pick_device
from ou3d.language.ask import asked_classes, choose_classes
from ou3d.language.knowledge import read_concepts
from ou3d.settings import DEFAULT_ASK_MODEL, Wording

CONCEPTS = read_concepts("aerial")


def gives(answer: str, expected: str) -> bool:
    """The same phrase, or two words or kinds of one built-in concept, such as "sidewalk" and "footpath"."""
    return any(
        answer == phrase or any({answer, phrase} <= {*concept.words, *concept.kinds} for concept in CONCEPTS)
        for phrase in expected.split("|")
    )


def tally(answers: dict[str, list[str]], expected: dict[str, list[str]]) -> tuple[int, int, int, int]:
    """Answers that are right, all answers, expected classes that are found, and all of those."""
    right = [any(gives(a, e) for e in expected[request]) for request in expected for a in answers[request]]
    found = [any(gives(a, e) for a in answers[request]) for request in expected for e in expected[request]]
    return sum(right), len(right), sum(found), len(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_ASK_MODEL)
    parser.add_argument("--url", help="an OpenAI-compatible server")
    parser.add_argument("--set", choices=["test", "tuning"], default="test")
    given = parser.parse_args()
    expected = tomllib.loads(Path(__file__).with_name("ask_requests.toml").read_text())[given.set]
    if given.url:
        answers = {r: asked_classes(Wording(ask=r, ask_model=given.model, ask_url=given.url)) for r in expected}
    else:
        from ou3d.language.ask_local import Scorer

        scorer = Scorer(given.model, pick_device())
        answers = {request: choose_classes(request, CONCEPTS, scorer) for request in expected}
    for request, classes in answers.items():
        print(f"{request}\n    {', '.join(classes)}    (expected: {', '.join(expected[request])})")
    right, answered, found, wanted = tally(answers, expected)
    print(f"precision {right / answered:.0%} ({right}/{answered}), recall {found / wanted:.0%} ({found}/{wanted})")


if __name__ == "__main__":
    main()
