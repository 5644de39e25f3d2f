"""Run ou3d with one of its ideas taken out, for a scorer to call in place of `ou3d`.

python benchmarks/ablation.py NAME segment tile.laz ...
"""

import sys

import numpy as np

from ou3d.commands.main import main
from ou3d.geometry import prepare
from ou3d.language import expectations, knowledge, senses
from ou3d.openurban3d import query
from ou3d.views import plan


def as_typed(scheme: senses.Scheme, known: knowledge.Knowledge) -> list[senses.Sense]:
    """Each prompt keeps its expectations, but borrows no other words."""
    return senses.senses(scheme, known)[: sum(len(each.prompts) for each in scheme.classes)]


def grey(shape: object, height: np.ndarray, *rest: np.ndarray) -> np.ndarray:
    return np.repeat(255 * (0 * height + (0.5 if rest[-1] is None else rest[-1]))[:, None], 3, axis=1)


ABLATIONS = {
    "expectations": (expectations.Misfit, "__call__", lambda self, _: np.zeros(self.count, np.float32)),
    "concepts": (query, "senses", as_typed),
    "peers": (query, "PEER_ROUNDS", 0),
    "contacts": (query, "CONTACT_ROUNDS", 0),
    "baselines": (knowledge, "VAGUENESS_GAIN", 0),
    "scales": (plan, "SHEETS", {"aerial": plan.SHEETS["aerial"][:1]}),
    "paint": (prepare, "paint", grey),
}

setattr(*ABLATIONS[sys.argv.pop(1)])
main()
