"""Compare each whole network with its MinkowskiEngine twin on real voxels, and optionally record the tests' fixture."""

import argparse
import json
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from processes import real_tile
from sparse_steps import IN_CHANNELS, Batch, FromCoordinates, batches
from sparse_twins import Twin

from ou3d.networks.minkowski import from_minkowski, to_minkowski
from ou3d.networks.models import PUBLISHED

TESTS = runpy.run_path(str(Path(__file__).parents[1] / "tests/networks/test_minkowski.py"))


def synthetic_input() -> dict[str, torch.Tensor]:
    """Two rough sheets across the origin, so that the fixture holds no one's data."""
    generator = torch.Generator().manual_seed(0)
    points = torch.randn(700, 3, generator=generator) * torch.tensor([9, 5, 0.8])
    coordinates = torch.column_stack([torch.arange(700) % 2, points.floor().int()]).unique(dim=0)
    return {"features": torch.randn(len(coordinates), IN_CHANNELS, generator=generator), "coordinates": coordinates}


def outputs(model: Any, batch: Batch, dtype: torch.dtype) -> torch.Tensor:
    narrow = model.to(dtype)(batch.features.to(dtype), batch.coordinates)
    return torch.cat([narrow, model.head(narrow)], dim=1)


def report(what: str, actual: torch.Tensor, expected: torch.Tensor) -> None:
    difference = (actual - expected).abs().max()
    print(f"{what:50} largest difference {difference:.1e}, largest value {expected.abs().max():.2g}")
    if not difference <= 1e-4:
        raise SystemExit(f"{what} differs from MinkowskiEngine's")


def compare(name: str, twin: Twin, batch: Batch) -> None:
    network = from_minkowski(twin.state_dict())
    twin.load_state_dict(to_minkowski(network))
    with torch.no_grad():
        models = FromCoordinates(network, torch.float32), twin
        report(f"{name}, float32 inference", *(outputs(model.eval(), batch, torch.float32) for model in models))

    # In float32, the order of the sums in batch statistics alone moves outputs by about 1e-4.
    models = FromCoordinates(network, torch.float64), twin
    results = [outputs(model.train(), batch, torch.float64) for model in models]
    report(f"{name}, float64 training output", *results)
    for result in results:
        result.square().mean().backward()
    for parameter in *network.parameters(), *twin.parameters():
        assert parameter.grad is not None
        parameter.data = parameter.grad  # so that the export puts gradients in the twin's layout
    exported = to_minkowski(network)
    pairs = [(exported[key].flatten(), value.flatten()) for key, value in twin.named_parameters()]
    report(f"{name}, float64 gradients", *(torch.cat(side) for side in zip(*pairs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloud", type=Path, help="a LAS or LAZ file, in metres")
    parser.add_argument("--record", action="store_true", help="rewrite the fixture")
    options = parser.parse_args()

    batch = next(batches(options.cloud or real_tile("depot"), 0.2, 10_000))
    small = synthetic_input()
    recorded: dict[str, Any] = dict(small)
    for name in PUBLISHED:
        twin = Twin(name, IN_CHANNELS, 8).eval()
        shapes = {key: value.shape for key, value in twin.state_dict().items()}
        twin.load_state_dict(TESTS["seeded_state"](shapes))
        recorded |= {name: twin.head(twin(**small)).detach(), f"{name}_shapes": json.dumps(shapes).encode()}
        compare(name, twin, batch)
    if options.record:
        np.savez_compressed(TESTS["FIXTURE"], **recorded)


if __name__ == "__main__":
    main()
