"""Time Ward's tree against scipy's, and compare their partitions. scipy needs 8 GB for 30,000 points."""

import argparse
import resource
import time

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ou3d.core.vectors import normalised
from ou3d.langtail.ward import cut, ward


def long_tailed(count: int, width: int, classes: int) -> np.ndarray:
    """Unit vectors around centres whose sizes follow Zipf's law. One class gives no structure, the slowest case."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((classes, width), np.float32)
    return normalised(centres[random.zipf(1.5, count) % classes] + random.standard_normal((count, width), np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--points", type=int, default=30_000, help="rows")
    parser.add_argument("--width", type=int, default=384, help="columns")
    parser.add_argument("--classes", type=int, default=60, help="centres that the points are drawn around")
    parser.add_argument("--alone", action="store_true", help="leave scipy out")
    options = parser.parse_args()
    points = long_tailed(options.points, options.width, options.classes)
    ward(points[:100])  # loads the compiled loops

    start = time.perf_counter()
    tree = ward(points)
    ours = time.perf_counter() - start
    print(f"ou3d   {ours:.2f} s, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")
    if options.alone:
        return
    start = time.perf_counter()
    reference = linkage(points, "ward")
    theirs = time.perf_counter() - start
    print(f"scipy  {theirs:.2f} s, {theirs / ours:.1f} times as long")
    print(f"largest difference in height: {np.abs(tree[:, 2] - reference[:, 2]).max():.1e}")
    for level in (120, 80, 20):
        pairs = set(zip(cut(tree, level), fcluster(reference, level, "maxclust"), strict=True))
        print(f"{level} clusters: {'the same' if len(pairs) == level else 'A DIFFERENT'} partition")


if __name__ == "__main__":
    main()
