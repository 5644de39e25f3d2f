"""Records of cells, kept on disk in square blocks, so that a site of any size can be worked through."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from ou3d.geometry.groups import group_cells, group_members

Block = tuple[int, ...]


class Blocks:
    """`dtype` has a field "at" with the cell, and a block is `side` cells wide."""

    def __init__(self, folder: Path, dtype: np.dtype, side: int) -> None:
        self.folder, self.dtype, self.side = Path(mkdtemp(dir=folder)), dtype, side
        self.filled: set[Block] = set()
        self.bounds = np.zeros((0, 2), np.int64)  # the lowest cell and the highest

    def add(self, records: np.ndarray) -> None:
        ends = np.vstack([self.bounds, records["at"].min(0), records["at"].max(0)])
        self.bounds = np.stack([ends.min(0), ends.max(0)])
        for block, members in self.split(records["at"]):
            self.filled.add(block)
            with self.path(block).open("ab") as file:
                file.write(records[members].tobytes())

    def split(self, at: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
        """The blocks that some cells [N, 2] are in, each with its rows."""
        blocks = at // self.side
        for members in group_members(group_cells(blocks)) if len(at) else ():
            yield tuple(blocks[members[0]].tolist()), members

    def read(self, block: Block, margin: int = 0) -> np.ndarray:
        """With the records within `margin` cells of it."""
        low, reach = np.array(block) * self.side - margin, -(-margin // self.side)
        steps = np.array(list(np.ndindex(2 * reach + 1, 2 * reach + 1))) - reach
        found = [np.zeros(0, self.dtype)]
        for each in sorted(self.filled.intersection(map(tuple, (block + steps).tolist()))):
            records = np.fromfile(self.path(each), self.dtype)
            offset = records["at"] - low
            found.append(records[((offset >= 0) & (offset < self.side + 2 * margin)).all(axis=1)])
        return np.concatenate(found)

    def path(self, block: Block) -> Path:
        return self.folder / "{}_{}".format(*block)
