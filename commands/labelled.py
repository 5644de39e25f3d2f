"""What the commands that write labels share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ou3d.core.errors import UserError
from ou3d.files.clouds import check_writable, labelled_suffix, read_recipe, write_labelled
from ou3d.files.layouts import PointLabels
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, is_stage
from ou3d.pipeline.recoding import Recoder

from .jobs import Job, check_cloud, stage_job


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

        if recoder.enabled:
            raise UserError("a tile's labels are not a cloud yet; give --set-classification to `ou3d merge`")
        tile, made = cloud.path, Recipe("labels", cloud, (), {"recipe": recipe})
        job = stage_job(made, lambda writer: write_tile_labels(writer, tile, label(tile), recoder.scheme, question))
        return replace(job, inputs=[tile, *inputs])

    def write(target: Path) -> None:
        labels = recoder(label(target), cloud.path, cloud.reading, recipe)
        write_labelled(cloud.path, target, labels, cloud.reading)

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
