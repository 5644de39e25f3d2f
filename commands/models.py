import json
from typing import Annotated, Any

import typer

from ou3d.core.errors import UserError
from ou3d.settings import DEFAULT_ASK_MODEL, Computing, Masking, Preparing, Querying, Wording
from ou3d.settings.profiles import PROFILES

from .options import Json


def run(
    masking: Masking,
    wording: Wording,
    querying: Querying,
    preparing: Preparing,
    computing: Computing,
    names: Annotated[
        list[str] | None, typer.Argument(help="Further models, as NAME, NAME@COMMIT or a folder.", metavar="[NAME]...")
    ] = None,
    fetch: Annotated[bool, typer.Option("--fetch", help="Download what is missing, and embed the words.")] = False,
    as_json: Json = False,
) -> None:
    """List or download the models that a run with these options needs.

    After --fetch, such a run needs no network and writes nothing under your home folder. Models are kept in $HF_HOME,
    and embedded words in $OU3D_CACHE.

    \b
    Examples:
      ou3d models
      ou3d models --fetch --scheme asprs --regions sam
    """
    from ou3d.core.hub import Space, whole_folder

    needed = [("encoder", masking.model)]
    if masking.regions == "sam":
        needed.append(("regions", masking.sam_model))
    if (wording.ask is not None or wording.ask_model) and wording.ask_url is None:
        needed.append(("language", wording.ask_model or DEFAULT_ASK_MODEL))
    needed += [("named", name) for name in names or []]

    if fetch:
        for _, model in needed:
            Space.of(model)  # which downloads it, or notes the hash of a folder's weights
        for kind in PROFILES if preparing.scene == "auto" else [preparing.scene]:
            _embed_words(masking.model, wording, querying, kind, computing.device)

    report: list[dict[str, Any]] = []
    for role, model in needed:
        folder = whole_folder(model)
        size = folder and sum(file.stat().st_size for file in folder.iterdir() if file.is_file())
        report.append({"role": role, "model": model, "folder": folder and str(folder), "bytes": size})
    if as_json:
        print(json.dumps(report, indent=2))
        return
    width = max(len(model) for _, model in needed)
    for row in report:
        state = f"{row['bytes'] / 1e6:6,.0f} MB  {row['folder']}" if row["folder"] else "  missing; add --fetch"
        print(f"{row['role']:9} {row['model']:{width}} {state}")


def _embed_words(model: str, wording: Wording, querying: Querying, scene_kind: str, device: str) -> None:
    """Make the question as a run would, which leaves its phrases and the built-in ones in the cache."""
    from ou3d.core.cache import cache_folder
    from ou3d.core.hub import Space
    from ou3d.encoders import family
    from ou3d.encoders.phrases import Phrases
    from ou3d.evidence.question import Question
    from ou3d.language.ask import asked_scheme

    if hasattr(family(model), "Text"):
        if all(words is None for words in (wording.classes, wording.scheme, wording.find, wording.ask)):
            wording = Wording(scheme="asprs")
        phrases = Phrases(Space.of(model), device)
        Question(asked_scheme(wording, scene_kind, device), phrases, scene_kind, querying).read_words()
        if not phrases.all_kept():  # a run passes over a cache that it cannot write; here that is the job
            raise UserError(f"{cache_folder()} is full or read-only; make room, or set $OU3D_CACHE to another folder")
