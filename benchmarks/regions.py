"""Time `ou3d segment` with superpoints and with Segment Anything as its regions.

python benchmarks/regions.py CLOUD
"""

import resource
import sys
import tempfile

from processes import OU3D, WORDS, run

for regions in ("superpoints", "sam"):
    with tempfile.TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        cost = run(*OU3D, "segment", sys.argv[1], *WORDS, "--regions", regions, "-o", f"{folder}/labelled.laz")
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{regions}: {cost.seconds:.0f} s, {cpu:.0f} CPU s, {cost.gigabytes:.1f} GB")
