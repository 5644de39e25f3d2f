"""Which voxels each region sees (III-C2)."""

import numpy as np

from ou3d.files.layouts import Hits, Masks, Scene, View
from ou3d.views.projection import Projector


def backproject(scene: Scene, project: Projector, view: View, masks: Masks) -> Hits:
    voxel, pixel, _ = project.seen_in(view)
    region = masks.region.ravel()[pixel]
    kept = region >= 0
    kept[kept] = masks.weight[region[kept]] > 0
    if masks.level is not None and masks.superpoint is not None:
        # Splats spill over edges, but a superpoint's members are known.
        kept[kept] = scene.superpoints[masks.level][voxel[kept]] == masks.superpoint[region[kept]]
    return Hits(voxel[kept].astype(np.int32), region[kept], view.source, view.camera.overview)
