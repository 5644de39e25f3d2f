"""Draw suburb.png, small enough for the README: python docs/images/suburb.py suburb.laz

Give the tile as labelled with --classes "road,grass,tree,building,car".
"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw

from ou3d.pictures.preview import draw
from ou3d.pictures.sheet import FAINT, font_of
from ou3d.settings.delivery import Framing

picture = draw(Path(sys.argv[1]), Framing(size=620))
ImageDraw.Draw(picture).text((picture.width - 12, picture.height - 16), "Data: IGN Lidar HD", FAINT, font_of(13), "rm")
palette = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
palette.save(Path(__file__).with_suffix(".png"), optimize=True)
