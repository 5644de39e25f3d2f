"""A room of boxes, photographed by casting rays, and written in the layouts that data sets use."""

import io
import json
import struct
import zlib

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ou3d.views.aim import heading, looking

BOXES = np.array(  # floor, two walls, a cabinet and a table
    [
        [(0, 0, -0.01), (3, 2.4, 0)],
        [(0, 2.4, 0), (3, 2.41, 1.6)],
        [(3, 0, 0), (3.01, 2.4, 1.6)],
        [(1.9, 1.5, 0), (2.5, 2.0, 1.1)],
        [(0.8, 1.3, 0), (1.4, 1.8, 0.5)],
    ]
)
FACES = [[(2, 1)], [(1, 0)], [(0, 0)], *[[(0, 0), (0, 1), (1, 0), (1, 1), (2, 1)]] * 2]  # axis and side
TINTS = np.array([(150, 110, 70), (190, 190, 180), (190, 190, 180), (60, 80, 170), (180, 60, 60)])
SIZE, MATRIX = (160, 120), np.array([[130.0, 0, 82], [0, 124, 57], [0, 0, 1]])  # in OpenCV's convention


def colour(xyz, box):
    """It changes quickly from place to place, so that a point drawn a few pixels off has the wrong one."""
    return (TINTS[box] + 55 * np.sin(9 * xyz + 5 * np.roll(xyz, 1, axis=-1))).astype(np.uint8)


def cloud(spacing=0.025, seed=0):
    """Coordinates, colours, and the box of each point."""
    random, faces, boxes = np.random.default_rng(seed), [], []
    for box, corners in enumerate(BOXES):
        for axis, side in FACES[box]:
            lines = [np.arange(low + spacing / 2, high, spacing) for low, high in corners.T]
            lines[axis] = corners[side, axis]
            faces.append(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3))
            boxes += [box] * len(faces[-1])
    xyz = np.concatenate(faces) + random.normal(0, 5e-4, (len(boxes), 3))
    return xyz, colour(xyz, boxes), np.array(boxes)


def pose(position, azimuth, dip):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = looking(heading(azimuth, dip)).T, position
    return matrix


POSES = [pose((0.3, 0.2, 1.4), 45, 25), pose((1.8, 0.1, 1.5), 95, 30), pose((0.1, 1.2, 1.3), 5, 20)]


def photograph(pose, matrix=MATRIX, size=SIZE, distort=lambda x, y: (x, y)):
    """An image and its depth in millimetres."""
    u, v = np.meshgrid(*map(np.arange, size))
    x, y = wanted = np.array([(u - matrix[0, 2]) / matrix[0, 0], (v - matrix[1, 2]) / matrix[1, 1]])
    for _ in range(30):
        x, y = (x, y) + wanted - distort(x, y)
    rays = np.dstack([x, y, np.ones_like(x)]) @ pose[:3, :3].T + 1e-12
    planes = (BOXES - pose[:3, 3]) / rays[:, :, None, None]
    enter, leave = planes.min(axis=3).max(axis=3), planes.max(axis=3).min(axis=3)
    depths = np.where((enter <= leave) & (enter > 0), enter, np.inf)
    depth = np.nan_to_num(depths.min(axis=2), posinf=0)
    rgb = colour(pose[:3, 3] + depth[..., None] * rays, depths.argmin(axis=2)) * (depth > 0)[..., None]
    return Image.fromarray(rgb), np.rint(1000 * depth).astype(np.uint16)


DEPTH_SIZE, DEPTH_MATRIX = (128, 96), np.array([[98.0, 0, 63], [0, 98, 48], [0, 0, 1]])


def padded(matrix):
    return np.block([[matrix, np.zeros((3, 1))], [np.zeros(3), 1]])


def write_export(folder, poses=POSES, restate=lambda pose: pose, depth=True):
    for name in "color", "pose", "intrinsic", *["depth"] * depth:
        (folder / name).mkdir(parents=True)
    np.savetxt(folder / "intrinsic/intrinsic_color.txt", padded(MATRIX))
    np.savetxt(folder / "intrinsic/intrinsic_depth.txt", padded(DEPTH_MATRIX))
    for number, each in zip(range(8, 99), poses, strict=False):
        photograph(each)[0].save(folder / f"color/{number}.png")
        np.savetxt(folder / f"pose/{number}.txt", restate(each))
        if depth:
            Image.fromarray(photograph(each, DEPTH_MATRIX, DEPTH_SIZE)[1]).save(folder / f"depth/{number}.png")


def write_sens(path, poses=POSES):
    matrices = np.array([padded(MATRIX), np.eye(4), padded(DEPTH_MATRIX), np.eye(4)], "<f4")
    data = struct.pack("<IQ", 4, 6) + b"sensor" + matrices.tobytes()
    data += struct.pack("<2i4IfQ", 2, 1, *SIZE, *DEPTH_SIZE, 1000, len(poses))
    for each in poses:
        photograph(each)[0].save(jpeg := io.BytesIO(), "JPEG", quality=95)
        depth = zlib.compress(photograph(each, DEPTH_MATRIX, DEPTH_SIZE)[1].astype("<u2").tobytes())
        data += struct.pack("<16f4Q", *each.ravel(), 0, 0, jpeg.tell(), len(depth)) + jpeg.getvalue() + depth
    path.write_bytes(data + struct.pack("<Q", 0))


def quaternion(matrix):
    return np.roll(Rotation.from_matrix(matrix[:3, :3]).as_quat(), 1).tolist()


def write_nuscenes(root, version, scenes, codes=None, spacing=0.025):
    """One key frame and one sweep in each scene, taken from a moving car. Returns the key frames' scans."""
    tables = {name: [] for name in ("scene", "sample", "sample_data", "ego_pose", "calibrated_sensor", "lidarseg")}
    lidar_to_world, scans = pose((400, 1100, 2), 70, 80), []
    for seed, scene in enumerate(scenes):
        tables["scene"].append({"token": f"t-{scene}", "name": scene})
        tables["sample"].append({"token": f"s-{scene}", "scene_token": f"t-{scene}"})
        xyz, _, box = cloud(spacing, seed)
        sensors = {"LIDAR_TOP": np.eye(4), "RADAR_FRONT": np.eye(4)} | {f"CAM_{n}": p for n, p in enumerate(POSES)}
        for tick, (channel, to_lidar) in enumerate(sensors.items()):
            token, ego = f"{scene}-{tick}", pose((399 + 0.3 * tick, 1100, 0), 5 * tick, 0)
            suffix = {"L": "pcd.bin", "R": "pcd", "C": "png"}[channel[0]]
            file = root / f"samples/{channel}/{scene}__{channel}.{suffix}"
            file.parent.mkdir(parents=True, exist_ok=True)
            if suffix == "png":
                photograph(to_lidar)[0].save(file)
            elif suffix == "pcd.bin":
                np.c_[xyz, 20 * box, np.ones(len(box))].astype("<f4").tofile(file)
                scans.append(file)
                if codes:
                    labels = f"lidarseg/{version}/{token}_lidarseg.bin"
                    (root / labels).parent.mkdir(parents=True, exist_ok=True)
                    np.array(codes, np.uint8)[box].tofile(root / labels)
                    tables["lidarseg"].append({"token": token, "sample_data_token": token, "filename": labels})
            to_ego = np.linalg.inv(ego) @ lidar_to_world @ to_lidar
            for table, matrix in ("ego_pose", ego), ("calibrated_sensor", to_ego):
                tables[table].append({"token": token, "rotation": quaternion(matrix), "translation": [*matrix[:3, 3]]})
            tables["calibrated_sensor"][-1]["camera_intrinsic"] = MATRIX.tolist() * (suffix == "png")
            frame = {"token": token, "sample_token": f"s-{scene}", "width": SIZE[0], "height": SIZE[1]}
            frame |= {"ego_pose_token": token, "calibrated_sensor_token": token}
            tables["sample_data"] += [
                frame | {"is_key_frame": True, "filename": file.relative_to(root).as_posix()},
                frame | {"is_key_frame": False, "filename": f"sweeps/{channel}/later.{suffix}", "token": f"{token}+"},
            ]
    (root / version).mkdir()
    for name, rows in tables.items():
        if rows:
            (root / version / f"{name}.json").write_text(json.dumps(rows))
    return scans
