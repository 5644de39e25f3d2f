"""Tiny data sets in the layouts that the benchmarks are published in."""

import numpy as np
from PIL import Image

from ou3d.town import CAR, GROUND, HOUSE, ROAD, TREE, WATER, generate_town

from ..photos import room

PLY_TYPES = {"f4": "float", "u1": "uchar", "u2": "ushort", "i4": "int"}
VERTEX = [(axis, "f4") for axis in "xyz"] + [(channel, "u1") for channel in ("red", "green", "blue")]


def write_ply(path, fields, columns, faces=b"", face_header="", comments=""):
    header = f"ply\nformat binary_little_endian 1.0\n{comments}element vertex {len(columns[0])}\n"
    header += "".join(f"property {PLY_TYPES[kind]} {name}\n" for name, kind in fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        f"{header}{face_header}end_header\n".encode() + np.rec.fromarrays(columns, fields).tobytes() + faces
    )


def recoded(codes, table):
    return np.vectorize(table.get)(codes)


def sensaturban(root):
    """Returns each block's true classes, which the test block's file lacks."""
    truth = []
    for seed, block in enumerate(["train/birmingham_block_1", "test/cambridge_block_15"]):
        xyz, rgb, codes = generate_town(40, seed)
        classes = recoded(codes, {GROUND: 0, TREE: 1, HOUSE: 2, ROAD: 7, CAR: 9, WATER: 12})
        labelled = block.startswith("train")
        fields, columns = VERTEX + [("class", "u1")] * labelled, [*xyz.T, *rgb.T] + [classes] * labelled
        write_ply(root / f"data_release/{block}.ply", fields, columns)
        truth.append(classes)
    return truth


def write_mesh(path, vertices, triangles, labels, texture):
    """Labels on the faces, and a texture laid over the mesh from above."""
    uv = (vertices - vertices.min(0))[:, :2] / np.ptp(vertices, axis=0)[:2]
    faces = np.zeros(len(labels), "u1, 3i4, u1, 6f4, i4, i4")
    faces["f0"], faces["f1"], faces["f2"], faces["f5"] = 3, triangles, 6, labels
    faces["f3"] = uv[triangles].reshape(-1, 6)
    header = f"element face {len(faces)}\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\n"
    header += "property int texnumber\nproperty int label\n"
    write_ply(path, VERTEX[:3], vertices.T, faces.tobytes(), header, f"comment TextureFile {path.stem}_0.jpg\n")
    Image.fromarray(texture).save(path.with_name(f"{path.stem}_0.jpg"))


def sum_tile(path):
    """The town as a mesh of 1 m squares, whose first row is unclassified."""
    from scipy.spatial import KDTree

    xyz, rgb, codes = generate_town(40)
    nearest = KDTree(xyz[:, :2] - xyz[:, :2].min(0)).query
    grid = np.stack(np.mgrid[:41, :41], axis=-1).reshape(-1, 2)
    corner = np.flatnonzero((grid < 40).all(axis=1))[:, None]
    triangles = np.concatenate([corner + [0, 41, 42], corner + [0, 42, 1]])
    labels = recoded(codes, {GROUND: 1, ROAD: 1, TREE: 2, HOUSE: 3, WATER: 4, CAR: 5})
    labels = labels[nearest(grid[triangles].mean(axis=1))[1]]
    labels[:40] = -1
    texels = np.stack(np.meshgrid(np.arange(0, 40, 0.25), np.arange(40, 0, -0.25)), axis=-1)
    write_mesh(path, np.c_[grid, xyz[nearest(grid)[1], 2]], triangles, labels, rgb[nearest(texels)[1]])
    return labels


def scannet(root):
    """One scan each for training, validation and test. Only the first has frames."""
    for seed, scan in enumerate(["scans/scene0000_00", "scans/scene0011_00", "scans_test/scene0707_00"]):
        xyz, rgb, box = room.cloud(0.04, seed)
        stem = root / scan / scan.split("/")[1]
        face = b"\3" + np.arange(3, dtype="<i4").tobytes(), "element face 1\nproperty list uchar int vertex_indices\n"
        write_ply(stem.with_name(f"{stem.name}_vh_clean_2.ply"), VERTEX, [*xyz.T, *rgb.T], *face)
        if seed == 0:
            room.write_sens(stem.with_suffix(".sens"))
        if seed == 1:
            columns = [*xyz.T, *(0 * rgb.T), np.array([2, 1, 22, 3, 7])[box]]
            write_ply(stem.with_name(f"{stem.name}_vh_clean_2.labels.ply"), [*VERTEX, ("label", "u2")], columns, *face)
    (root / "scannetv2_val.txt").write_text("scene0011_00\r\nscene0011_01\r\n")
    return len(xyz)


def s3dis_room(folder, seed=0, names=("floor_1", "wall_1", "wall_2", "bookcase_1", "table_1")):
    xyz, rgb, box = room.cloud(0.04, seed)
    (folder / "Annotations").mkdir(parents=True)
    files = [folder / f"{folder.name}.txt", *(folder / f"Annotations/{name}.txt" for name in names)]
    for number, file in enumerate(files, -1):
        np.savetxt(file, np.c_[xyz, rgb][(box == number) | (number < 0)], "%.3f %.3f %.3f %d %d %d")
    return xyz, rgb, box
