"""Read PLY: a cloud or a plain mesh as its vertices, and a textured mesh as samples of its surface."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.colour import to_8_bits, white_of
from ou3d.files.clouds.fields import RGB, XYZ, roles, stacked
from ou3d.files.clouds.mesh import Surface, large_textures, sampled
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.notes import parse_codes, parse_notes, parse_recipe
from ou3d.files.clouds.ply_layout import Layout, Lists

log = logging.getLogger(__name__)

VERTEX_UV = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
NOT_CARRIED = ("texnumber", "alpha", "r", "g", "b", *RGB)  # a face's colour is often just its label's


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
    fields, codes = vertex.dtype.names or (), parse_codes(layout.comments)
    return Source("PLY", vertex.count, fields, tables, frame, names, recipe=recipe, class_codes=codes)


def texture_files(layout: Layout) -> list[Path]:
    """The mesh's textures, in order. Empty unless it has coordinates for them and all are at hand."""
    key = "texturefile"
    names = [comment[len(key) :].strip() for comment in layout.comments if comment.lower().startswith(key)]
    vertex, face = ({item.name for item in layout.elements[name].properties} for name in ("vertex", "face"))
    if "texcoord" not in face and not any(vertex >= set(pair) for pair in VERTEX_UV):
        return []
    paths = [layout.path.parent / name.replace("\\", "/") for name in names]
    if missing := [path for path in paths if not path.is_file()]:
        log.warning(f"the texture {missing[0]} is missing, so {layout.path.name} is read without its textures")
        return []
    return paths


def surfaces(layout: Layout, textures: list[Path]) -> list[Surface]:
    """trimesh is not used, as it reads one texture and SUM's tiles have several."""
    from PIL import Image

    vertices = next(layout.tables("vertex", layout.elements["vertex"].count))
    with layout.path.open("rb") as file:
        layout.seek(file, "face")
        faces, lists = layout.rows_with_lists(file, layout.elements["face"])
    sides, indices = lists.get("vertex_indices") or lists["vertex_index"]
    face, corner = _fans(sides)
    triangles = indices[(np.cumsum(sides) - sides)[face, None] + corner]

    uv, mapped = _texture_coordinates(vertices, lists, triangles, face, corner)
    numbers = faces["texnumber"][face].astype(int) if "texnumber" in faces else np.zeros(len(face), int)
    numbers[~mapped | (numbers < 0) | (numbers >= len(textures))] = -1
    role, xyz = roles(vertices), stacked(vertices, XYZ).astype(np.float64)
    colour = to_8_bits(rgb := stacked(vertices, RGB), white_of(rgb)) if "red" in role else None
    carried = {name: values for name, values in faces.items() if name not in NOT_CARRIED}
    carried["face"] = np.arange(len(sides), dtype=np.uint32)
    classes = {name: vertices[name] for name in [role.get("classification", "")] if name}

    found = []
    for number in np.unique(numbers):
        chosen = numbers == number
        with large_textures():
            texture = Image.open(textures[number]) if number >= 0 else None
        surface = Surface(xyz[triangles[chosen]], texture, uv[chosen])
        surface.colours = None if colour is None else colour[triangles[chosen]]
        surface.face_fields = {name: values[face[chosen]] for name, values in carried.items()}
        surface.corner_fields = {name: values[triangles[chosen]] for name, values in classes.items()}
        found.append(surface)
    return found


def _fans(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut polygons into triangles: each triangle's polygon [T], and its corners' places in that polygon [T, 3]."""
    counts = np.maximum(sides - 2, 0)
    face = np.repeat(np.arange(len(sides)), counts)
    turn = np.arange(len(face)) - (np.cumsum(counts) - counts)[face]
    return face, np.column_stack([np.zeros_like(turn), turn + 1, turn + 2])


def _texture_coordinates(
    vertices: Table, lists: Lists, triangles: np.ndarray, face: np.ndarray, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[T, 3, 2] coordinates, and which triangles have them."""
    uv, mapped = np.zeros((len(face), 3, 2)), np.zeros(len(face), bool)
    if "texcoord" in lists:
        lengths, values = lists["texcoord"]
        mapped = lengths[face] >= 2 * (corner[:, 2] + 1)
        places = ((np.cumsum(lengths) - lengths)[face, None] + 2 * corner)[mapped]
        uv[mapped] = values[places[..., None] + (0, 1)]
    elif pair := next((pair for pair in VERTEX_UV if vertices.keys() >= set(pair)), None):
        uv, mapped = np.column_stack([vertices[name] for name in pair])[triangles], ~mapped
    return uv, mapped
