"""Each tile's labels, and their way back into the order of the original files."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import SHORT
from ou3d.files.layouts import PointLabels
from ou3d.files.layouts.tiles import Manifest, Origins, TileLabels
from ou3d.files.stage import Stage, StageWriter
from ou3d.language.scheme import Class, Scheme
from ou3d.pipeline.tiling.cut import tile_path


def write_tile_labels(writer: StageWriter, tile: Path, labels: PointLabels, scheme: Scheme, question: str) -> None:
    origins = Stage(tile, "tile").read("tile/origins", Origins)
    core = origins.index >= 0
    kept = PointLabels(labels.label[core], labels.score[core], labels.height[core])
    classes = json.dumps(asdict(scheme))
    writer.write("labels", TileLabels(classes, question, Origins(origins.file[core], origins.index[core]), kept))
    writer.summary |= {"points": len(kept.label), "question": question}


class Results:
    """The labels files that answer for a manifest's tiles. Stage files of other kinds are passed over."""

    def __init__(self, manifest: Manifest, paths: Iterable[Path]) -> None:
        self.manifest = manifest
        number = {fingerprint.decode()[:SHORT]: number for number, fingerprint in enumerate(manifest.fingerprints)}
        self.tiles: dict[int, Stage] = {}
        stages = [stage for stage in map(Stage, paths) if stage.recipe.kind == "labels"]
        for stage in stages:
            if stage.cloud.fingerprint[:SHORT] not in number:
                raise UserError(f"{stage.path} is for a tile of another manifest; leave it out, or make it again")
            if stage.summary["question"] != stages[0].summary["question"]:
                raise UserError(
                    f"{stage.path} and {stages[0].path} have different words or options, or versions of ou3d; redo one"
                )
            self.tiles[number[stage.cloud.fingerprint[:SHORT]]] = stage
        if not stages:
            raise UserError("there are no labels files to merge; run `ou3d segment` or `ou3d query` on the tiles first")
        stored = json.loads(stages[0].read("labels/scheme", str))
        self.scheme = Scheme(tuple(Class(**each) for each in stored["classes"]), stored["exhaustive"])

    def of(self, file: int) -> list[Stage]:
        needed = self.manifest.holds[self.manifest.holds[:, 1] == file, 0].tolist()
        if missing := [tile for tile in needed if tile not in self.tiles]:
            names = ", ".join(tile_path(Path(), tile).stem for tile in missing)
            shards = ",".join(map(str, sorted({tile % self.manifest.shards for tile in missing})))
            raise UserError(f"no labels for {names}; run shards {shards} again")
        return [self.tiles[tile] for tile in needed]


def gather(tiles: Iterable[Path], file: int, count: int, scratch: Path) -> PointLabels:
    """The labels of one original file, on disk, from the labels files of the tiles that answer for it."""
    gathered = PointLabels(*(_on_disk(count, dtype, scratch) for dtype in (np.uint16, np.float32, np.float16)))
    for path in tiles:
        tile = Stage(path, "labels").read("labels", TileLabels)
        own = tile.origins.file == file
        for name in ("label", "score", "height"):
            getattr(gathered, name)[tile.origins.index[own]] = getattr(tile.labels, name)[own]
    return gathered


def _on_disk(count: int, dtype: type, folder: Path) -> np.ndarray:
    with tempfile.TemporaryFile(dir=folder) as file:
        # Written out, not left sparse: through a mapping, a full disk would kill the process.
        for start in range(0, count, 1 << 20):
            file.write(np.zeros(min(count - start, 1 << 20), dtype).data)
        file.flush()
        return np.memmap(file, dtype, "r+")
