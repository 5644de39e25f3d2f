"""Simulated worlds and scanners: a tidy town to try ou3d on, and random surveys for the shape network to learn."""

import numpy as np

from ou3d.town.suburb import BLOCK, scanned_block
from ou3d.town.world import Kind

CAR, GROUND, TREE, HOUSE, WATER, ROAD = 1, 2, 5, 6, 9, 11  # ASPRS codes
CODES = {Kind.VEHICLE: CAR, Kind.VEGETATION: TREE, Kind.BUILDING: HOUSE, Kind.WATER: WATER, Kind.ROAD: ROAD}


def generate_town(size: float = 120, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coordinates in metres, 8-bit colours and class codes, as an aerial survey would see them."""
    random, blocks = np.random.default_rng(seed), []
    code_of_kind = np.array([CODES.get(kind, GROUND) for kind in Kind], np.uint8)
    for number, corner in enumerate(np.ndindex(*[int(np.ceil(size / BLOCK))] * 2)):
        scan = scanned_block(BLOCK * np.array(corner), number % 4 == 0, random)
        inside = (scan.xyz[:, :2] < size).all(1)
        blocks.append((scan.xyz[inside], scan.rgb[inside], code_of_kind[scan.kind[inside]]))
    xyz, rgb, codes = map(np.concatenate, zip(*blocks, strict=True))
    return xyz, rgb, codes
