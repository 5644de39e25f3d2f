"""What class discovery writes: an entity bank, prototypes, and an adapter."""

from dataclasses import dataclass

import numpy as np

from ou3d.core.hub import Space


@dataclass(frozen=True)
class Bank:
    """The entities of a data set, as vectors beside a network's features; with no network, as their phrases'.

    With neither a network nor alignment, the vectors have no columns.
    """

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


@dataclass(frozen=True)
class Adapter:
    """Gives w + relu(w @ widen + bias) @ narrow, normalised, where w = ([2D feature, shapes] - mean) @ projection."""

    space: Space  # of what it gives
    source: Space  # of the 2D features that it takes, normalised
    shapes: tuple[str, ...] | None  # text: those whose chances it takes, as square roots
    mean: np.ndarray  # float32 [width of the source + shapes]
    projection: np.ndarray  # float32 [width of the source + shapes, width]
    widen: np.ndarray  # float32 [width, hidden]
    bias: np.ndarray  # float32 [hidden]
    narrow: np.ndarray  # float32 [hidden, width]
