"""Decompress LAZ safely.

lazrs sets memory aside on the file's word and aborts the process when there is none, so sizes are checked first.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO

import lazrs
import numpy as np

from ou3d.core.errors import UserError, first_line
from ou3d.files.clouds.las_layout import LASZIP, Layout

UNCHUNKED, LAYERED = 1, 3  # the compressors of the earliest files, and of point formats 6-10
STANDARD_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format; each extra byte adds one
LARGEST_PARALLEL_CHUNK = 5_000_000  # the parallel decoder holds whole chunks


def chunks(layout: Layout, end: int) -> list[tuple[int, int]]:
    """The most points that each chunk can hold, and its bytes. The compressed data stops at `end`."""
    laszip = next(iter(layout.data(LASZIP)), b"")
    with _contained(layout):
        settings = lazrs.LazVlr(laszip)
    if settings.item_size() != layout.header["point_size"]:
        raise ValueError("its header and its compression record disagree on the size of a point")
    if laszip[0] == UNCHUNKED:
        if not layout.counts:
            raise ValueError("its header does not count its points")
        return [(layout.counts[0], 0)]
    start, size = int(layout.header["points_at"]), layout.path.stat().st_size
    table_at = int.from_bytes(layout.between(start, start + 8), "little", signed=True)
    if table_at == -1:  # written to a stream, so the position comes last
        table_at = int.from_bytes(layout.between(size - 8, size), "little", signed=True)
    if not start < table_at <= end - 8:
        raise ValueError("it is cut short")
    if int.from_bytes(layout.between(table_at + 4, table_at + 8), "little") > (table_at - start) // 4:
        raise ValueError("its chunk table is damaged")
    with layout.path.open("rb") as file:
        file.seek(start)
        with _contained(layout):
            table = lazrs.read_chunk_table(file, settings)
        if sum(length for _, length in table) > table_at - start:
            raise ValueError("its chunk table is damaged")
        if laszip[0] == LAYERED:
            return [(min(points, _layered_count(layout, file, length)), length) for points, length in table if length]
    return table


def held(layout: Layout, table: list[tuple[int, int]], stated: int) -> int:
    """The number of points in these chunks, of which the header counts `stated`."""
    laszip, (most, length) = layout.data(LASZIP)[0], table[-1]
    earlier = sum(points for points, _ in table[:-1])
    if laszip[0] == LAYERED or lazrs.LazVlr(laszip).uses_variable_size_chunks():
        return earlier + most
    if length < layout.header["point_size"]:
        return earlier
    start = int(layout.header["points_at"]) + 8 + sum(length for _, length in table[:-1])
    with _contained(layout):
        return earlier + _last_count(layout.between(start, start + length), laszip, max(stated - earlier, 1), most)


@lru_cache(maxsize=1)  # a command opens its input several times
def _last_count(chunk: bytes, laszip: bytes, least: int, most: int) -> int:
    """Point formats 0-5 do not record it, but only the end of a chunk's points needs its last byte."""
    point_size = lazrs.LazVlr(laszip).item_size()

    def needs_last_byte(count: int) -> bool:
        points = np.empty(count * point_size, np.uint8)
        try:
            lazrs.decompress_points_with_chunk_table(chunk[:-1], laszip, points, [(count, len(chunk) - 1)])
        except lazrs.LazrsError:
            return True
        return False

    if least > LARGEST_PARALLEL_CHUNK or needs_last_byte(least):
        return least
    return bisect_left(range(min(most, LARGEST_PARALLEL_CHUNK)), True, least, key=needs_last_byte)


def decoder(layout: Layout, file: BinaryIO) -> Callable[[np.ndarray], None]:
    """A function that fills an array of bytes with the next points."""
    laszip = layout.data(LASZIP)[0]
    with _contained(layout):
        settings = lazrs.LazVlr(laszip)
        small_chunks = settings.uses_variable_size_chunks() or settings.chunk_size() <= LARGEST_PARALLEL_CHUNK
        parallel = laszip[0] != UNCHUNKED and small_chunks
        decompressor = (lazrs.ParLasZipDecompressor if parallel else lazrs.LasZipDecompressor)(file, laszip)

    def decode(points: np.ndarray) -> None:
        with _contained(layout):
            decompressor.decompress_many(points.reshape(-1))

    return decode


def _layered_count(layout: Layout, file: BinaryIO, length: int) -> int:
    """Step over one chunk. It begins with a raw point, its number of points and the size of each layer."""
    start, point_size, point_format = file.tell(), int(layout.header["point_size"]), layout.point_format
    layers = STANDARD_LAYERS[point_format.id] + point_size - point_format.size
    file.seek(start + point_size)
    count, *sizes = np.frombuffer(file.read(4 * (1 + layers)), "<u4").tolist()
    if sum(sizes) > length:
        raise ValueError("one of its chunks is damaged")
    file.seek(start + length)
    return count


@contextmanager
def _contained(layout: Layout) -> Iterator[None]:
    """lazrs's errors and panics, which are not of class Exception, as a UserError."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ not in ("PanicException", "LazrsError"):
            raise
        raise UserError(
            f"{layout.path} cannot be decompressed ({first_line(error)}): it is damaged, cut short or of an early "
            "LAZ version; copy it again, or rewrite it with laszip or PDAL"
        ) from error
