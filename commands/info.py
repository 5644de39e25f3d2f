import json
from pathlib import Path
from typing import Annotated, Any

from ou3d.settings import Reading

from .jobs import input_paths, inputs
from .options import Json


def run(
    files: Annotated[list[str], inputs("Clouds or stage files", "FILE")], reading: Reading, as_json: Json = False
) -> None:
    """Describe a cloud or a stage file.

    A cloud's figures come from its points, not its header. With --json, each file gives one line.

    \b
    Example:
      ou3d info tile.laz --json
    """
    for path in input_paths(files):
        facts = _describe(path, reading)
        print(json.dumps(facts) if as_json else "\n".join([str(path), *_lines(facts, "  ")]))


def _describe(path: Path, reading: Reading) -> dict[str, Any]:
    from ou3d.files.stage import Stage, is_stage

    if is_stage(path):
        stage = Stage(path)
        return {
            "kind": stage.recipe.kind,
            "cloud": stage.recipe.cloud and str(stage.cloud.path),
            "parents": [str(parent.path) for parent in stage.recipe.parents],
            **stage.summary,
            "options": stage.recipe.options,
        }
    from ou3d.files.clouds import describe

    return describe(path, reading)


def _lines(facts: dict[str, Any], indent: str) -> list[str]:
    lines, width = [], max(map(len, facts), default=0)
    for key, value in facts.items():
        if isinstance(value, dict):
            lines += [indent + key, *_lines(value, indent + "  ")]
        else:
            shown = [round(item, 7) if isinstance(item, float) else item for item in _listed(value)]
            lines.append(f"{indent}{key:{width}}  {', '.join(map(str, shown)) or '-'}")
    return lines


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]
