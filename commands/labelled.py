"""What the commands that write a labelled cloud share."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ou3d.files.clouds import OUTPUT_SUFFIXES, check_writable, read_recipe, write_labelled
from ou3d.files.layouts import PointLabels
from ou3d.files.provenance import CloudLink
from ou3d.labelling import Recoder

from .jobs import Job, stem


def labelled_job(
    cloud: CloudLink, recipe: str, recoder: Recoder, label: Callable[[], PointLabels], inputs: Sequence[Path] = ()
) -> Job:
    def write(target: Path) -> None:
        labels = recoder(label(), cloud.path, cloud.reading, recipe)
        write_labelled(cloud.path, target, labels, cloud.reading)

    suffix = cloud.path.suffix if cloud.path.suffix.lower() in OUTPUT_SUFFIXES else ".laz"
    return Job(
        name=f"{stem(cloud.path)}.labelled{suffix}",
        name_in_folder=stem(cloud.path) + suffix,
        inputs=[cloud.path, *inputs],
        write=write,
        is_current=lambda target: read_recipe(target) == recipe,
        check=lambda target: check_writable(cloud.path, target, cloud.reading, recoder.codes),
    )
