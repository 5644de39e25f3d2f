"""How many spots known to be on a car fall in a car-sized object that holds no other spot.

python benchmarks/object_probes.py objects.gpkg probes.csv      # the CSV has the columns x, y and class
"""

import sys

import pandas as pd
import pyogrio.raw
import shapely

SMALLEST, LARGEST = 4, 15  # m²

layer, probes = sys.argv[1], pd.read_csv(sys.argv[2])
_, _, outlines, (names, area) = pyogrio.raw.read(layer, columns=["class", "area"])
cars, area = shapely.from_wkb(outlines)[names == "car"], area[names == "car"]
on_car = (probes["class"] == "car").to_numpy()
holds = shapely.intersects_xy(cars[:, None], probes["x"].to_numpy(), probes["y"].to_numpy())
good = (holds.sum(axis=1) == 1) & (area >= SMALLEST) & (area <= LARGEST)
passed = holds[good].any(axis=0)
for probe in probes.index[on_car & ~passed]:
    found = [f"{area[i]:.1f} m² with {holds[i].sum()} spots" for i in holds[:, probe].nonzero()[0]]
    print(f"missed {probes.x[probe]}, {probes.y[probe]}: {', '.join(found) or 'no car there'}")
print(f"{passed[on_car].sum()} of {on_car.sum()} ({passed[on_car].mean():.0%}), among {len(cars)} car objects")
