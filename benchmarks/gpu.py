"""Rendering, encoding and `segment` on a GPU, and the agreement of its features with the CPU's.

python benchmarks/gpu.py [--device cpu --size 60]    # the second form only checks that the script runs
"""

import argparse
import cProfile
import pstats
import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import torch

from ou3d.encoders import siglip
from ou3d.features.masks import Masker
from ou3d.geometry.points import Points
from ou3d.geometry.prepare import prepare
from ou3d.geometry.survey import measure_survey
from ou3d.openurban3d.extractor import FeatureExtractor
from ou3d.openurban3d.labeller import Labeller
from ou3d.settings import DEFAULT_MODEL, Computing, Masking, Planning, Wording
from ou3d.town import generate_town
from ou3d.views.aim import heading
from ou3d.views.plan import plan_cameras, sheets
from ou3d.views.projection import Projector
from ou3d.views.render import render

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cuda")
parser.add_argument("--size", type=float, default=1000, help="metres on a side of the generated town")
options = parser.parse_args()
device, cpu = torch.device(options.device), torch.device("cpu")


def seconds(work: Callable[[], object]) -> float:
    work()
    start = time.perf_counter()
    work()  # each piece of work ends by copying to the host, which waits for the device
    return time.perf_counter() - start


xyz, rgb, _ = generate_town(options.size)
points = Points(xyz, np.ones(len(xyz), bool), rgb)
scene = prepare(points, measure_survey(points, "aerial"))
projector = Projector(scene, device)
(overview,) = sheets(scene.xyz, heading(90, 90), options.size / 800, 1)[-1:]
rate = len(projector(overview).point) / seconds(lambda: render(projector, overview))
print(f"rendering: {rate / 1e9:.3f} billion points a second")

encoder = siglip.Vision(DEFAULT_MODEL, device)
batch = torch.randn(256 if device.type == "cuda" else 2, 3, 224, 224, device=device)
print(f"encoder: {len(batch) / seconds(lambda: encoder.patches(batch).sum().item()):,.0f} windows a second")

view = render(Projector(scene, cpu), plan_cameras(scene, Planning())[0])
with mock.patch.object(siglip, "fastest_dtype", lambda _: torch.float32):
    here, there = (Masker(Masking(), each)(scene, view).features.astype(np.float32) for each in (cpu, device))
print(f"least cosine with the CPU's features in fp32: {(here * there).sum(axis=1).min():.4f}")

extract, labeller = FeatureExtractor(computing=Computing(options.device)), Labeller(Wording(scheme="asprs"))
labeller.question(extract.masker.encoder.space, "aerial")
with cProfile.Profile() as profile:
    scene = prepare(points, measure_survey(points, "aerial"))
    labeller.label(scene, extract(scene))
statistics = pstats.Stats(profile).sort_stats("cumulative")
print(f"segment, without files or start-up: {statistics.total_tt * 40e6 / len(xyz):.1f} s per 40 million points")
statistics.print_stats("ou3d", 25)
