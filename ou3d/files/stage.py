"""Stage files: HDF5 that records what it is and what it was made from. layouts/ says what each kind holds."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import h5py

from ou3d.core.errors import DamagedFile, UserError, first_line, require_file
from ou3d.core.fingerprint import code_fingerprint
from ou3d.files import records
from ou3d.files.atomic import atomic, real_path
from ou3d.files.provenance import CloudLink, Link, digest_values
from ou3d.files.streams import CheckedReader, GuardedWriter
from ou3d.settings import Reading

Record = TypeVar("Record")

VERSION = 1
HDF5_FORMAT = ("v110", "v110")  # the oldest in which the index of an array's chunks has checksums
SUFFIXES = (".h5", ".hdf5")
MADE_BY = {
    "scene": "prepare",
    "views": "render",
    "hits": "backproject",
    "features": "fuse",
    "network": "distill",
    "prototypes": "cluster",
    "manifest": "tile",
    "labels": "query",
    "lesson": "segment",
}


@dataclass(frozen=True)
class Recipe:
    """Everything that determines a stage file's content."""

    kind: str
    cloud: CloudLink | None
    parents: tuple[Link, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # the seed and the model names among them
    code: str = field(default_factory=code_fingerprint)  # of the ou3d that follows it; empty in files of release 0.1

    @property
    def fingerprint(self) -> str:
        return digest_values(self.kind, VERSION, self.cloud, self.parents, self.options, *filter(None, [self.code]))

    @property
    def default_name(self) -> str:
        return f"{self.cloud.stem}.{self.kind}.h5" if self.cloud else f"{self.kind}.h5"


def options_of(*settings: Any) -> dict[str, Any]:
    return {key: value for group in settings for key, value in asdict(group).items()}


class Stage:
    """A stage file to read. It is open only during a read, and never locked, so any number of jobs can share it."""

    def __init__(self, path: Path, *kinds: str) -> None:
        self.path = path
        wanted = " or ".join(f"a {kind} file from `ou3d {MADE_BY.get(kind, kind)}`" for kind in kinds)
        require_file(path)
        path.open("rb").close()  # so that a file that may not be read is not taken for a damaged one
        if not h5py.is_hdf5(path):
            raise UserError(f"{path} is not an HDF5 file; give {wanted or 'one that ou3d wrote'}")
        with self._open() as file:
            header, self.names = dict(file.attrs), set(file)
        if "ou3d_version" not in header:
            raise UserError(f"{path} was not written by ou3d; give {wanted or 'one that was'}")
        if header["ou3d_version"] > VERSION:
            raise UserError(f"{path} has format version {header['ou3d_version']}; upgrade ou3d to read it")
        if kinds and header["kind"] not in kinds:
            raise UserError(f"{path} is a {header['kind']} file; give {wanted}")
        with self._blaming_damage():
            self._take(header)

    def _take(self, header: dict[str, Any]) -> None:
        folder, cloud = self.path.resolve().parent, json.loads(header["cloud"])
        self.recipe = Recipe(
            header["kind"],
            cloud and CloudLink((folder / cloud["path"]).resolve(), cloud["fingerprint"], Reading(**cloud["reading"])),
            tuple(Link((folder / it["path"]).resolve(), it["fingerprint"]) for it in json.loads(header["parents"])),
            json.loads(header["options"]),
            header.get("code", ""),
        )
        self.link = Link(self.path, header["fingerprint"])
        self.summary: dict[str, Any] = json.loads(header["summary"])

    @classmethod
    def holding(cls, path: Path, kind: str) -> Stage:
        """A file of this kind, or of another that has such a record too."""
        stage = cls(path)
        return stage if kind in stage.names else cls(path, kind)  # which says what is wrong with it

    @property
    def cloud(self) -> CloudLink:
        assert self.recipe.cloud, "only files that belong to one cloud are asked for it"
        return self.recipe.cloud

    def child(self, kind: str, *settings: Any) -> Recipe:
        """The recipe of a file made from this one."""
        return Recipe(kind, self.recipe.cloud, (self.link,), options_of(*settings))

    def holder(self, name: str) -> Stage:
        """This file, or the nearest ancestor that has `name`."""
        if name in self.names:
            return self
        link = self.recipe.parents[0]
        if not link.path.is_file():
            raise UserError(f"{self.path} needs {link.path}, which is gone; put it back or make it again")
        parent = Stage(link.path)
        if parent.link.fingerprint != link.fingerprint:
            raise UserError(f"{link.path} has changed since {self.path} was made from it; make {self.path.name} again")
        return parent.holder(name)

    def read(self, name: str, kind: type[Record]) -> Record:
        """A record, or with a name such as "scene/survey" one field of it."""
        group, _, field = name.rpartition("/")
        with self.holder(name.partition("/")[0])._open() as file:
            return records.load(file[group or "/"], field, kind)

    def count(self, name: str) -> int:
        with self.holder(name)._open() as file:
            return len(file[name])

    def each(self, name: str, kind: type[Record]) -> Iterator[Record]:
        """The records of a series, one at a time."""
        with self.holder(name)._open() as file:
            for number in range(len(file[name])):
                yield records.load(file[name], str(number), kind)

    def verify(self) -> None:
        """Read everything, which tries every checksum."""

        def read(_: str, item: h5py.Group | h5py.Dataset) -> None:
            dict(item.attrs)
            if isinstance(item, h5py.Dataset):
                item[()]

        with self._open() as file:
            file.visititems(read)

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        # Given a stream, HDF5 takes no lock and does not mind how else this process has the file open.
        with CheckedReader(io.FileIO(self.path)) as stream, self._blaming_damage(), h5py.File(stream, "r") as file:
            yield file

    @contextmanager
    def _blaming_damage(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            raise DamagedFile(f"{self.path} is damaged ({first_line(error)}); copy or make it again") from error


def is_stage(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_made_by(path: Path, recipe: Recipe) -> bool:
    """Whether `path` is a whole file that was made by `recipe`."""
    with suppress(UserError):
        if (stage := Stage(path)).link.fingerprint == recipe.fingerprint:
            stage.verify()
            return True
    return False


class StageWriter:
    def __init__(self, file: h5py.File, stream: GuardedWriter) -> None:
        self.file, self.stream = file, stream
        self.summary: dict[str, Any] = {}  # what `ou3d info` shows

    def write(self, name: str, record: Any, compress: bool = True) -> None:
        records.store(self.file, name, record, compress)
        self.stream.check()

    def write_each(self, name: str, series: Iterable[Any]) -> None:
        group = self.file.create_group(name)
        for number, record in enumerate(series):
            records.store(group, str(number), record)
            self.stream.check()
        self.summary[name] = len(group)


def _way_to(path: Path, folder: Path) -> str:
    """Relative, with slashes that any system reads. On Windows there is no such way to another drive."""
    return (type(path)(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


@contextmanager
def create_stage(path: Path, recipe: Recipe) -> Iterator[StageWriter]:
    def relative(link: Link) -> dict[str, Any]:
        return asdict(link) | {"path": _way_to(link.path.resolve(), real_path(path).parent)}

    with atomic(path) as partial, GuardedWriter(partial, "w+") as stream:
        with h5py.File(stream, "w", libver=HDF5_FORMAT) as file:
            writer = StageWriter(file, stream)
            yield writer
            file.attrs.update(
                ou3d_version=VERSION,
                kind=recipe.kind,
                fingerprint=recipe.fingerprint,
                code=recipe.code,
                cloud=json.dumps(recipe.cloud and relative(recipe.cloud)),
                parents=json.dumps([relative(parent) for parent in recipe.parents]),
                options=json.dumps(recipe.options, default=str),
                summary=json.dumps(writer.summary),
            )
        stream.check()
