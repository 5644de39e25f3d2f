"""Run ou3d with one of its ideas taken out, for a scorer to call in place of `ou3d`.

python benchmarks/ablation.py NAME segment tile.laz ...
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from ou3d.commands.main import main
from ou3d.evidence import question, sources, weights
from ou3d.language import knowledge, senses
from ou3d.settings.profiles import AERIAL, PROFILES


def as_typed(prompts: list[senses.Prompt], scheme: senses.Scheme, known: knowledge.Knowledge) -> list[senses.Sense]:
    """Each prompt keeps its expectations, but borrows no other words."""
    return senses.senses(prompts, scheme, known)[: len(prompts)]


def without(*names: str) -> object:
    zeros = dict.fromkeys(names, 0)
    return patch.object(question, "weights_for", lambda *cloud: replace(weights.weights_for(*cloud), **zeros))


@contextmanager
def appearance_alone() -> Iterator[None]:
    """The shape network does not even say where the views are to be disbelieved."""
    with without("shape", "expectations"), patch.object(sources, "UNSEEN", ()):
        yield


ABLATIONS = {
    "shape": appearance_alone(),
    "appearance": without("renders"),
    "expectations": without("expectations"),
    "concepts": patch.object(question, "senses", as_typed),
    "peers": without("peers"),
    "contacts": without("contacts"),
    "baselines": without("vagueness"),
    "scales": patch.dict(PROFILES, aerial=replace(AERIAL, sheets=AERIAL.sheets[:1])),
}

with ABLATIONS[sys.argv.pop(1)]:
    main()
