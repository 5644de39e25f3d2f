"""The archives that the benchmarks' servers score their hidden test sets from."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ou3d.files.atomic import atomic
from ou3d.files.clouds import read_labels
from ou3d.files.clouds.nuscenes import find_scan
from ou3d.language.scheme import read_scheme

Entry = tuple[str, bytes]  # a file of the archive
Names = dict[str, str]  # the true class that each predicted one stands for, as in a report's `matches`


def write_archive(path: Path, entries: Iterable[Entry]) -> None:
    with atomic(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)


def sensaturban(labelled: Sequence[Path], match: Names) -> Iterator[Entry]:
    """One byte for each point, 0 to 12."""
    for path in labelled:
        yield f"{path.stem}.label", _rows(path, "sensaturban", match).tobytes()


def scannet(labelled: Sequence[Path], match: Names) -> Iterator[Entry]:
    """One line for each vertex, with its NYU40 code."""
    codes = np.array([f"{each.code}\n" for each in read_scheme("scannet").classes])
    for path in labelled:
        yield f"{path.stem.removesuffix('_vh_clean_2')}.txt", "".join(codes[_rows(path, "scannet", match)]).encode()


def nuscenes(labelled: Sequence[Path], match: Names, root: Path) -> Iterator[Entry]:
    """One byte for each point, 1 to 16, under the scan's token. The 2D teachers count as external data."""
    uses = {"use_camera": True, "use_lidar": True, "use_radar": False, "use_map": False, "use_external": True}
    yield "test/submission.json", json.dumps({"meta": uses}).encode()
    for path in labelled:
        _, frame = find_scan(path.with_suffix(".pcd.bin"), root)
        yield f"lidarseg/test/{frame['token']}_lidarseg.bin", (_rows(path, "nuscenes", match) + 1).tobytes()


def _rows(path: Path, scheme: str, match: Names) -> np.ndarray:
    """Each point's place in the scheme. A server takes no blanks, so points with no class get the first."""
    labels, names = read_labels(path), read_scheme(scheme).names
    rows = [names.index(match[name]) if name in match else 0 for name in labels.names]
    return np.array([0, *rows], np.uint8)[labels.label]
