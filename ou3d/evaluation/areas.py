"""SUM's official score, which is on a mesh's faces and weighs each by its area."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.evaluation.matching import Tally, by_name
from ou3d.evaluation.pairs import Pair
from ou3d.evaluation.scoring import report
from ou3d.files.clouds import read_labels
from ou3d.files.clouds.fields import XYZ, stacked
from ou3d.files.clouds.mesh import Surface
from ou3d.files.clouds.ply import surfaces
from ou3d.files.clouds.ply_layout import Layout
from ou3d.files.clouds.sources import open_source
from ou3d.language.scheme import Scheme


def score_by_area(pairs: Sequence[Pair], scheme: Scheme) -> dict[str, Any]:
    """Each pair is a mesh's labelled samples and the mesh. The report's points are square metres."""
    tally = Tally(scheme)
    for labelled, truth in track(pairs, "meshes", len(pairs)):
        mesh, labels = _mesh(truth), read_labels(labelled)
        tally.add(face_labels(labelled, labels.label, mesh), labels.names, mesh.face_fields["label"], mesh.areas())
    return report([(tally, by_name(tally, {}))], "name")


def face_labels(labelled: Path, label: np.ndarray, mesh: Surface) -> np.ndarray:
    """Each triangle takes the commonest label of its face's samples or, if it is too small for any, the nearest's."""
    source, face = open_source(labelled), mesh.face_fields["face"]
    samples = next(source.tables(source.count))
    if "face" not in samples or samples["face"].max() > face.max():
        raise UserError(f"{labelled} was not sampled from its mesh; label the mesh with its textures beside it")
    votes = sparse.csr_array((np.ones(len(label)), (samples["face"], label)), (face.max() + 1, int(label.max()) + 1))
    chosen, unsampled = votes.argmax(axis=1)[face], np.diff(votes.indptr)[face] == 0
    if unsampled.any():
        centres = np.nan_to_num(mesh.corners[unsampled].mean(axis=1))
        chosen[unsampled] = label[KDTree(stacked(samples, XYZ), balanced_tree=False).query(centres)[1]]
    return chosen


def _mesh(path: Path) -> Surface:
    layout = Layout.read(path)
    if "face" not in layout.elements or "label" not in [item.name for item in layout.elements["face"].properties]:
        raise UserError(f"{path} has no labelled faces, so no areas to weigh by; give SUM's meshes, not its clouds")
    (mesh,) = surfaces(layout, [])
    return mesh
