"""Time MinkUNet18A against MinkowskiEngine on the CPU: the same weights, voxels and threads, kernel maps included."""

import argparse
from pathlib import Path

import torch
from processes import real_tile
from sparse_steps import (
    IN_CHANNELS,
    OUT_CHANNELS,
    FromCoordinates,
    batches,
    inference_step,
    race,
    training_step,
)
from sparse_twins import Twin

from ou3d.core.devices import fastest_dtype
from ou3d.networks.minkowski import from_minkowski


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cloud", type=Path, help="a LAS or LAZ file")
    parser.add_argument("--size", type=float, default=0.2, help="voxel size, in the cloud's units")
    parser.add_argument("--voxels", type=int, default=150_000, help="voxels in a batch of two crops")
    parser.add_argument("--steps", type=int, default=5, help="timed steps")
    options = parser.parse_args()

    torch.manual_seed(0)
    twin = Twin("MinkUNet18A", IN_CHANNELS, OUT_CHANNELS)
    models: dict[str, torch.nn.Module] = {"MinkowskiEngine, float32": twin}
    for dtype in dict.fromkeys([torch.float32, fastest_dtype(torch.device("cpu"))]):
        models[f"ou3d, {str(dtype).removeprefix('torch.')}"] = FromCoordinates(from_minkowski(twin.state_dict()), dtype)

    source = batches(options.cloud or real_tile("depot"), options.size, options.voxels)
    for title, make_step in ("Training", training_step), ("Inference", inference_step):
        print(f"{title} on {torch.get_num_threads()} threads: ", end="")
        race({name: make_step(model) for name, model in models.items()}, source, options.steps)


if __name__ == "__main__":
    main()
