"""Save the pinhole views of a views file as a COLMAP project: python benchmarks/write_photos.py VIEWS FOLDER"""

import sys
from pathlib import Path

from PIL import Image
from scipy.spatial.transform import Rotation

from ou3d.files.layouts import Survey, View
from ou3d.files.stage import Stage

stage, folder = Stage(Path(sys.argv[1]), "views"), Path(sys.argv[2])
origin = stage.read("scene/survey", Survey).origin
(folder / "images").mkdir(parents=True, exist_ok=True)
with (folder / "cameras.txt").open("w") as lenses, (folder / "images.txt").open("w") as shots:
    for number, view in enumerate(stage.each("views", View), 1):
        camera = view.camera
        size, turn = (camera.width, camera.height), Rotation.from_matrix(camera.rotation).as_quat(scalar_first=True)
        Image.fromarray(view.rgb).save(folder / f"images/{number}.jpg")
        print(number, "SIMPLE_PINHOLE", *size, camera.focal, *(side / 2 for side in size), file=lenses)
        print(number, *turn, *(-camera.rotation @ (camera.position + origin)), number, f"{number}.jpg\n", file=shots)
