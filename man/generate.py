"""Write the manual pages from the commands and the file layouts themselves: python man/generate.py"""

import ast
import importlib
import inspect
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import typer

from ou3d.commands.app import build_app
from ou3d.core.hub import Space
from ou3d.files import layouts, stage

FOLDER = Path(__file__).parent
CONVENTIONS = (
    "Inputs are positional and `-o` names the output. A command prints the path of what it wrote, and `-` reads paths "
    "from stdin, so stages pipe. Progress and notices go to stderr. Lengths are metres.",
    "An existing output is an error unless `--overwrite` or `--skip-existing` is given. Outputs appear whole or not at "
    "all, and an input is never replaced.",
    "`--skip-existing` keeps only what this version of ou3d made from the same inputs and options. `--overwrite` "
    "replaces a damaged file too, writes through a symbolic link, and keeps the file's permissions. Outputs are all "
    "checked before any work. Wildcards in inputs are expanded if the shell has left them.",
    "For completion in bash, zsh or fish, run `ou3d --install-completion` once and open a new shell.",
)
ENVIRONMENT = {
    "OU3D_CACHE": "Folder for embedded phrases, entity lists and file hashes "
    "(default: ou3d in $XDG_CACHE_HOME or ~/.cache).",
    "OU3D_API_KEY": "Key for a language model's server; see `ou3d-query`(1).",
    "HF_HOME": "Folder that models are downloaded into.",
    "TMPDIR": "Folder for working files.",
}
STATUS = {
    "0": "Success.",
    "1": "A failure, explained in one line on stderr.",
    "2": "Wrong usage.",
    "130": "Interrupted.",
}
STORAGE = (
    "Stage files are plain HDF5. A record is a group. Its arrays are datasets, its plain values attributes, and its "
    "records and dictionaries subgroups; a field that is None is left out. A sparse matrix (csr_array) is a group of "
    "data, indices and indptr with the attribute shape. A series is a group of records named 0, 1, 2 and so on.",
    "Arrays and HDF5's own structures carry checksums, which needs HDF5 1.10 or later. A damaged file is refused.",
    "The scene is written into the first file of a chain, and again into a features file. Other files find it through "
    "their parents.",
)
HEADER = {  # one for each attribute that `create_stage` writes
    "ou3d_version": f"The format's version: {stage.VERSION}.",
    "kind": "One of the kinds below.",
    "fingerprint": "A digest of the kind, the version, the cloud's and parents' fingerprints, the options and `code`.",
    "code": "A hash of the code and data of the ou3d that wrote it. Release 0.1 left it out.",
    "cloud": "JSON: the relative path and fingerprint of the cloud, and how to read it; null for several clouds.",
    "parents": "JSON: the relative path and fingerprint of each file that this one was made from.",
    "options": "JSON: the options that it was made with, the seed and the models among them.",
    "summary": "JSON: the figures that `ou3d info` shows.",
}
KINDS = {  # what writes each kind of file, and its groups
    "scene": ("prepare", "scene (Scene)"),
    "poses": ("poses", "cameras (a series of Camera)"),
    "views": ("render photos", "views (a series of View)"),
    "masks": ("masks", "space (Space), masks (a series of Masks, one for each view)"),
    "hits": ("backproject", "hits (a series of Hits, one for each view)"),
    "features": ("fuse embed", "scene (Scene), features (Features)"),
    "network": ("distill", "network (Weights); in a checkpoint, progress (Progress) too"),
    "bank": ("bank", "bank (Bank), masks_<fingerprint> (EntityMasks)"),
    "prototypes": (
        "cluster train",
        "prototypes (Prototypes); after training, adapter (Adapter) or network (Weights) too",
    ),
    "manifest": ("tile", "manifest (Manifest)"),
    "tile": ("tile", "tile (Tile)"),
    "labels": ("query segment", "labels (TileLabels)"),
    "lesson": ("query segment", "lesson (Lesson)"),
}
LABELLED = (
    "A labelled cloud is the input with two more fields: `ou3d_label` (uint16: 0 for none, i for the i-th class) "
    "and `ou3d_score` (float32, 0-1). Options add `ou3d_object`, `ou3d_height` and `ou3d_code`. "
    "The class names travel in a LAS record or in comments, percent-encoded, as "
    "ou3d_class_1=road and so on."
)


def pages() -> dict[str, str]:
    program: Any = typer.main.get_command(build_app())
    made = {f"ou3d-{verb}.1": command_page(verb, command) for verb, command in program.commands.items()}
    made |= {"ou3d.1": program_page(program), "ou3d-files.5": files_page()}
    return {name: "\n".join(lines) + "\n" for name, lines in made.items()}


def program_page(program: Any) -> Iterator[str]:
    summary, _, examples = help_parts(program)
    yield from top("ou3d", 1, summary)
    yield from section("SYNOPSIS", "`ou3d` COMMAND [OPTIONS] [INPUTS]")
    yield from section("DESCRIPTION", *CONVENTIONS)
    yield from listing(
        "COMMANDS", {f"`ou3d-{verb}`(1)": help_parts(each)[0] for verb, each in program.commands.items()}
    )
    yield from listing("OPTIONS", parameters(program, "option") | {"`--help`": "Show help; every command has it."})
    yield from listing("ENVIRONMENT", {f"`{name}`": text for name, text in ENVIRONMENT.items()})
    yield from listing("EXIT STATUS", STATUS)
    yield from verbatim("EXAMPLES", examples)
    yield from section("SEE ALSO", "`ou3d-files`(5)")


def command_page(verb: str, command: Any) -> Iterator[str]:
    summary, paragraphs, examples = help_parts(command)
    arguments = parameters(command, "argument")
    yield from top(f"ou3d-{verb}", 1, summary)
    yield from section("SYNOPSIS", " ".join([f"`ou3d {verb}` [OPTIONS]", *arguments]))
    yield from section("DESCRIPTION", summary, *paragraphs)
    yield from listing("ARGUMENTS", arguments)
    yield from listing("OPTIONS", parameters(command, "option"))
    yield from verbatim("EXAMPLES", examples)
    yield from section("SEE ALSO", "`ou3d`(1), `ou3d-files`(5)")


def help_parts(command: Any) -> tuple[str, list[str], list[str]]:
    """The summary, the other paragraphs, and the lines of the examples."""
    prose, _, examples = inspect.cleandoc(command.help).partition("\b\n")
    summary, *paragraphs = (" ".join(paragraph.split()) for paragraph in prose.strip().split("\n\n"))
    return summary, paragraphs, [line.removeprefix("  ") for line in examples.splitlines()[1:]]


def parameters(command: Any, kind: str) -> dict[str, str]:
    """In the words of --help, with its default and range."""
    context, described = typer.Context(command), {}
    for parameter in command.params:
        if parameter.param_type_name == kind and (record := parameter.get_help_record(context)):
            usage = re.sub(r"(?<!\S)--?[\w-]+", r"`\g<0>`", record[0].replace(" range>", ">"))
            described[usage if kind == "option" else usage.split(" <")[0]] = " ".join(record[1].split())
    return described


def files_page() -> Iterator[str]:
    yield from top("ou3d-files", 5, "The layouts of stage files and labelled clouds.")
    yield from section("DESCRIPTION", *STORAGE, *str(layouts.__doc__).split("\n\n")[1:])
    yield from listing("ATTRIBUTES OF THE ROOT", {f"`{name}`": HEADER[name] for name in header_attributes()})
    kinds = {
        f"`{kind}`": f"From {' or '.join(f'`ou3d-{verb}`(1)' for verb in verbs.split())}. Groups: {groups}."
        for kind, (verbs, groups) in KINDS.items()
    }
    yield from listing("KINDS", kinds)
    yield ".SH RECORDS"
    for record in records():
        yield f".SS {record.__name__}"
        yield roff(" ".join(record.__doc__.split()))
        yield from items(fields(record))
    yield from section("LABELLED CLOUDS", LABELLED)
    yield from section("SEE ALSO", "`ou3d`(1), `ou3d-info`(1)")


def header_attributes() -> list[str]:
    calls = [node for node in ast.walk(ast.parse(inspect.getsource(stage.create_stage))) if isinstance(node, ast.Call)]
    return [
        str(word.arg) for call in calls if ast.unparse(call.func).endswith("attrs.update") for word in call.keywords
    ]


def records() -> list[Any]:
    files = sorted(Path(layouts.__file__).parent.glob("[!_]*.py"))
    modules = [layouts, *(importlib.import_module(f"{layouts.__name__}.{file.stem}") for file in files)]
    classes = [(module, item) for module in modules for item in vars(module).values() if inspect.isclass(item)]
    return [Space, *(item for module, item in classes if item.__module__ == module.__name__)]


def fields(record: type) -> dict[str, str]:
    """Each field with its type, and the comment on its line."""
    source, described = inspect.getsource(record), {}
    for node in ast.parse(source).body[0].body:  # type: ignore[attr-defined]
        if isinstance(node, ast.AnnAssign):
            kind = ast.unparse(node.annotation).replace("np.ndarray", "array").replace(" | None", ", optional")
            comments = re.findall(r"# (.*)", "\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno]))
            described[f"`{ast.unparse(node.target)}` ({kind})"] = " ".join(comments)
    return described


def top(name: str, number: int, summary: str) -> list[str]:
    return [
        '.\\" Made by man/generate.py; edit that, or the code that it reads.',
        f'.TH {name.upper()} {number} "" "ou3d {version("ou3d")}" "ou3d manual"',
        ".nh",
        ".ad l",
        ".SH NAME",
        f"{name} \\- {roff(summary[0].lower() + summary[1:].removesuffix('.'))}",
    ]


def section(title: str, *paragraphs: str) -> list[str]:
    return [f".SH {title}", "\n.PP\n".join(roff(" ".join(paragraph.split())) for paragraph in paragraphs)]


def listing(title: str, entries: dict[str, str]) -> list[str]:
    return [f".SH {title}", *items(entries)] if entries else []


def items(entries: dict[str, str]) -> list[str]:
    return [line for name, text in entries.items() for line in (".TP", roff(name), roff(text) or "\\&")]


def verbatim(title: str, lines: list[str]) -> list[str]:
    return [f".SH {title}", ".nf", *map(roff, lines), ".fi"]


def roff(text: str) -> str:
    """One line of text, in which `this` is bold and nothing else is special."""
    text = text.translate({ord("\\"): r"\e", ord("-"): r"\-", ord("'"): r"\(aq", ord("~"): r"\(ti", ord("^"): r"\(ha"})
    text = re.sub(r"[^\x00-\x7f]", lambda letter: f"\\[u{ord(letter[0]):04X}]", text)
    return "\\&" * text.startswith(".") + re.sub("`(.*?)`", r"\\fB\1\\fR", text)


if __name__ == "__main__":
    current = pages()
    for old in FOLDER.glob("*.[15]"):
        old.unlink()
    for name, page in current.items():
        (FOLDER / name).write_text(page, "ascii")
