import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.evaluation.areas import score_by_area
from ou3d.evaluation.pairs import Pair
from ou3d.files.clouds import Labels, read_classification, read_cloud, write_labelled
from ou3d.language.scheme import read_scheme
from ou3d.settings import Reading

from ..photos import room
from . import miniatures


def test_an_s3dis_room_takes_its_classes_from_file_names_and_drops_corrupt_lines(tmp_path, caplog):
    xyz, rgb, box = miniatures.s3dis_room(tmp_path, names=("ceiiling_2", "foor_1", "floor", "stairs_1", "door_10"))
    file = tmp_path / "Annotations/floor.txt"
    good = file.read_bytes()
    file.write_bytes(b"1 2 3 185\x00187 9\n1 2 3 103.0\x100000 8 9\n-9.1\x160 2 3 7 8 9\r\n\n" + good + b"1 2")
    cloud, classes = read_cloud(tmp_path), read_classification(tmp_path)
    order = np.argsort(np.array([0, 3, 2, 4, 1])[box], kind="stable")
    assert np.allclose(cloud.xyz, xyz[order], atol=1e-3)
    assert np.array_equal(cloud.rgb, rgb[order])
    assert np.array_equal(classes, np.array([0, 1, 1, 12, 6])[box[order]])
    dropped = {int(record.message.split()[1]) for record in caplog.records if "floor.txt is corrupt" in record.message}
    assert dropped == {1, 2, 3, 5 + good.count(b"\n")}


def test_nuscenes_labels_are_found_through_the_tables(tmp_path):
    codes = [24, 28, 28, 17, 9]
    scans = room.write_nuscenes(tmp_path, "v1.0-mini", ["a", "b"], codes, 0.1)
    (unlabelled,) = room.write_nuscenes(tmp_path, "v1.0-test", ["c"], spacing=0.1)
    assert np.array_equal(read_classification(scans[1]), np.array(codes)[room.cloud(0.1, 1)[2]])
    with pytest.raises(UserError, match="lidarseg.json is missing"):
        read_classification(unlabelled)
    (tmp_path / "lidarseg/v1.0-mini/a-0_lidarseg.bin").write_bytes(b"\1")
    with pytest.raises(UserError, match="a label for each point"):
        read_classification(scans[0])


def test_faces_are_scored_by_area_and_by_the_vote_of_their_samples(tmp_path):
    sides, true, said = np.array([4, 2, 1e-3, 3]), [1, 3, 3, -1], np.array([1, 1, 0, 2])
    corners = (
        np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)]) * sides[:, None, None]
        + np.outer([0, 10, 21, 20], [1, 0, 0])[:, None]
    )
    pair, reading = Pair(tmp_path / "labelled.ply", tmp_path / "mesh.ply"), Reading(density=20)
    texture = np.zeros((2, 2, 3), np.uint8)
    miniatures.write_mesh(pair.truth, corners.reshape(-1, 3), np.arange(12).reshape(4, 3), true, texture)
    label = said[np.digitize(read_cloud(pair.truth, reading).xyz[:, 0], [5, 15, 16])].astype(np.uint16)
    label[:50] = 2  # a minority of the first face's 160
    write_labelled(pair.truth, pair.labelled, Labels(label, np.ones(len(label), "f4"), ("ground", "building")), reading)
    report = score_by_area([pair], read_scheme("sum"))
    counts = np.array(report["confusion"]["counts"])
    assert counts[np.ix_([0, 2], [0, 2])] == pytest.approx(np.array([[8, 0], [2, 5e-7]]), rel=0.01)
    assert report["classes"]["terrain"]["iou"] == pytest.approx(80)


def test_the_semantickitti_scheme_scores_nearly_all_of_a_real_scan(real_data):
    codes = [code for each in read_scheme("semantickitti").classes for code in each.codes]
    classes = read_classification(real_data / "driving/semantickitti/velodyne/000000.bin")
    assert set(classes) - set(codes) <= {0, 1, 52, 99}
