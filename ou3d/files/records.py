"""Dataclasses as HDF5 groups: arrays become datasets, plain values attributes, and the rest subgroups."""

import dataclasses
import types
import typing
from typing import Any

import h5py
import numpy as np

SPARSE_PARTS = ("data", "indices", "indptr")
SMALL = 4096  # elements; compressing fewer gains nothing


def store(group: h5py.Group, name: str, value: Any, compress: bool = True) -> None:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    elif hasattr(value, "indptr"):
        value = {"shape": value.shape, **{part: getattr(value, part) for part in SPARSE_PARTS}}
    if isinstance(value, dict):
        subgroup = group.create_group(name, track_order=True)
        for key, item in value.items():
            store(subgroup, key, item, compress)
    elif isinstance(value, np.ndarray) and not value.ndim:  # HDF5 has no filters for these, but checks its headers
        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        layout.set_layout(h5py.h5d.COMPACT)
        group.create_dataset(name, data=value, dcpl=layout)
    elif isinstance(value, np.ndarray):
        group.create_dataset(name, data=value, **_filters(value, compress))
    elif value is not None:
        group.attrs[name] = value


def load(group: h5py.Group, name: str, kind: Any) -> Any:
    if isinstance(kind, types.UnionType):  # X | None
        return load(group, name, typing.get_args(kind)[0]) if name in group or name in group.attrs else None
    if name in group.attrs:
        value = np.asarray(group.attrs[name]).tolist()
        return tuple(value) if isinstance(value, list) else value
    item = group[name]
    if isinstance(item, h5py.Dataset):
        return item[()]
    if typing.get_origin(kind) is dict:
        return {key: load(item, key, typing.get_args(kind)[1]) for key in [*item, *item.attrs]}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{key: load(item, key, hint) for key, hint in typing.get_type_hints(kind).items()})
    return kind(tuple(item[part][()] for part in SPARSE_PARTS), shape=tuple(item.attrs["shape"]))


def _filters(array: np.ndarray, compress: bool) -> dict[str, Any]:
    if not array.size:
        return {}
    # Feature vectors hardly compress, and trying would take most of the time that writing them does.
    squeeze = compress and array.size >= SMALL and not (array.dtype == np.float16 and array.ndim == 2)
    # Even at level 0 gzip adds a header and a checksum. Fletcher's alone would pass a chunk that is all zeros.
    return {"compression": "gzip", "compression_opts": int(squeeze), "shuffle": squeeze, "fletcher32": True}
