"""The conventions that all commands share: finding inputs, naming outputs, and never overwriting by accident."""

import glob
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ou3d.core.errors import UserError, first_line, require_file
from ou3d.files.atomic import check_folder, check_target, real_path
from ou3d.settings import Writing

from .console import complain

if TYPE_CHECKING:
    from ou3d.files.provenance import CloudLink
    from ou3d.files.stage import Recipe, StageWriter


@dataclass(frozen=True)
class Job:
    name: str  # of the output, when -o does not give one
    inputs: Sequence[Path]
    write: Callable[[Path], None]
    is_current: Callable[[Path], bool] = lambda path: False  # an existing output has the same inputs and options
    check: Callable[[Path], None] = check_target
    name_in_folder: str | None = None  # when -o is a folder, if it differs
    check_input: Callable[[], object] = lambda: None  # what `write` would find out as it starts
    check_extras: Callable[[], None] = lambda: None
    extras: Callable[[Path], Sequence[Path]] = lambda path: ()  # other files that it writes


def inputs(what: str, metavar: str) -> Any:
    return typer.Argument(help=f"{what}; - reads paths from stdin.", metavar=metavar, show_default=False)


def input_paths(given: Sequence[str], suffixes: Sequence[str] = ()) -> list[Path]:
    """Paths as given, with - replaced by the lines of stdin, a pattern by what it matches, and a folder by its
    files with one of `suffixes`."""
    paths: list[Path] = []
    for name in given:
        names = [line for line in sys.stdin.read().splitlines() if line.strip()] if name == "-" else _matches(name)
        if not names:
            raise UserError("no path came on stdin; see the error of the command before this one in the pipe")
        for path in map(Path, names):
            if suffixes and path.is_dir():
                found = [file for file in path.iterdir() if file.suffix.lower() in suffixes and file.name[0] != "."]
                if not found:
                    raise UserError(f"the folder {path} has no {' '.join(suffixes)} file; give one that has")
                paths += sorted(found)
            else:
                paths.append(path)
    if not any(path.exists() for path in paths):
        require_file(paths[0])
    return paths


def _matches(name: str) -> list[str]:
    """Windows' shells leave wildcards to the program. Typer would expand them in words too."""
    return [name] if os.path.lexists(name) else sorted(glob.glob(name)) or [name]  # noqa: PTH207


def run_each(sources: Sequence[Path], writing: Writing, plan: Callable[[Path], Job], several: bool = False) -> None:
    """Plan and check every job before any work. A bad input is named, and the others are still finished."""
    failed = False

    def attempt(step: Callable, *arguments: object) -> object:
        nonlocal failed
        try:
            return step(*arguments)
        except UserError as error:
            failed = True
            source = str(arguments[0])
            complain(error if len(sources) == 1 or Path(source).name in str(error) else f"{source}: {error}")
            return None

    def check(_: Path, job: Job, target: Path) -> bool:
        if (due := _is_due(job, target, writing)) and len(jobs) > 1:
            job.check_input()
        return due

    def finish(_: Path, job: Job, target: Path, due: bool) -> None:
        if due and (_identity(target) == found[target] or _is_due(job, target, writing)):
            job.write(target)
        print(target, flush=True)

    jobs = [(source, job) for source in sources if isinstance(job := attempt(plan, source), Job)]
    refused = set(sources) - {source for source, _ in jobs}
    targets = _targets([job for _, job in jobs], refused, writing.output, several or len(sources) > 1)
    steps = [(source, job, target) for (source, job), target in zip(jobs, targets, strict=True)]
    found = {target: _identity(target) for target in targets}  # another run may write one before its turn comes
    for step, due in [(step, attempt(check, *step)) for step in steps]:
        if due is not None:
            attempt(finish, *step, due)
    if failed:
        raise typer.Exit(1)


def run_one(job: Job, writing: Writing, into_folder: bool = False) -> None:
    run_each([Path(job.name)], writing, lambda _: job, into_folder)


def stage_job(recipe: Recipe, fill: Callable[[StageWriter], None]) -> Job:
    from ou3d.files.stage import create_stage, is_made_by, is_stage

    def check(path: Path) -> None:
        if not is_stage(path):
            raise UserError(f"a {recipe.kind} file is HDF5 and cannot be called {path.name}; end the name in .h5")
        check_target(path)

    def write(path: Path) -> None:
        with create_stage(path, recipe) as writer:
            fill(writer)

    links = [*recipe.parents, *filter(None, [recipe.cloud])]
    job = Job(recipe.default_name, [link.path for link in links], write, lambda path: is_made_by(path, recipe), check)
    return replace(job, check_input=partial(check_cloud, recipe.cloud)) if recipe.cloud and not recipe.parents else job


def check_cloud(cloud: CloudLink) -> None:
    from ou3d.files.clouds.sources import open_source
    from ou3d.files.stage import Stage, is_stage

    if is_stage(cloud.path):
        Stage(cloud.path)
    else:
        open_source(cloud.path, cloud.reading)


def output_folder(output: Path | None, several: bool) -> Path | None:
    """What -o names, if that is a folder."""
    return output if output and (several or output.is_dir() or not output.suffix) else None


def _targets(jobs: list[Job], refused: set[Path], output: Path | None, several: bool) -> list[Path]:
    if folder := output_folder(output, several):
        targets = [folder / (job.name_in_folder or job.name) for job in jobs]
    else:
        targets = [output or Path(job.name) for job in jobs]
    written = [*targets, *(path for job, target in zip(jobs, targets, strict=True) for path in job.extras(target))]
    counts = Counter(map(real_path, written))
    for target in written:
        if (count := counts[real_path(target)]) > 1:
            raise UserError(f"{count} inputs would all be written to {target}; rename them, or run them apart")
    identities = {_identity(path) for job in jobs for path in job.inputs} | set(map(_identity, refused))
    for target in targets:
        if target.exists() and _identity(target) in identities:
            raise UserError(f"{target} is an input; write somewhere else with -o")
    if folder and jobs:
        if not folder.is_dir() and (folder.exists() or folder.suffix == targets[0].suffix):
            raise UserError(f"several inputs give several outputs, so -o must be a folder, not {folder}")
        check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
    return targets


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None


def _is_due(job: Job, target: Path, writing: Writing) -> bool:
    cause = "exists"
    if target.is_file() and writing.skip_existing:
        try:
            if job.is_current(target):
                return False
            cause = "was made from other inputs or options or by another version of ou3d, or is damaged"
        except Exception as error:  # each library has its own ways of failing on a damaged file
            cause = f"could not be checked ({first_line(error).partition('; ')[0]})"
    if target.is_file() and not writing.overwrite:
        raise UserError(f"{target} {cause}; replace it with --overwrite, or choose another name with -o")
    job.check(target)
    job.check_extras()
    return True
