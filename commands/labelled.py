"""What the commands that write labels share."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Labels, check_writable, labelled_suffix, read_recipe, write_labelled
from ou3d.files.layouts import PointLabels
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, is_stage
from ou3d.pipeline.recoding import Recoder

from .jobs import Job, check_cloud, stage_job

PIECE = 10_000_000  # points that are counted at once


def labelled_job(
    cloud: CloudLink,
    recipe: str,
    recoder: Recoder,
    label: Callable[[Path], PointLabels],
    inputs: Sequence[Path] = (),
    question: str = "",
) -> Job:
    """`label` is told where the output goes. A tile's labels go to a stage file for `merge`, marked with `question`."""
    if is_stage(cloud.path):
        from ou3d.pipeline.tiling.merge import write_tile_labels

        if recoder.enabled or recoder.with_objects or recoder.with_height:
            raise UserError(
                "a tile's labels are not a cloud yet; give --set-classification, --objects or --height to `ou3d merge`"
            )
        tile, made = cloud.path, Recipe("labels", cloud, (), {"recipe": recipe})
        job = stage_job(made, lambda writer: write_tile_labels(writer, tile, label(tile), recoder.scheme, question))
        return replace(job, inputs=[tile, *inputs])

    def write(target: Path) -> None:
        labels = recoder(label(target), cloud.path, cloud.reading, recipe)
        write_labelled(cloud.path, target, labels, cloud.reading)
        _print_counts(labels)

    suffix = labelled_suffix(cloud.path)
    return Job(
        name=f"{cloud.stem}.labelled{suffix}",
        name_in_folder=cloud.stem + suffix,
        inputs=[cloud.path, *inputs],
        write=write,
        is_current=lambda target: read_recipe(target) == recipe,
        check=lambda target: check_writable(cloud.path, target, cloud.reading, recoder.codes),
        check_input=lambda: check_cloud(cloud),
    )


def _print_counts(labels: Labels) -> None:
    counts, things = np.zeros(len(labels.names) + 1, int), np.zeros(0, np.int64)
    for start in range(0, len(labels.label), PIECE):
        piece = labels.label[start : start + PIECE]
        counts += np.bincount(piece, minlength=len(counts))
        if labels.object is not None:
            owner = labels.object[start : start + PIECE].astype(np.int64)
            things = np.union1d(things, (owner * len(counts) + piece)[owner > 0])
    objects, names = np.bincount(things % len(counts), minlength=len(counts)), ("(none)", *labels.names)
    for label in [*range(1, len(counts)), *[0] * bool(counts[0])]:
        note = f"{objects[label]:9,} objects" if objects[label] else "" if counts[label] else "  nothing was found"
        name = names[label].ljust(max(map(len, names)))
        print(f"  {name} {counts[label]:13,} {counts[label] / counts.sum():7.1%}{note}", file=sys.stderr)
