"""Read E57: all of a file's scans, each moved by its pose."""

from pathlib import Path

import numpy as np
import pye57
from pye57 import libe57
from scipy.spatial.transform import Rotation

from ou3d.files.clouds.colour import STRAYS, sampled, to_8_bits, white_of
from ou3d.files.clouds.fields import RGB, XYZ
from ou3d.files.clouds.model import CHUNK, Reading, Source, Table
from ou3d.files.clouds.units import Frame, find_crs

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOUR = ("colorRed", "colorGreen", "colorBlue")

Limits = tuple[float, float]


def read(path: Path, reading: Reading) -> Source:
    with path.open("rb") as start:
        if start.read(8) != b"ASTM-E57":
            raise ValueError("it does not begin with ASTM-E57")
    with pye57.E57(str(path)) as file:
        headers = [header for header in map(file.get_header, range(file.scan_count)) if header.point_count]
        scans = [_scan(file, header) for header in headers]
        _share_intensity_scale(scans, [_limits(header, "intensity") for header in headers])
        stated = file.root["coordinateMetadata"].value() if file.root.isDefined("coordinateMetadata") else ""
    if len(scans) > 1:
        scans = [scan | {"scan": np.full(len(scan["x"]), index, np.uint16)} for index, scan in enumerate(scans)]
    table = {
        name: np.concatenate([scan.get(name, np.zeros(len(scan["x"]), np.uint8)) for scan in scans])
        for name in dict.fromkeys(name for scan in scans for name in scan)
    }
    for names, flag in (RGB, "isColorInvalid"), (("intensity",), "isIntensityInvalid"):
        if names[0] in table:
            valid = np.concatenate([_valid(scan, flag) & (names[0] in scan) for scan in scans])
            for name in names:  # zero would pass for deep shadow
                table[name][~valid] = np.median(table[name][valid]) if valid.any() else 0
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
        colour = np.column_stack([fields.pop(name) for name in COLOUR])
        table |= dict(zip(RGB, _colour(colour, _valid(table | fields, "isColorInvalid"), header).T, strict=True))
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


def _valid(scan: Table, flag: str) -> np.ndarray:
    return scan[flag] == 0 if flag in scan else np.ones(len(scan["x"]), bool)


def _limits(header: pye57.ScanHeader, field: str) -> Limits | None:
    """The range of a sensor's values: as the scan states it, or else that of the integers that hold them."""
    group = "intensityLimits" if field == "intensity" else "colorLimits"
    prototype = libe57.StructureNode(header.points.prototype())
    if all(header.node.isDefined(f"{group}/{field}{end}") for end in ("Minimum", "Maximum")):
        nodes = (header.node[group][field + end] for end in ("Minimum", "Maximum"))
        low, high = (it.scaledValue() if isinstance(it, libe57.ScaledIntegerNode) else it.value() for it in nodes)
    elif field not in header.point_fields or isinstance(node := prototype[field], libe57.FloatNode):
        return None
    elif isinstance(node, libe57.ScaledIntegerNode):
        low, high = node.scaledMinimum(), node.scaledMaximum()
    else:
        low, high = node.minimum(), node.maximum()
    return (low, high) if 0 < high - low < 2**31 else None  # any wider, and they are the limits of a type


def _share_intensity_scale(scans: list[Table], limits: list[Limits | None]) -> None:
    """Put every scan's intensity on the scale of the first."""
    known = [(scan, own) for scan, own in zip(scans, limits, strict=True) if own and "intensity" in scan]
    for scan, (low, high) in known:
        if (low, high) != (first := known[0][1]):
            scan["intensity"] = first[0] + (scan["intensity"] - low) * ((first[1] - first[0]) / (high - low))


def _colour(values: np.ndarray, valid: np.ndarray, header: pye57.ScanHeader) -> np.ndarray:
    """8-bit colour. Scans of one file may differ in depth."""
    if not valid.any():
        return np.zeros(values.shape, np.uint8)
    sample = sampled(values[valid], 0, int(valid.sum()))
    white, limits = white_of(sample), [_limits(header, field) for field in COLOUR]
    if all(limits):
        low, high = np.array(limits).T
        # Converters state the limits of 16 or 8 bits, and then store 8 bits or fractions.
        overstated = white <= 255 and high.min() >= 255 * white
        if not overstated and ((sample < low) | (sample > high)).mean() <= STRAYS:
            return to_8_bits((values - low) / (high - low), 1)
    return to_8_bits(values, white)
