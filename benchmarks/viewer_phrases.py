"""Seconds from a phrase that has never been seen to its colours, ready to send to the page.

python benchmarks/viewer_phrases.py stadium.features.h5
"""

import os
import secrets
import statistics
import sys
import time
from pathlib import Path

from ou3d.language.scheme import typed_scheme
from ou3d.viewer.search import Search

PHRASES = ("red car", "tennis court", "tall tree", "flat roof", "footbridge")

search = Search(Path(sys.argv[1]))
search.warm_up()
search.ask(typed_scheme("car"))
print(f"{len(search.scene.voxel_of_point):,} points, {len(search.xyz):,} shown, {os.cpu_count()} CPUs")
rows = []
for phrase in PHRASES:
    scheme = typed_scheme(f"{phrase} {secrets.randbelow(10**6)}")  # the number keeps it out of the cache
    marks = [time.perf_counter()]
    search.phrases(scheme.names)
    marks.append(time.perf_counter())
    result = search.ask(scheme)
    marks.append(time.perf_counter())
    search.paint(result, result.usual_threshold)
    marks.append(time.perf_counter())
    rows.append([*(end - start for start, end in zip(marks, marks[1:], strict=False)), marks[-1] - marks[0]])
for step, seconds in zip(("encode", "question", "paint", "total"), zip(*rows, strict=True), strict=True):
    print(f"{step:9} median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
