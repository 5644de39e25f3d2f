"""Save a LAZ file in each other format that ou3d reads, through that format's own library."""

import sys
from pathlib import Path

import laspy
import numpy as np
import pye57
import pypcd4
import trimesh

source = Path(sys.argv[1])
las = laspy.read(source)
xyz, rgb = np.asarray(las.xyz), (np.column_stack([las.red, las.green, las.blue]) >> 8).astype(np.uint8)
table = np.hstack([xyz, rgb])

las.write(source.with_suffix(".las"))
for suffix in (".ply", ".glb"):
    trimesh.PointCloud(xyz, rgb).export(source.with_suffix(suffix))
np.savetxt(source.with_suffix(".csv"), table, "%.3f,%.3f,%.3f,%d,%d,%d", header="x,y,z,r,g,b", comments="")
np.save(source.with_suffix(".npy"), table)
table[:, :4].astype(np.float32).tofile(source.with_suffix(".bin"))
pypcd4.PointCloud.from_xyz_points(xyz).save(source.with_suffix(".pcd"))
with pye57.E57(str(source.with_suffix(".e57")), mode="w") as e57:
    e57.write_scan_raw(dict(zip(("cartesianX", "cartesianY", "cartesianZ"), xyz.T.copy(), strict=True)))
