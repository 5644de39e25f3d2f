"""The least that a command's work could cost: one bare step, as a process of its own.

python benchmarks/floors.py STEP ARGUMENT...
"""

import sys
import time


def copy(*names: str) -> None:
    import shutil

    import numpy  # noqa: F401 (every command needs it)

    for name in names:
        shutil.copyfile(name, "copied")


def decode(name: str) -> None:
    import laspy

    laspy.read(name)


def rewrite(name: str) -> None:
    import laspy

    laspy.read(name).write("copied.laz")


def images(folder: str) -> None:
    from pathlib import Path

    from PIL import Image

    for path in Path(folder).iterdir():
        Image.open(path).load()


def network(student_file: str, scene_file: str, passes: str) -> None:
    """A student over every voxel of a scene once for each letter of `passes`: f forward, t forward and backward."""
    from pathlib import Path

    import numpy as np
    import torch

    from ou3d.files.layouts import Scene
    from ou3d.files.stage import Stage
    from ou3d.training.student import Student, point_inputs

    student, scene = Student.read(Path(student_file), torch.device("cpu")), Stage(Path(scene_file)).read("scene", Scene)
    inputs_of = point_inputs(scene, student.inputs)
    for kind in passes:
        for voxels in np.array_split(np.arange(len(scene.xyz)), len(scene.xyz) // 100_000 + 1):
            with torch.set_grad_enabled(kind == "t"):
                narrow, _ = student([scene.xyz[voxels]], [inputs_of(voxels)])
            if kind == "t":
                narrow.sum().backward()


def window() -> None:
    """Prints W: one 224 px window through SigLIP 2 base in plain transformers, at batch 16, in the faster precision."""
    import torch
    from transformers import SiglipVisionModel

    times = []
    for dtype, tries in (torch.bfloat16, 3), (torch.float32, 2):
        model = SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224", dtype=dtype)
        for _ in range(tries):
            start = time.perf_counter()
            with torch.inference_mode():
                model(torch.randn(16, 3, 224, 224, dtype=dtype))
            times.append((time.perf_counter() - start) / 16)
    print(min(times))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
