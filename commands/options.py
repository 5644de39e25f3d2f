"""Options are defined once, in ou3d/settings. A command names the groups that it takes."""

import dataclasses
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from ou3d.core.errors import UserError

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def with_settings(function: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter into one option per field. Groups that share a field share its option."""
    parameters: dict[str, inspect.Parameter] = {}
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if dataclasses.is_dataclass(group := parameter.annotation):
            groups[name] = group
            parameters |= {each.name: _option(group, each) for each in dataclasses.fields(group)}
        else:
            parameters[name] = parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
    own = inspect.signature(function).parameters.keys() - groups.keys()

    @functools.wraps(function)
    def command(**given: Any) -> None:
        for value in given.values():
            _check_given(value)
        settings = {
            name: group(**{each.name: given[each.name] for each in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        function(**{name: given[name] for name in own}, **settings)

    command.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    command.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return command


def _check_given(value: object) -> None:
    """Python passes bytes that it cannot decode as lone surrogates. A file may have such a name, but a word may not."""
    if isinstance(value, list | tuple):
        for item in value:
            _check_given(item)
    elif value == Path("-"):
        raise UserError("an option cannot read from stdin or write to stdout; give it a path in place of -")
    elif isinstance(value, str) and re.search("[\ud800-\udfff]", value) and not os.path.lexists(value):
        encoding = sys.getfilesystemencoding()
        shown = os.fsencode(value).decode(encoding, "backslashreplace")
        raise UserError(f'"{shown}" is not {encoding} text; convert the script to it, or set the terminal to it')


def _option(group: Any, field: dataclasses.Field) -> inspect.Parameter:
    details = dict(field.metadata)
    flags = details.pop("flags", (f"--{field.name.replace('_', '-')}",) if field.default is False else ())
    annotation = Annotated[get_type_hints(group)[field.name], typer.Option(*flags, **details)]  # type: ignore
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
