"""The photos that go with a nuScenes key frame, posed in the lidar's own frame."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ou3d.files.clouds.nuscenes import Row, find_scan
from ou3d.photos.photo import Lens, Photo, rigid


def read_sample(root: Path, scan: Path) -> list[Photo]:
    tables, lidar = find_scan(scan, root)

    def to_world(frame: Row) -> np.ndarray:
        """Each sensor fires at its own time, so each has its own ego pose: the car moves by decimetres between."""
        ego, sensor = tables.ego_poses[frame["ego_pose_token"]], tables.sensors[frame["calibrated_sensor_token"]]
        return rigid(ego["rotation"], ego["translation"]) @ rigid(sensor["rotation"], sensor["translation"])

    to_lidar, photos = np.linalg.inv(to_world(lidar)), []
    for frame in sorted(tables.frames_of_sample[lidar["sample_token"]], key=lambda frame: frame["filename"]):
        if matrix := tables.sensors[frame["calibrated_sensor_token"]]["camera_intrinsic"]:
            file, lens = root / frame["filename"], Lens.of(matrix, (frame["width"], frame["height"]))
            photos.append(Photo(file.parent.name, to_lidar @ to_world(frame), lens, (file,), partial(Image.open, file)))
    return photos
