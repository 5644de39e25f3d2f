"""The verbs as one program, and its errors as one line each."""

import atexit
import ctypes
import gc
import importlib
import io
import os
import sys
from typing import Annotated

import typer

from ou3d.core.cpus import cpu_count, visible_cpus
from ou3d.core.devices import clear_about_memory
from ou3d.core.errors import UserError

from . import console
from .options import with_settings

VERBS = (
    *("segment", "preview", "view", "export"),
    *("prepare", "poses", "render", "photos", "masks", "backproject", "fuse", "distill", "embed", "query"),
    *("bank", "cluster", "train"),
    *("eval", "tile", "merge", "info", "models", "sample"),
)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # mallopt(3)


def build_app() -> typer.Typer:
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(ou3d)
    for verb in VERBS:
        app.command(verb)(with_settings(importlib.import_module(f".{verb}", __package__).run))
    return app


def show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("ou3d"))
        raise typer.Exit


def ou3d(
    version: Annotated[bool, typer.Option("--version", callback=show_version, help="Print the version.")] = False,
) -> None:
    """Label 3D point clouds from words, with no annotations.

    \b
    Example:
      ou3d segment tile.laz -o labelled.laz --classes "ground,vegetation,building,car"
    """


def run_app() -> int | None:
    """Follow the command line, and give the exit status."""
    tune_process()
    console.attach()
    for stream in (sys.stdin, sys.stdout):  # they carry paths, which need not be text
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape")
    try:
        with clear_about_memory():
            return build_app()(sys.argv[1:] or ["--help"], prog_name="ou3d", standalone_mode=False)
    except typer.TyperException as error:
        verb = f" {sys.argv[1]}" if sys.argv[1] in VERBS else ""
        console.complain(f"{error.format_message().rstrip('.?')}; see `ou3d{verb} --help`")
        return 2
    except UserError as error:
        console.complain(error)
    except OSError as error:
        console.complain(f"{error}; check that the file is there, may be used, and has room")
    except MemoryError:
        console.complain("out of memory; cut the cloud up with `ou3d tile`, or ask for more")
    except UnicodeEncodeError as error:
        console.complain(f"{error.object[:200]!a} is not {error.encoding} text; rename it, or use a UTF-8 locale")
    return 1


def tune_process() -> None:
    """Settings of the whole process, which a library must leave to its host."""
    # Idle threads that spin for long slow a run many times over when its cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then asks for huge pages, as numpy does
    gc.set_threshold(200_000)  # imports make a million objects, and arrays are freed without the collector
    atexit.register(_skip_last_collection)
    if cpu_count() < visible_cpus():  # libraries start a thread for each CPU that they see, whatever the quota
        for variable in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
            os.environ.setdefault(variable, str(cpu_count()))
    if sys.platform == "linux":
        # Freed arrays are kept for reuse. Handed back, their pages would have to be faulted in again.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 << 20)
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # or each thread would keep a heap of them for itself


def _skip_last_collection() -> None:
    """It takes a second to free what the exit frees anyway. But triton would report those objects as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
