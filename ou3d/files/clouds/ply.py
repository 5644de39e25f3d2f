"""Read PLY: a cloud or a plain mesh as its vertices, and a textured mesh as samples of its surface."""

from functools import partial
from pathlib import Path

from ou3d.core.errors import UserError
from ou3d.files.clouds.mesh import sampled
from ou3d.files.clouds.model import Reading, Source
from ou3d.files.clouds.notes import parse_notes, parse_recipe
from ou3d.files.clouds.ply_layout import Layout
from ou3d.files.clouds.ply_mesh import surfaces, texture_files


def read(path: Path, reading: Reading) -> Source:
    layout = Layout.read(path)
    vertex = layout.elements.get("vertex")
    if vertex is None:
        raise ValueError("it has no vertex element")
    if vertex.has_lists:
        raise UserError(f"{path} has list properties on its vertices; export it with plain properties only")
    with path.open("rb") as file:
        layout.seek(file, "vertex")  # refuses a count that the file has no room for
    frame, names = parse_notes(layout.comments)
    if "face" in layout.elements and layout.elements["face"].count:
        textures = texture_files(layout)
        if (textures or reading.density) and not names:  # a labelled file's points are its vertices
            return sampled("PLY mesh", surfaces(layout, textures), frame, reading)
    tables, recipe = partial(layout.tables, "vertex"), parse_recipe(layout.comments)
    return Source("PLY", vertex.count, vertex.dtype.names or (), tables, frame, names, recipe=recipe)
