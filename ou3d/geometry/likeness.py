"""Which places look alike: what superpoints are cut by, and what labels are smoothed along."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ou3d.core.cpus import cpu_count
from ou3d.core.jit import jit
from ou3d.geometry.groups import group_mean
from ou3d.geometry.neighbourhoods import Neighbourhoods, diffuse
from ou3d.settings.profiles import Profile

PEERS = 32
PEER_CONTRAST, PEER_REACH = 0.3, 40.0  # differences in appearance, and metres, at which likeness fades
CONTACT_CONTRAST = 3.0
RUN = 4096  # rows that stay in the cache while their columns are filled


def appearance(
    near: Neighbourhoods,
    height: np.ndarray,
    shapes: np.ndarray,
    profile: Profile,
    rgb: np.ndarray,
    intensity: np.ndarray | None,
) -> np.ndarray:
    """Float32 [N, D], scaled so that a difference of 1 suggests different things. Column 0 is being off the ground."""
    raised = 1 - shapes[:, : profile.terrain].sum(1)
    solid = raised - shapes[:, profile.shapes.index("vegetation")]
    # Each shape at its own corner of a cube keeps any two apart, in fewer columns than there are shapes.
    corners = np.arange(shapes.shape[1])[:, None] >> np.arange(shapes.shape[1].bit_length()) & 1
    red, green, blue = rgb.T
    reflectance = 0 * height if intensity is None else diffuse(intensity, near.neighbours, raised > 0.5)
    columns = [
        3 * raised,
        np.log1p(np.maximum(height, 0)),
        *((2 * corners.T).astype(np.float32) @ shapes.T),
        *(0.5 * solid * near.normal.T),  # the normals of leaves are noise
        np.sqrt((red + green + blue) / 3) / 2.5,
        (red - green) / 20,
        (green - blue) / 25,
        1.5 * (1 - raised) * reflectance,
    ]
    rows = np.empty((len(height), len(columns)), np.float32)
    for start in range(0, len(rows), RUN):
        np.stack([column[start : start + RUN] for column in columns], 1, rows[start : start + RUN])
    return rows


def contacts(grain: np.ndarray, neighbours: np.ndarray, appearance: np.ndarray) -> sparse.csr_array:
    """The share of each grain's border that each other grain holds, lessened by how unlike they are."""
    look = group_mean(grain, appearance)
    own, other = _crossings(grain, neighbours)
    border = sparse.csr_array((np.ones(len(own), np.float32), (own, other)), (len(look),) * 2)
    border = (border + border.T).tocoo()
    difference = look.take(border.row, 0) - look.take(border.col, 0)
    likeness = np.exp(-0.5 * np.vecdot(difference, difference) / CONTACT_CONTRAST**2) * (np.abs(difference[:, 0]) < 1.5)
    alike = np.bincount(border.row, border.data * (likeness + 0.2), len(look))
    # Shares in steps of 1/64 label no differently, and store in a third of the space.
    share = np.round(64 * border.data * likeness / alike[border.row]).astype(np.float32) / 64
    graph = sparse.csr_array((share, (border.row, border.col)), border.shape)
    graph.eliminate_zeros()
    return graph


@jit
def _crossings(grain: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The two grains [2, N] wherever a point and one of every other neighbour lie in different ones."""
    pairs, count = np.empty((2, neighbours.size // 2 + 1), np.int32), 0
    for i, own in enumerate(grain):
        for j in neighbours[i, 1::2]:
            pairs[0, count], pairs[1, count] = own, grain[j]
            count += own != grain[j]
    return pairs[:, :count]


def looks(part: np.ndarray, xyz: np.ndarray, appearance: np.ndarray) -> np.ndarray:
    return np.hstack([group_mean(part, appearance) / PEER_CONTRAST, group_mean(part, xyz[:, :2]) / PEER_REACH])


def peers(looks: np.ndarray, size: np.ndarray) -> sparse.csr_array:
    """Weights over each part's nearest look-alikes, itself included; larger parts count for more."""
    count = min(PEERS, len(looks))
    distance, peer = cKDTree(looks).query(looks, range(1, count + 1), workers=cpu_count())
    weight = np.exp(-0.5 * distance**2) * np.sqrt(size[peer])
    weight[weight < 0.02 * weight.max(1, keepdims=True)] = 0
    weight = (weight / weight.sum(1, keepdims=True)).astype(np.float16).astype(np.float32)
    starts = np.arange(len(looks) + 1, dtype=np.int32) * count
    graph = sparse.csr_array((weight.ravel(), peer.astype(np.int32).ravel(), starts), (len(looks),) * 2)
    graph.eliminate_zeros()
    graph.sort_indices()
    return graph
