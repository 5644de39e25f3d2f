"""Views cut into the encoder's windows. Each costs the same however little it shows, so emptier ones are packed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ou3d.views.aim import WINDOW

EMPTIEST = 0.01  # share of a window that regions must cover for it to be encoded
BLOCK = 16  # pixels on a side of what is moved as one: the default encoder's patch


def busy_windows(rgb: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours [windows, WINDOW, WINDOW, 3] and the regions of those that show enough."""
    images, regions = _cut(rgb, 128), _cut(region, -1)
    covered = (regions >= 0).mean(axis=(1, 2))
    busy = (covered > 0) & (covered >= min(EMPTIEST, covered.max()))
    return images[busy], regions[busy]


def packed(images: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fewer windows: what some showed is moved, whole, into the empty parts of fuller ones, which are overwritten.

    Leaving out the empty patches would save as much, but the encoder does badly on anything but a whole picture.
    """
    side = WINDOW // BLOCK
    colours, owners = (each.reshape(-1, side, BLOCK, side, BLOCK, *each.shape[3:]) for each in (images, regions))
    used, left = (owners >= 0).any(axis=(2, 4)), np.zeros(0, int)
    for window in np.argsort(-used.sum(axis=(1, 2)), kind="stable"):
        rows, columns = np.nonzero(used[window])
        down, across = rows - rows.min(), columns - columns.min()
        spots = sliding_window_view(used[left], (down.max() + 1, across.max() + 1), (1, 2))
        if not len(free := np.argwhere(~spots[..., down, across].any(axis=-1))):
            left = np.append(left, window)
            continue
        host, i, j = free[free[:, 0] == free[0, 0]][-1]  # as far as can be from where windows tend to be filled
        used[left[host], i + down, j + across] = True
        for blocks in (colours, owners):
            blocks[left[host], i + down, :, j + across] = blocks[window, rows, :, columns]
    return images[left], regions[left]


def _cut(image: np.ndarray, fill: int) -> np.ndarray:
    """Padded on the right and below."""
    padding = [(0, -side % WINDOW) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
    rows = np.pad(image, padding, constant_values=fill)
    rows = rows.reshape(len(rows) // WINDOW, WINDOW, -1, WINDOW, *image.shape[2:])
    return rows.swapaxes(1, 2).reshape(-1, WINDOW, WINDOW, *image.shape[2:])
