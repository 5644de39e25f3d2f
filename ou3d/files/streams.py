"""The streams through which HDF5 reads and writes, which keep from it what it cannot survive."""

import io
import struct
from typing import Any

HEAP = b"GCOL\x01\0\0\0"  # the start of a "global heap collection", in the HDF5 specification's words
ENTRY = struct.Struct("<H6xQ")  # a string's number and size. The heap's own header has its size in the same place


class CheckedReader(io.BufferedReader):
    """Checks the heaps that hold strings. They alone have no checksum, and HDF5 loops for ever on zeros in one."""

    def readinto(self, buffer: Any) -> int:
        start, size = self.tell(), super().readinto(buffer)
        head = bytes(memoryview(buffer)[: ENTRY.size])
        if size >= ENTRY.size and head.startswith(HEAP):
            length = min(ENTRY.unpack(head)[1], self.seek(0, io.SEEK_END) - start)
            self.seek(start)
            if not _is_whole(self.read(length)):
                raise OSError("some of its text is lost")
            self.seek(start + size)
        return size


def _is_whole(heap: bytes) -> bool:
    at = ENTRY.size
    while at + ENTRY.size <= len(heap):
        number, size = ENTRY.unpack_from(heap, at)
        if not number:  # the free space, which comes last
            return at + size == len(heap)
        at += ENTRY.size
        if 0 in heap[at : at + size]:
            return False
        at += size + -size % 8
    return at <= len(heap)


class GuardedWriter(io.FileIO):
    """Holds back a failed write, such as on a full disk, since HDF5 crashes when told of one."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)  # which would keep HDF5's freed buffer in view
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)

    def check(self) -> None:
        if self.failure:
            raise self.failure
