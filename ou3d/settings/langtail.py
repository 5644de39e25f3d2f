"""Settings of class discovery."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from ou3d.core.errors import UserError
from ou3d.settings import Preset, preset_setting, seed_setting, setting

MOST_SUPERPOINTS = 30_000  # App. B; more are sampled
MOST_PROTOTYPES = 1000  # each becomes a class of a labelled file


@dataclass(frozen=True)
class Banking:
    vlm: str = setting(
        "HuggingFaceTB/SmolVLM-256M-Instruct", "The model that lists entities: a Hugging Face name or a folder."
    )
    pictures: int | None = setting(
        None, "Pictures that it is shown, over all clouds; 0 for none (default 32; paper all).", min=0
    )
    entities: str | None = setting(
        None, 'Phrases of your own to add, such as "bridge,boat". With --pictures 0 they are the whole list.'
    )
    sam3: str | None = setting(
        None, "Take the masks from SAM 3, given as facebook/sam3 (gated) or a folder, not from text-aligned regions."
    )
    priors: bool = setting(True, "Add the things that the shape network knows, and let it take part in the masks.")
    align: bool | None = setting(
        None, "Give the entities the same angles between them as their phrases have (eq. 4; default off; paper on)."
    )
    preset: Preset = preset_setting()

    @property
    def with_priors(self) -> bool:
        return self.priors and self.preset != "paper"

    @property
    def aligned(self) -> bool:
        return self.preset == "paper" if self.align is None else self.align


@dataclass(frozen=True)
class Clustering:
    levels: str = setting("120,80,20", "Clusters at each level, separated by commas.")
    branches: Literal["both", "local", "global"] | None = setting(
        None, "Cluster the features (local), their graph's patterns (global), or both (default local; paper both)."
    )
    patterns: int = setting(50, "Groups of graph patterns in the global branch.", min=1, max=256)
    priors: bool = setting(True, "Use heights and the shape network's chances as well as the features.")
    method: Literal["ward", "kmeans"] = setting("ward", "One tree cut at each level, or the k-means baseline.")
    seed: int = seed_setting()
    preset: Preset = preset_setting()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\s*\d{1,9}(\s*,\s*\d{1,9})*\s*", self.levels) or min(self.counts) < 2:
            raise UserError(f"--levels {self.levels!r} is not a list of numbers above 1; write it as 120,80,20")
        if (total := sum(self.counts) * len(self.branch_names)) > MOST_PROTOTYPES:
            raise UserError(f"{total} prototypes are over the limit of {MOST_PROTOTYPES}; give smaller --levels")

    @property
    def with_priors(self) -> bool:
        return self.priors and self.preset != "paper"

    @property
    def counts(self) -> list[int]:
        """Finest first."""
        return sorted({int(count) for count in self.levels.split(",")}, reverse=True)

    @property
    def branch_names(self) -> tuple[str, ...]:
        branches = self.branches or ("both" if self.preset == "paper" else "local")
        return ("local", "global") if branches == "both" else (branches,)


@dataclass(frozen=True)
class Learning:
    """What is left as None follows from the preset."""

    entity_weight: float | None = setting(
        None, "The weight λ of the entity loss; 0 turns it off (default 10; paper 0.9).", min=0, max=1000
    )
    entity_batch: int = setting(64, "Entities sampled from the bank at each step.", min=2)
    epochs: int | None = setting(
        None, "Passes over the clouds; for an adapter, 100 steps each (default 6; paper 200).", min=0
    )
    recluster: int | None = setting(None, "Epochs between clusterings (default 2; paper 10).", min=1)
    crop: int | None = setting(
        None, "With --network: points in a crop, after thinning (default 8000; paper 100000).", min=100
    )
    batch: int | None = setting(
        None,
        "With --network: crops in a step, over all processes (default 4, paper 8; raised to a multiple of them).",
        min=1,
        max=4096,
    )
    rate: float | None = setting(None, "AdamW's first learning rate (default 0.003; paper 0.0001).", min=0)
    seed: int = seed_setting()
    preset: Preset = preset_setting()

    def settled(self) -> Any:
        """With nothing left open."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return replace(PAPER if self.preset == "paper" else BEST, **given)


BEST = Learning(10.0, epochs=6, recluster=2, crop=8000, batch=4, rate=3e-3)
PAPER = Learning(0.9, epochs=200, recluster=10, crop=100_000, batch=8, rate=1e-4)
