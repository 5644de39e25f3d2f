"""Time the global branch against a dense eigendecomposition of the same graph, and compare their subspaces."""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from ou3d.core.vectors import normalised
from ou3d.files.layouts import Features, Scene
from ou3d.files.stage import Stage
from ou3d.langtail.spectral import EIGENVECTORS, fourier_basis, global_patterns
from ou3d.langtail.superpoints import mean_features, sample_superpoints
from ou3d.settings.langtail import Clustering


def superpoints(path: Path, level: int) -> np.ndarray:
    stage = Stage(path, "features")
    return normalised(mean_features(stage.read("scene", Scene).superpoints[level], stage.read("features", Features)))


def laplacian(features: np.ndarray) -> np.ndarray:
    """In float64, as its eigenvalues differ only from the fourth decimal on."""
    matrix = features.astype(np.float64) @ features.T.astype(np.float64)
    square = matrix.diagonal().copy()
    matrix = np.exp(-np.sqrt(np.abs(square[:, None] + square - 2 * matrix)) / features.shape[1])
    scale = matrix.sum(1) ** -0.5
    return np.eye(len(matrix)) - scale[:, None] * matrix * scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("features", type=Path, nargs="+", help="features files")
    parser.add_argument("--superpoints", type=int, default=10_000, help="how many to sample")
    parser.add_argument("--level", type=int, default=1, help="0 for grains, of which there are more; 1 for parts")
    parser.add_argument("--alone", action="store_true", help="leave the dense decomposition out")
    options = parser.parse_args()
    features = sample_superpoints(
        (superpoints(each, options.level) for each in options.features), 0, options.superpoints
    )
    print("{} superpoints of width {}".format(*features.shape))

    start = time.perf_counter()
    global_patterns(features, Clustering.patterns, np.random.default_rng(0))
    ours = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"ou3d, from features to grouped patterns  {ours:.2f} s, peak {peak:.2f} GB")
    if options.alone:
        return
    matrix, start = laplacian(features), time.perf_counter()
    dense = np.linalg.eigh(matrix)[1][:, 1:]
    theirs = time.perf_counter() - start
    print(f"numpy's eigh alone  {theirs:.2f} s, {theirs / ours:.1f} times as long")
    basis = fourier_basis(features, EIGENVECTORS)
    for count in (20, 50, EIGENVECTORS):
        print(f"overlap of the first {count}: {np.square(dense[:, :count].T @ basis[:, :count]).sum() / count:.5f}")


if __name__ == "__main__":
    main()
