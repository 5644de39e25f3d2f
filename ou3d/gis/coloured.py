"""A cloud whose colours are its classes, which any viewer then shows without being set up."""

from collections.abc import Iterator
from pathlib import Path

from ou3d.files.clouds import Labels, las_new, ply_write
from ou3d.files.clouds.fields import RGB, XYZ, roles
from ou3d.files.clouds.model import LABEL, SCORE, Source, Table
from ou3d.gis.inputs import Inputs

KEPT = (*XYZ, "intensity", "return_number", "number_of_returns", "classification", SCORE)


def write_coloured(inputs: Inputs, path: Path, recipe: str) -> None:
    sources = inputs.sources.values()
    kept = [name for name in KEPT if all(name in roles(source.fields) for source in sources)]

    def tables(size: int) -> Iterator[Table]:
        for source in sources:
            role = roles(source.fields)
            for table in source.tables(size):
                labels = Labels(table[role[LABEL]].astype(int), table[role[SCORE]], source.names)
                label = inputs.relabelled(labels).label
                colours = dict(zip(RGB, inputs.colours[label].T, strict=True))
                yield {name: table[role[name]] for name in kept} | colours | {LABEL: label}

    count = sum(source.count for source in sources)
    merged = Source("arrays", count, (*kept, *RGB, LABEL), tables, inputs.frame, inputs.names, recipe=recipe)
    (ply_write if path.suffix.lower() == ".ply" else las_new).write(merged, path)
