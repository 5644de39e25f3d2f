"""The first triangle that each ray strikes, through a hierarchy of boxes. (Embree has no wheel for Linux on Arm.)"""

import numpy as np

from ou3d.core.jit import jit

LEAF = 4  # triangles
NUDGE = 1e-5  # of a triangle's size, so that no ray slips between two that share an edge


class Hierarchy:
    def __init__(self, triangles: np.ndarray) -> None:
        self.order, self.spans, self.boxes = _build(triangles)
        self.triangles = triangles[self.order]

    def __call__(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each ray's triangle, or -1, and the distance to it."""
        rays = np.stack(np.broadcast_arrays(origins, directions), 1, dtype=np.float32)
        triangle, distance = _cast(rays, self.triangles, self.spans, self.boxes)
        return np.where(triangle < 0, -1, self.order[triangle]), distance


@jit
def _build(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triangles' order; each node's span of them and first child (0 for none); and its box's two corners."""
    centres, order = triangles[:, 0] + triangles[:, 1] + triangles[:, 2], np.arange(len(triangles))
    spans, count, node = np.zeros((2 * len(order), 3), np.int32), 1, 0
    spans[0, 1] = len(order)
    while node < count:
        start, end, _ = spans[node]
        if end - start > LEAF:
            widest: float | np.float32
            middle: float | np.float32
            axis, widest, middle = 0, -1.0, 0.0
            for each in range(3):
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for i in range(start, end):
                    low, high = min(low, centres[i, each]), max(high, centres[i, each])
                if high - low > widest:
                    axis, widest, middle = each, high - low, (low + high) / 2
            cut = start
            for i in range(start, end):
                if centres[i, axis] < middle:
                    order[i], order[cut] = order[cut], order[i]
                    for each in range(3):
                        centres[i, each], centres[cut, each] = centres[cut, each], centres[i, each]
                    cut += 1
            cut = cut if start < cut < end else (start + end) // 2
            spans[count, 0], spans[count, 1], spans[count + 1, 0], spans[count + 1, 1] = start, cut, cut, end
            spans[node, 2], count = count, count + 2
        node += 1
    boxes = np.empty((count, 2, 3), np.float32)
    for node in range(count - 1, -1, -1):
        start, end, child = spans[node]
        for axis in range(3):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for i in range(child, child + 2) if child else range(0):
                low, high = min(low, boxes[i, 0, axis]), max(high, boxes[i, 1, axis])
            for i in range(0) if child else range(3 * start, 3 * end):
                value = triangles[order[i // 3], i % 3, axis]
                low, high = min(low, value - np.float32(1e-3)), max(high, value + np.float32(1e-3))
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
    return order, spans[:count], boxes


@jit
def _cast(
    rays: np.ndarray, triangles: np.ndarray, spans: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    struck, distance, stack = np.full(len(rays), -1), np.empty(len(rays), np.float32), np.empty(256, np.int32)
    for ray in range(len(rays)):
        origin, direction = _row(rays, ray, 0), _row(rays, ray, 1)
        one, tiny = np.float32(1), np.float32(1e-20)
        inverse = (one / (direction[0] + tiny), one / (direction[1] + tiny), one / (direction[2] + tiny))
        nearest, depth, stack[0] = np.float32(1e30), 1, 0
        while depth:
            depth -= 1
            start, end, child = spans[stack[depth], 0], spans[stack[depth], 1], spans[stack[depth], 2]
            if child:
                first = _entry(_row(boxes, child, 0), _row(boxes, child, 1), origin, inverse)
                second = _entry(_row(boxes, child + 1, 0), _row(boxes, child + 1, 1), origin, inverse)
                stack[depth] = child + (first < second)  # the further one waits
                depth += max(first, second) < nearest
                stack[depth] = child + (first >= second)
                depth += min(first, second) < nearest
                continue
            for i in range(start, end):
                reach = _strike(_row(triangles, i, 0), _row(triangles, i, 1), _row(triangles, i, 2), origin, direction)
                if 0 < reach < nearest:
                    nearest, struck[ray] = reach, i
        distance[ray] = nearest
    return struck, distance


@jit
def _entry(low: tuple, high: tuple, origin: tuple, inverse: tuple) -> np.float32:
    """How far along a ray it enters a box; infinite if it never does."""
    x0, y0, z0 = _times(_minus(low, origin), inverse)
    x1, y1, z1 = _times(_minus(high, origin), inverse)
    near = max(min(x0, x1), min(y0, y1), min(z0, z1), np.float32(0))
    return near if near <= min(max(x0, x1), max(y0, y1), max(z0, z1)) else np.float32(np.inf)


@jit
def _strike(a: tuple, b: tuple, c: tuple, origin: tuple, direction: tuple) -> np.float32:
    """How far along a ray a triangle is, or 0 (Möller and Trumbore 1997)."""
    first, second, offset = _minus(b, a), _minus(c, a), _minus(origin, a)
    p, q = _cross(direction, second), _cross(offset, first)
    scale = np.float32(1) / _dot(first, p)
    u, v = _dot(offset, p) * scale, _dot(direction, q) * scale
    return _dot(second, q) * scale if u > -NUDGE and v > -NUDGE and u + v < 1 + NUDGE else np.float32(0)


_row = jit(lambda table, i, j: (table[i, j, 0], table[i, j, 1], table[i, j, 2]))
_minus = jit(lambda a, b: (a[0] - b[0], a[1] - b[1], a[2] - b[2]))
_times = jit(lambda a, b: (a[0] * b[0], a[1] * b[1], a[2] * b[2]))
_dot = jit(lambda a, b: a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
_cross = jit(lambda a, b: (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]))
