"""Label a folder of LAZ files with a peer's rules, for a scorer to call in place of `ou3d segment`.

python benchmarks/peers.py pdal|csf FOLDER --classes "ground,vegetation,building" -o OUT

pdal: SMRF at its defaults is the ground; the rest is building where it is planar and over 2 m up, or else vegetation.
csf: the cloth filter at its defaults (pip install cloth-simulation-filter), which finds only the ground.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import laspy
import numpy as np

from ou3d.files.clouds import Labels, read_cloud, to_metres, write_labelled
from ou3d.settings import Reading

NAMES = (("ground", "road"), ("vegetation", "tree"), ("building",))


def pdal(xyz: np.ndarray, echo: np.ndarray) -> np.ndarray:
    cloud = laspy.LasData(laspy.LasHeader(point_format=6, version="1.4"))
    cloud.xyz = xyz - xyz.min(0)
    cloud.return_number, cloud.number_of_returns = np.ones(len(xyz), np.uint8), 1 + echo.astype(np.uint8)
    cloud.gps_time = np.arange(len(xyz))
    with tempfile.TemporaryDirectory() as scratch:
        cloud.write(f"{scratch}/in.las")
        steps = [
            "smrf",
            "hag_nn",
            "approximatecoplanar",
            "--writers.las.extra_dims=all",
            "--writers.las.minor_version=4",
        ]
        subprocess.run(["pdal", "translate", "in.las", "out.las", *steps], cwd=scratch, check=True)
        done = laspy.read(f"{scratch}/out.las")
    planar = (done["Coplanar"] > 0) & (done["HeightAboveGround"] > 2)
    return np.where(done.classification == 2, 0, 1 + planar)[np.argsort(done.gps_time)]


def csf(xyz: np.ndarray, echo: np.ndarray) -> np.ndarray:
    import CSF

    cloth, ground = CSF.CSF(), CSF.VecInt()
    cloth.setPointCloud(xyz - xyz.min(0))
    cloth.do_filtering(ground, CSF.VecInt(), False)
    return 1 - np.isin(np.arange(len(xyz)), list(ground))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("peer", choices=["pdal", "csf"])
parser.add_argument("folder", type=Path)
parser.add_argument("--classes", required=True)
parser.add_argument("-o", type=Path, required=True)
options = parser.parse_args()
classes = tuple(options.classes.split(","))
label = np.array([next((classes.index(name) + 1 for name in names if name in classes), 0) for names in NAMES], "u2")
options.o.mkdir(exist_ok=True)
for path in options.folder.glob("*.laz"):
    cloud = read_cloud(path, Reading())
    said = globals()[options.peer](to_metres(cloud, Reading()), cloud.return_number < cloud.number_of_returns)
    write_labelled(path, options.o / path.name, Labels(label[said], np.ones(len(said), np.float32), classes))
