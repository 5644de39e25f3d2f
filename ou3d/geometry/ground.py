"""The ground under a cloud.

The lowest point of each raster cell is a candidate. Openings of growing width pick safe seeds, raised
platforms too wide for them (halls) are struck out, and the ground then grows from the seeds wherever it
continues its own slope, but not out over decks that fall away on both sides (bridges).
"""

import numpy as np
from scipy import ndimage

from ou3d.core.jit import jit
from ou3d.geometry.groups import connected_groups, group_cells, group_members

BLOCK, MARGIN = 1000, 100  # cells: rasters stay small however far apart the points lie
OPENINGS = (1, 2, 3, 4, 6, 8, 11, 14, 18, 23)  # radii in cells
SEED_SLOPE = 0.12  # a rise over an opening's radius steeper than this is no safe seed
STEP = 0.45  # cells: the largest rise between neighbours on one continuous surface
WALL = 2.0  # cells: the least drop that counts as an edge
WIDEST_DECK, WIDEST_ROOF = 40, 90  # cells


def height_above_ground(xyz: np.ndarray, trusted: np.ndarray, cell: float) -> np.ndarray:
    """Height [N] in metres, measured square to the ground's slope. Only `trusted` points may define the ground."""
    height = np.zeros(len(xyz), np.float32)
    points = xyz / np.float32(cell)
    block = np.floor(points[:, :2] / BLOCK).astype(np.int64)
    for core in group_members(group_cells(block)):
        centre = (block[core[0]] + 0.5) * BLOCK
        near = trusted & (np.abs(points[:, 0] - centre[0]) < BLOCK / 2 + MARGIN)
        near &= np.abs(points[:, 1] - centre[1]) < BLOCK / 2 + MARGIN
        if near.any():
            shift = np.append(np.floor(points[near, :2].min(0)), np.float32(0))
            low = _lowest_points(points[near] - shift)
            height[core] = _heights(points[core] - shift, _planes(low, _ground_cells(low)))
    return height * np.float32(cell)


def _ground_cells(low: np.ndarray) -> np.ndarray:
    low[_wells(low[..., 2].copy())] = np.nan
    z = low[..., 2]
    allowed = ~_raised(z, 0.5) & ~_spanned(z)
    seeds = _survives_openings(z) & allowed
    if not seeds.any():
        seeds = z == np.nanmin(z)
    ground = _grow(low, seeds & ~_pits(z, seeds), allowed)
    # With everything else out of the way, ground that was taken from the middle of a roof stands alone.
    return ground & ~_raised(np.where(ground, z, np.nan), 0.7)


def _heights(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    i, j = np.clip(np.floor(points[:, :2]).astype(int), 0, np.array(planes.shape[:2]) - 1).T
    level, slope_x, slope_y = planes[i, j].T
    above = points[:, 2] - level - slope_x * (points[:, 0] - i - 0.5) - slope_y * (points[:, 1] - j - 0.5)
    return above / np.sqrt(1 + slope_x**2 + slope_y**2)


@jit
def _lowest_points(points: np.ndarray) -> np.ndarray:
    """Raster [X, Y, 3] of the lowest point in each cell; NaN where there is none."""
    low = np.full((int(points[:, 0].max()) + 1, int(points[:, 1].max()) + 1, 3), np.nan, np.float32)
    for x, y, z in points:
        i, j = int(x), int(y)
        if not low[i, j, 2] <= z:
            low[i, j, 0], low[i, j, 1], low[i, j, 2] = x, y, z
    return low


@jit
def _wells(z: np.ndarray, radius: int = 4) -> np.ndarray:
    """Cells far below all but one of many around them: low noise. Even under forest, ground has more company."""
    wells = np.zeros(z.shape, np.bool_)
    for i, j in np.argwhere(np.isfinite(z)):
        level = higher = 0
        for a in range(max(i - radius, 0), min(i + radius + 1, z.shape[0])):
            for b in range(max(j - radius, 0), min(j + radius + 1, z.shape[1])):
                level, higher = level + (z[a, b] < z[i, j] + WALL), higher + (z[a, b] >= z[i, j] + WALL)
            if level > 2:
                break
        wells[i, j] = level <= 2 and higher >= 20
    return wells


def _survives_openings(z: np.ndarray) -> np.ndarray:
    """Cells that no opening lowers by more than a gentle slope explains (Pingel et al. 2013)."""
    survives, last = np.isfinite(z), z
    for radius in OPENINGS:
        eroded = ndimage.minimum_filter(np.nan_to_num(last, nan=np.inf), 2 * radius + 1, mode="nearest")
        opened = ndimage.maximum_filter(np.where(np.isfinite(z), eroded, -np.inf), 2 * radius + 1, mode="nearest")
        survives &= last - opened <= 0.1 + SEED_SLOPE * radius
        last = np.where(np.isfinite(z), opened, np.nan)
    return survives


def _nearest(z: np.ndarray, known: np.ndarray) -> np.ndarray:
    return z[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]


def _raised(z: np.ndarray, share: float) -> np.ndarray:
    """Cells of continuous surfaces that drop like a wall along more than a `share` of their rim."""
    index = np.arange(z.size).reshape(z.shape)
    a, b = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
    z = _nearest(z, np.isfinite(z)).ravel()  # scans leave a shadow at the foot of a wall
    joined = np.abs(z[a] - z[b]) < STEP
    surface = connected_groups(z.size, a[joined], b[joined])
    rim = surface[a] != surface[b]
    a, b = np.append(a[rim], b[rim]), np.append(b[rim], a[rim])

    def tally(cells: np.ndarray) -> np.ndarray:
        return np.bincount(surface[cells], minlength=z.size)

    falls = tally(a[z[a] - z[b] > WALL])
    # What lies past the raster's edge is unknown, so that part of a rim counts half.
    length = tally(a) + tally(np.concatenate([index[0], index[-1], index[:, 0], index[:, -1]])) / 2
    raised = falls > share * length
    annexed = tally(a[raised[surface[b]] & (z[b] > z[a])])  # an annexe leans on something higher
    raised |= (falls > share * (length - annexed)) & (falls > share * length / 2)
    return raised[surface].reshape(index.shape)


def _pits(z: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Seeds far below most of the seeds around them: low noise on a slope, or in a clump."""
    return z < ndimage.median_filter(_nearest(z, seeds), 5) - 1


@jit
def _spanned(z: np.ndarray) -> np.ndarray:
    """Cells on a level stretch that ends in a drop both ways: one short stretch (a deck) or two long (a roof)."""
    spanned = np.zeros(z.shape, np.bool_)
    for i, j in np.argwhere(np.isfinite(z)):
        votes = 0
        for di, dj in ((1, 0), (0, 1), (1, 1), (1, -1)):
            ahead = _steps_to_drop(z, i, j, di, dj, WIDEST_ROOF)
            behind = _steps_to_drop(z, i, j, -di, -dj, WIDEST_ROOF - ahead) if ahead else 0
            if behind:
                votes += 2 if ahead + behind <= WIDEST_DECK else 1
        spanned[i, j] = votes >= 2
    return spanned


@jit
def _steps_to_drop(z: np.ndarray, i: int, j: int, di: int, dj: int, most: int) -> int:
    """How far a level walk gets before it falls; 0 if it climbs, descends gently or never falls."""
    start = last = z[i, j]
    for step in range(1, most):
        i, j = i + di, j + dj
        if not (0 <= i < z.shape[0] and 0 <= j < z.shape[1]) or z[i, j] > start + WALL:
            break
        if z[i, j] < min(last, start) - WALL:
            return step
        if z[i, j] < start - WALL / 2:
            break
        if np.isfinite(z[i, j]):
            last = z[i, j]
    return 0


@jit
def _local_plane(low: np.ndarray, ground: np.ndarray, i: int, j: int, radius: int) -> tuple[float, ...]:
    """Level at the centre of cell (i, j), two slopes and total weight of the plane through nearby ground."""
    total = sx = sy = sz = xx = xy = yy = xz = yz = 0.0
    for a in range(max(i - radius, 0), min(i + radius + 1, low.shape[0])):
        for b in range(max(j - radius, 0), min(j + radius + 1, low.shape[1])):
            if ground[a, b]:
                x, y, z = low[a, b, 0] - i - 0.5, low[a, b, 1] - j - 0.5, float(low[a, b, 2])
                w = 1 / (0.5 + x * x + y * y) ** 2
                total, sx, sy, sz = total + w, sx + w * x, sy + w * y, sz + w * z
                xx, xy, yy, xz, yz = xx + w * x * x, xy + w * x * y, yy + w * y * y, xz + w * x * z, yz + w * y * z
    if total == 0:
        return np.nan, 0.0, 0.0, 0.0
    sx, sy, sz = sx / total, sy / total, sz / total
    damping = 0.02  # levels the plane where the cells lie along a line
    xx, xy, yy = xx / total - sx * sx + damping, xy / total - sx * sy, yy / total - sy * sy + damping
    xz, yz = xz / total - sx * sz, yz / total - sy * sz
    slope_x, slope_y = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
    return sz - slope_x * sx - slope_y * sy, slope_x, slope_y, total


@jit
def _grow(low: np.ndarray, seeds: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Add cells that continue the plane of the ground beside them, until none is left."""
    ground, radius = seeds.copy(), 3
    due = np.ones(ground.shape, np.bool_)
    while True:
        joining = []
        for i, j in np.argwhere(due & allowed & ~ground & np.isfinite(low[:, :, 2])):
            level, slope_x, slope_y, weight = _local_plane(low, ground, i, j, radius)
            above = low[i, j, 2] - level - slope_x * (low[i, j, 0] - i - 0.5) - slope_y * (low[i, j, 1] - j - 0.5)
            slack = 0.2 + 0.6 * min(np.hypot(slope_x, slope_y), 1.5)  # steep ground is also rough
            if weight > 0.05 and -1 - slack < above < slack:
                joining.append((i, j))
        if not joining:
            return ground
        due[:] = False
        for i, j in joining:
            ground[i, j] = True
            due[max(i - radius, 0) : i + radius + 1, max(j - radius, 0) : j + radius + 1] = True


def _planes(low: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Raster [X, Y, 3] of the ground's level and slopes, carried smoothly under whatever hides it."""
    planes = _planes_beside_ground(low, ground)
    hidden = np.isnan(planes[..., 0])
    planes[hidden, 0] = _fill(planes[..., 0])[hidden]
    return planes


@jit
def _planes_beside_ground(low: np.ndarray, ground: np.ndarray) -> np.ndarray:
    planes = np.zeros(low.shape, np.float32)
    for i, j in np.ndindex(ground.shape):
        level, slope_x, slope_y, weight = _local_plane(low, ground, i, j, 2)
        planes[i, j] = (level, slope_x, slope_y) if weight > 0.2 else (np.nan, 0.0, 0.0)
    return planes


def _fill(z: np.ndarray) -> np.ndarray:
    """Fill NaN from a pyramid of means."""
    if not np.isnan(z).any():
        return z
    blocks = np.pad(z, ((0, z.shape[0] % 2), (0, z.shape[1] % 2)), constant_values=np.nan)
    blocks = blocks.reshape(len(blocks) // 2, 2, -1, 2)
    count = np.isfinite(blocks).sum((1, 3))
    coarse = _fill(np.nansum(blocks, (1, 3)) / np.where(count, count, np.nan))
    fine = ndimage.zoom(coarse, 2, order=1, mode="nearest", grid_mode=True)
    return np.where(np.isnan(z), fine[: z.shape[0], : z.shape[1]], z)
