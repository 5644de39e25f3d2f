"""As many points as a picture can show, from a cloud of any size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ou3d.core.progress import track
from ou3d.files.clouds import Cloud, Labels, metre_converter, read_chunks, unusable
from ou3d.files.clouds.classes import Classes
from ou3d.files.clouds.model import CHUNK
from ou3d.geometry.points import Points
from ou3d.language.scheme import read_scheme
from ou3d.pictures.palette import height_colours
from ou3d.settings import Reading


@dataclass(frozen=True)
class Sample:
    xyz: np.ndarray  # [N, 3], metres, Z up
    rgb: np.ndarray  # uint8 [N, 3]; made from height if the cloud has none
    coloured: bool
    labels: Labels  # without names if the cloud is not labelled
    counts: np.ndarray  # [1 + classes]: the points with each label in the whole cloud
    row: np.ndarray  # [N]: where each point is in the file


def classes_of(path: Path, reading: Reading, scheme: str | None = None) -> Classes:
    """Someone else's classification is taken to follow `scheme`, or else ASPRS."""
    return Classes(path, reading, {each.name: each.every_code for each in read_scheme(scheme or "asprs").classes})


def labelled_chunks(classes: Classes, reading: Reading, size: int = CHUNK) -> Iterator[tuple[Cloud, Labels]]:
    """A cloud and its labels, piece by piece. One that has no classes has only label 0."""
    path, labelled = classes.path, classes.chunks(size)
    for cloud in track(read_chunks(path, reading, size), path.name, -(-classes.source.count // size)):
        blank = Labels(np.zeros(len(cloud.xyz), np.uint16), np.zeros(len(cloud.xyz), np.float32), ())
        labels = next(labelled)[1] if classes.names else blank
        if not classes.foreign and (noise := cloud.left_out.get(unusable.NOISE)) is not None:
            cloud.usable[noise] = labels.label[noise] > 0  # if it was labelled, its code does not mean noise
        yield cloud, labels


def sample_cloud(path: Path, reading: Reading, most: int, size: int = CHUNK, classes: Classes | None = None) -> Sample:
    classes = classes or classes_of(path, reading)
    random, counts = np.random.default_rng(0), np.zeros(len(classes.names) + 1, np.int64)
    pieces, start, convert = [], 0, None
    left_out: Counter[str] = Counter()
    for cloud, labels in labelled_chunks(classes, reading, size):
        counts += np.bincount(labels.label, minlength=len(counts))
        left_out += unusable.tally(cloud.left_out)
        if cloud.usable.any():
            convert = convert or metre_converter(cloud, reading)
            points = Points.of(cloud, convert(cloud.xyz))
            kept = np.flatnonzero(points.usable & (random.random(len(cloud.xyz)) < most / classes.source.count))
            rgb = np.zeros((len(kept), 0)) if cloud.rgb is None else cloud.rgb[kept]
            pieces.append((points.xyz[kept], rgb, labels.label[kept], labels.score[kept], start + kept))
        start += len(cloud.xyz)
    if not sum(len(piece[0]) for piece in pieces):
        raise unusable.nothing_usable(path, left_out)
    xyz, rgb, label, score, row = map(np.concatenate, zip(*pieces, strict=True))
    labels = Labels(label, score, classes.names)
    return Sample(xyz, rgb if rgb.size else height_colours(xyz[:, 2]), bool(rgb.size), labels, counts, row)
