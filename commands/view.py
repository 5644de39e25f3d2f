import logging
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.settings import Computing, Preparing, Querying, Wording
from ou3d.settings.delivery import Serving

from .jobs import input_paths, inputs

log = logging.getLogger("ou3d")


def run(
    features: Annotated[str, inputs("A features file", "FEATURES")],
    serving: Serving,
    wording: Wording,
    querying: Querying,
    computing: Computing,
    output: Annotated[Path, typer.Option("-o", "--output", help="Folder that saved files go into.")] = Path(),
    examples: Annotated[Path | None, typer.Option(help="Spots to go on from, such as those saved earlier.")] = None,
    cloud: Annotated[Path | None, typer.Option(help="Where the original cloud is, if it has moved.")] = None,
    model: Annotated[str | None, typer.Option(help="Where the features' encoder is, if it has moved.")] = None,
) -> None:
    """Search a cloud live, in 3D, in a browser.

    Prints the page's address and serves it until Ctrl-C. Type a phrase and its matches light up; type several with
    commas and each gets a colour. Move the threshold, hide classes, click a point for its class and score, mark it as
    an example of its true class, and save the examples or a labelled cloud. --find sets the first question; --classes
    and --scheme also turn on the switch that gives every point a class. On a remote machine,
    open a tunnel with `ssh -L 8080:127.0.0.1:8080 HOST`.

    \b
    Example:
      ou3d view features.h5 --find car
    """
    from ou3d.language.ask import asked_scheme
    from ou3d.scenes import scene_kind
    from ou3d.viewer import check_serving

    path, *others = input_paths([features])
    if others:
        raise UserError(f"{len(others) + 1} paths came on stdin; view one features file at a time")
    if not output.is_dir():
        raise UserError(f"{output} is not a folder; give -o one that exists, to save into")
    scheme = asked_scheme(wording, scene_kind([path], Preparing()), computing.device) if wording != Wording() else None
    if examples and not scheme:
        raise UserError("examples correct words; give the words too, with --classes, --scheme or --find")
    check_serving(serving)

    from ou3d.viewer.notebook import read_examples
    from ou3d.viewer.page import Page
    from ou3d.viewer.search import Search
    from ou3d.viewer.session import Session

    search = Search(path, serving.points, querying, computing.device, model, cloud)
    given = read_examples(examples, scheme, search.coordinates) if examples and scheme else []
    search.warm_up()
    session = Session(search, output, scheme, querying.min_score, given)
    with closing(Page(session, serving)) as page, suppress(KeyboardInterrupt):
        log.info(f"showing {len(search.xyz):,} points; open this address, and press Ctrl-C here to stop")
        print(page.url, flush=True)
        threading.Event().wait()
