"""Read OBJ and glTF: textured meshes as samples of their surface, and anything else as its vertices."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from ou3d.files.clouds.fields import RGB, XYZ
from ou3d.files.clouds.mesh import Surface, large_textures, sampled
from ou3d.files.clouds.model import Reading, Source
from ou3d.files.clouds.units import Frame

log = logging.getLogger(__name__)


def read(path: Path, reading: Reading) -> Source:
    kind = path.suffix[1:].upper()
    frame = Frame() if kind == "OBJ" else Frame(unit="metre", up="y")
    parts = _parts(path)
    meshes = [(part, xyz) for part, xyz in parts if len(getattr(part, "faces", ()))]
    if meshes and (reading.density or any(_texture(mesh) is not None for mesh, _ in meshes)):
        return sampled(f"{kind} mesh", [_surface(mesh, xyz) for mesh, xyz in meshes], frame, reading)
    if any(getattr(mesh.visual, "uv", None) is not None for mesh, _ in meshes):
        log.warning(f"no texture was found for {path.name}, so its vertices are read as they are")
    if kind == "OBJ":
        return _obj_vertices(path)
    table = dict(zip(XYZ, np.concatenate([np.empty((0, 3)), *(xyz for _, xyz in parts)]).T, strict=True))
    colours = [colour for part, _ in parts if (colour := _vertex_colours(part)) is not None]
    if parts and len(colours) == len(parts):
        table |= dict(zip(RGB, np.concatenate(colours).T, strict=True))
    return Source.of(kind, table, frame)


def _parts(path: Path) -> list[tuple[Any, np.ndarray]]:
    """Each mesh or cloud in the scene, with its vertices where the scene puts them."""
    with large_textures():
        scene = trimesh.load_scene(path, process=False)
    placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry, key=str)]
    parts = [(scene.geometry[name], pose) for pose, name in placed]
    return [(part, part.vertices @ pose[:3, :3].T + pose[:3, 3]) for part, pose in parts]


def _obj_vertices(path: Path) -> Source:
    """The `v` lines in order. trimesh would repeat a vertex for each normal and material, and drop unused ones."""
    with path.open("rb") as file:
        rows = [words[1:] for words in map(bytes.split, file) if words[:1] == [b"v"]]
    names = (*XYZ, *RGB) if rows and min(map(len, rows)) >= 6 else XYZ
    values = np.array([row[: len(names)] for row in rows], float).reshape(-1, len(names))
    return Source.of("OBJ", dict(zip(names, values.T, strict=True)))


def _texture(mesh: Any) -> Any:
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    from_a_file = image is not None and image.format is not None  # trimesh makes up a grey one where it finds none
    return image if from_a_file and mesh.visual.uv is not None else None


def _vertex_colours(part: Any) -> np.ndarray | None:
    visual = getattr(part, "visual", None)
    if getattr(visual, "kind", None) == "vertex":
        colours = part.visual.vertex_colors
    else:  # beside a material, trimesh keeps them as an attribute
        colours = getattr(visual, "vertex_attributes", {}).get("color", ())
    if len(colours) != len(part.vertices):
        return None
    colours = np.asarray(colours)[:, :3]
    return (colours >> 8 if colours.dtype == np.uint16 else trimesh.visual.to_rgba(colours)[:, :3]).astype(np.uint8)


def _surface(mesh: Any, xyz: np.ndarray) -> Surface:
    faces = np.asarray(mesh.faces)
    if (texture := _texture(mesh)) is not None:
        return Surface(xyz[faces], texture, np.asarray(mesh.visual.uv)[faces])
    if (colours := _vertex_colours(mesh)) is not None:
        return Surface(xyz[faces], colours=colours[faces])
    if material := getattr(mesh.visual, "material", None):
        return Surface(xyz[faces], colours=np.broadcast_to(material.main_color[:3], (*faces.shape, 3)))
    return Surface(xyz[faces])
