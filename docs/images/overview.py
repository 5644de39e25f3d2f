"""Draw the README's picture: python docs/images/overview.py suburb.laz"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import ou3d
from ou3d.files.clouds import read_cloud
from ou3d.pictures.canvas import Canvas
from ou3d.pictures.palette import class_colours
from ou3d.pictures.sheet import Key, Panel, sheet
from ou3d.pipeline.objects import objects_of
from ou3d.settings import Reading
from ou3d.settings.delivery import Framing
from ou3d.town import districts, land, power, scanners
from ou3d.town.plan import settled
from ou3d.town.rays import Tracer
from ou3d.town.world import Plot, World

SIZE = 480
TOWN, LINE = ["road", "grass", "tree", "building"], ["grass", "tree", "power line", "pylon"]
NAMES = ("", *TOWN, *LINE[2:])
COLOURS = class_colours(NAMES[1:], None)
COLOURS[-2:] = (20, 60, 220), (225, 30, 140)


def classes(canvas: Canvas, label: np.ndarray, names: list[str]) -> Image.Image:
    return canvas.paint(COLOURS[[0, *map(NAMES.index, names)]][label])


def power_line() -> Panel:
    land.shape_land(world := World(110, 0.6, np.random.default_rng(4)))
    power.power_line(world, Plot(55, 55, 200, 0), lattice=True)
    xyz = scanners.airborne(Tracer(settled(world, 0, (districts.suburb,), (districts.scrub,))), 30).xyz
    canvas = Canvas(xyz, Framing(SIZE, dip=25, azimuth=55))
    return Panel("A simulated power line, without colour", classes(canvas, ou3d.segment(xyz, LINE).label, LINE))


tile, model = Path(sys.argv[1]), ou3d.Model()
cloud = read_cloud(tile)
canvas = Canvas(cloud.xyz - cloud.xyz.min(0), Framing(SIZE))
town = Panel(f'--classes "{",".join(TOWN)}"', classes(canvas, model.segment(tile, TOWN).label, TOWN), canvas.pixel)
house = objects_of(tile, Reading(), model.segment(tile, find="house").label, ["house"])
tints = class_colours([f"house {number}" for number in range(house.max())], None)
houses = canvas.paint(np.where(house[:, None] > 0, tints[house], cloud.rgb // 2 + 110), 0.5)
keys = [Key(colour, name) for colour, name in zip(COLOURS[1:], NAMES[1:], strict=True)]
panels = [town, Panel(f"--find house: {house.max()} found", houses), power_line()]
picture = sheet(panels, keys, note="Town: IGN Lidar HD")
picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(Path(__file__).with_suffix(".png"), optimize=True)
