"""Settings of class discovery."""

import re
from dataclasses import dataclass
from typing import Literal

from ou3d.core.errors import UserError
from ou3d.settings import seed_setting, setting

MOST_SUPERPOINTS = 30_000  # App. B; more are sampled
MOST_PROTOTYPES = 1000  # each becomes a class of a labelled file


@dataclass(frozen=True)
class Banking:
    vlm: str = setting(
        "HuggingFaceTB/SmolVLM-256M-Instruct", "The model that lists entities: a Hugging Face name or a folder."
    )
    pictures: int = setting(32, "Pictures that it is shown, over all clouds; 0 for none.", min=0)
    entities: str | None = setting(None, 'Phrases of your own to add, such as "bridge,boat".')
    sam3: str | None = setting(
        None, "Take the masks from SAM 3, given as facebook/sam3 (gated) or a folder, not from text-aligned regions."
    )
    priors: bool = setting(True, "Let knowledge of geometry and words take part in the text-aligned masks.")
    align: bool = setting(True, "Give the entities the same angles between them as their phrases have (eq. 4).")


@dataclass(frozen=True)
class Clustering:
    levels: str = setting("120,80,20", "Clusters at each level, separated by commas.")
    branches: Literal["both", "local", "global"] = setting(
        "both", "Cluster the features (local), their graph's patterns (global), or both."
    )
    patterns: int = setting(50, "Groups of graph patterns in the global branch.", min=1, max=256)
    priors: bool = setting(True, "Cluster on measured geometry as well: height, foliage, roofs and decks.")
    method: Literal["ward", "kmeans"] = setting("ward", "One tree cut at each level, or the k-means baseline.")
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\s*\d{1,9}(\s*,\s*\d{1,9})*\s*", self.levels) or min(self.counts) < 2:
            raise UserError(f"--levels {self.levels!r} is not a list of numbers above 1; write it as 120,80,20")
        if (total := sum(self.counts) * len(self.branch_names)) > MOST_PROTOTYPES:
            raise UserError(f"{total} prototypes are over the limit of {MOST_PROTOTYPES}; give smaller --levels")

    @property
    def counts(self) -> list[int]:
        """Finest first."""
        return sorted({int(count) for count in self.levels.split(",")}, reverse=True)

    @property
    def branch_names(self) -> tuple[str, ...]:
        return ("local", "global") if self.branches == "both" else (self.branches,)


@dataclass(frozen=True)
class Learning:
    entity_weight: float = setting(0.9, "Paper's λ: the weight of the entity loss; 0 turns it off.", min=0, max=1000)
    entity_batch: int = setting(64, "Entities sampled from the bank at each step.", min=2)
    epochs: int = setting(6, "Passes over the clouds (paper 200).", min=0)
    recluster: int = setting(2, "Epochs between clusterings.", min=1)
    crop: int = setting(8000, "Points in a crop, after thinning.", min=100)
    batch: int | None = setting(
        None, "Crops in a step, over all processes (default 4, raised to a multiple of them; paper 8).", min=1, max=4096
    )
    rate: float = setting(3e-3, "AdamW's first learning rate.", min=0)
    seed: int = seed_setting()
