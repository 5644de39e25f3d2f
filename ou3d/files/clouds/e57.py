"""Read E57: all of a file's scans, each moved by its pose."""

from pathlib import Path

import numpy as np
import pye57
from pye57 import libe57
from scipy.spatial.transform import Rotation

from ou3d.files.clouds.fields import RGB, XYZ, colour_peak, to_8_bits
from ou3d.files.clouds.model import CHUNK, Reading, Source, Table
from ou3d.files.clouds.units import Frame, find_crs

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOUR = ("colorRed", "colorGreen", "colorBlue")


def read(path: Path, reading: Reading) -> Source:
    with path.open("rb") as start:
        if start.read(8) != b"ASTM-E57":
            raise ValueError("it does not begin with ASTM-E57")
    with pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        scans = [_scan(file, header) for header in headers if header.point_count]
        stated = file.root["coordinateMetadata"].value() if file.root.isDefined("coordinateMetadata") else ""
    if len(scans) > 1:
        scans = [scan | {"scan": np.full(len(scan["x"]), index, np.uint16)} for index, scan in enumerate(scans)]
    table = {
        name: np.concatenate([scan.get(name, np.zeros(len(scan["x"]), np.uint8)) for scan in scans])
        for name in dict.fromkeys(name for scan in scans for name in scan)
    }
    # E57 coordinates are metres by definition, so a CRS in any other unit cannot describe them.
    frame = Frame.of(find_crs(stated))
    return Source.of("E57", table or {"x": np.empty(0)}, frame if frame.unit == "metre" else Frame(unit="metre"))


def _scan(file: pye57.E57, header: pye57.ScanHeader) -> Table:
    fields = _fields(file, header)
    if fields.keys() >= set(CARTESIAN):
        xyz, invalid = np.column_stack([fields.pop(name) for name in CARTESIAN]), "cartesianInvalidState"
    else:
        (distance, azimuth, elevation), invalid = (fields.pop(name) for name in SPHERICAL), "sphericalInvalidState"
        level = distance * np.cos(elevation)
        xyz = np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), distance * np.sin(elevation)])
    if header.node.isDefined("pose/rotation"):
        quaternion = [header.node["pose"]["rotation"][part].value() for part in "xyzw"]
        xyz = Rotation.from_quat(quaternion).apply(xyz) if any(quaternion) else xyz
    if header.node.isDefined("pose/translation"):
        xyz += [header.node["pose"]["translation"][axis].value() for axis in XYZ]
    if invalid in fields:
        xyz[fields.pop(invalid) != 0] = np.nan

    table = dict(zip(XYZ, xyz.T, strict=True))
    if fields.keys() >= set(COLOUR):
        table |= dict(zip(RGB, _colour(np.column_stack([fields.pop(name) for name in COLOUR]), header).T, strict=True))
    for name, values in fields.items():
        short = name.rpartition(":")[2]  # las:classification is the classification
        table[name if short in table else short] = values
    return table


def _fields(file: pye57.E57, header: pye57.ScanHeader) -> Table:
    """Every numeric field as float64: pye57's own reader drops invalid points and overflows on 16-bit colour."""
    prototype, size = libe57.StructureNode(header.points.prototype()), min(header.point_count, CHUNK)
    numeric = (libe57.FloatNode, libe57.IntegerNode, libe57.ScaledIntegerNode)
    arrays = {name: np.empty(size) for name in header.point_fields if isinstance(prototype[name], numeric)}
    buffers = libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, array, size, True, True))
    reader, chunks = header.points.reader(buffers), []
    try:
        while count := reader.read():
            chunks.append({name: array[:count].copy() for name, array in arrays.items()})
    finally:
        reader.close()
    if (held := sum(len(next(iter(chunk.values()))) for chunk in chunks)) < header.point_count:
        raise ValueError(f"a scan promises {header.point_count:,} points, but holds {held:,}")
    return {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in arrays}


def _colour(values: np.ndarray, header: pye57.ScanHeader) -> np.ndarray:
    """8-bit colour. Scans of one file may differ in depth, and some have 10 or 12 bits."""
    peak = colour_peak(values)
    if peak > 255 and header.node.isDefined("colorLimits/colorRedMaximum"):
        limit = header.node["colorLimits"]["colorRedMaximum"].value()
        if peak <= limit < 2**15:
            return np.rint(values * 255 / limit).astype(np.uint8)
    return to_8_bits(values, peak)
