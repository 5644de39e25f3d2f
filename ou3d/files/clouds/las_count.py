"""How many points a LAS or LAZ file holds. A writer that appends, or is stopped, leaves a stale count behind."""

from bisect import bisect_left

import numpy as np

from ou3d.files.clouds import laz
from ou3d.files.clouds.las_layout import Layout

NEARBY = 1 << 24  # steps of a coordinate; bytes that are not a point seldom land this close on all three axes


def count_points(layout: Layout) -> int:
    """Refuses a header that promises too much, before any memory is set aside on its word."""
    end = layout.extended_records[0].start if layout.extended_records else layout.path.stat().st_size
    if end == layout.header["points_at"] and not layout.counts:
        return 0
    if layout.compressed:
        chunks = laz.chunks(layout, end)
        room = sum(points for points, _ in chunks)
    else:
        room, spare = divmod(end - int(layout.header["points_at"]), max(int(layout.header["point_size"]), 1))
    if min(layout.counts, default=0) > room:
        raise ValueError(f"its header promises {min(layout.counts):,} points, but it holds at most {room:,}")
    if room in layout.counts or not room:
        return room
    stated = next((count for count in layout.counts if count <= room), 0)
    return laz.held(layout, chunks, stated) if layout.compressed else _held(layout, stated, room, spare)


def _held(layout: Layout, stated: int, room: int, spare: int) -> int:
    """What follows the stated points may be more of them, zeros for padding, or a vendor's own data."""
    start, size = int(layout.header["points_at"]), int(layout.header["point_size"])

    def record(index: int) -> bytes:
        return layout.between(start + index * size, start + (index + 1) * size)

    if spare and stated:
        last, following = (np.frombuffer(record(index), "<i4", 3).astype(int) for index in (stated - 1, stated))
        if np.abs(following - last).max() > NEARBY:
            return stated
    return bisect_left(range(room), True, stated, key=lambda index: not any(record(index)))
