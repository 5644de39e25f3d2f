"""A 3D network, and how far its training has come. Network files hold the first; checkpoints hold both."""

from dataclasses import dataclass

import numpy as np

from ou3d.core.hub import Space


@dataclass(frozen=True)
class Weights:
    """A 3D network, with what it takes in and gives out."""

    space: Space  # of the features that it learnt from
    architecture: str  # such as MinkUNet18A
    voxel: float  # metres
    inputs: str  # occupancy, colour, geometry or all
    state: dict[str, np.ndarray]  # float32 (counters int64): PyTorch's state dict


@dataclass(frozen=True)
class Progress:
    """The rest of what a run needs to continue. Its random numbers follow from the seed and the step."""

    step: int  # steps done
    optimiser: dict[str, np.ndarray]  # float32, shaped like the parameters: <number of the parameter>.<moment>
    objective: dict[str, np.ndarray]  # float32: the state dict of the loss, if that has parameters
    memory: dict[str, np.ndarray]  # any type and shape: what else the loss keeps between steps
