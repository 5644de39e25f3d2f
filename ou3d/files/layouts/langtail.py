"""What class discovery writes: an entity bank, and prototypes."""

from dataclasses import dataclass

import numpy as np

from ou3d.core.hub import Space


@dataclass(frozen=True)
class Bank:
    """The entities of a data set, as vectors beside a network's features."""

    space: Space
    phrases: tuple[str, ...]  # text [entities]
    vectors: np.ndarray  # float32 [entities, width of the space], normalised
    points: np.ndarray  # int64 [entities]: the size of each one's mask, over all clouds


@dataclass(frozen=True)
class EntityMasks:
    """Where the entities are in one cloud. A bank has one, named masks_<the cloud's fingerprint>, for each cloud."""

    entity: np.ndarray  # int16 [voxels]; -1 for none


@dataclass(frozen=True)
class Prototypes:
    """Discovered classes, in order of branch (local, global) and then of level (finest first)."""

    space: Space
    vectors: np.ndarray  # float32 [prototypes, width of the space], normalised
    cues: np.ndarray  # float32 [prototypes, 5]: off the ground, height, foliage, roof and deck, times cue_weight
    cue_weight: float  # 0 if geometry took no part
    head: np.ndarray  # int32 [prototypes]: one number for each branch at each level
    superpoints: np.ndarray  # int64 [prototypes]: how many of those that were clustered belong to each
    phrases: tuple[str, ...] | None  # text [entities], if there was a bank
    votes: np.ndarray | None  # int64 [prototypes, entities]: voxels that belong to the one and lie in the other's mask
