from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.settings import Computing, Preparing, Reading, Writing
from ou3d.settings.langtail import Clustering, Learning
from ou3d.settings.training import Resuming

from .jobs import input_paths, inputs


def run(
    clouds: Annotated[list[str], inputs("Features files; with --network, any clouds, or their stage files", "INPUT")],
    writing: Writing,
    clustering: Clustering,
    learning: Learning,
    resuming: Resuming,
    reading: Reading,
    preparing: Preparing,
    computing: Computing,
    network: Annotated[Path | None, typer.Option(help="A warmed-up 3D network, from `ou3d distill`.")] = None,
    bank: Annotated[Path | None, typer.Option(help="The entity bank, from `ou3d bank`.")] = None,
) -> None:
    """Discover the classes of a data set, by turns clustering a network's features and learning the clusters.

    The entity bank draws the features towards language, rare things most, and names the classes. No labels are read.
    What learns is an adapter, a small network over the 2D features and the shapes of superpoints; or the 3D --network,
    for which signals, --resume and torchrun work as for `distill`. The output holds it and its prototypes, so
    `query --prototypes` labels any cloud with it.

    \b
    Examples:
      ou3d train *.features.h5 --bank bank.h5 -o classes.h5
      ou3d train *.laz --preset paper --network warm.h5 --bank bank.h5 -o classes.h5
      ou3d query other.laz --prototypes classes.h5 --level 8 -o labelled.laz
    """
    import torch

    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.stage import Recipe, Stage, StageWriter, create_stage, options_of
    from ou3d.langtail.cluster import BankFile, write_prototypes
    from ou3d.langtail.train import batch, learn
    from ou3d.langtail.train_adapter import learn_adapter
    from ou3d.scenes import SceneSource, preparing_options
    from ou3d.training.checkpoints import Checkpoints
    from ou3d.training.student import Student

    from .training import Fill, run_training

    if not network and learning.preset == "paper":
        raise UserError("the paper trains a 3D network; give one from `ou3d distill` with --network")
    if not bank and learning.settled().entity_weight:
        raise UserError("the entity loss needs a bank; give one with --bank, or turn it off with --entity-weight 0")
    sources = [SceneSource(path, reading, preparing) for path in input_paths(clouds, CLOUD_SUFFIXES)]
    for source in [] if network else sources:
        if not source.stage or "features" not in source.stage.names:
            raise UserError(f"{source.path} has no features; give a file from `ou3d fuse`, or a 3D --network to train")
    links = [source.stage.link if source.stage else source.cloud for source in sources]
    links += [Stage(network).link] if network else []
    links += [Stage(bank, "bank").link] if bank else []

    def prepared(source: SceneSource, spare: Path) -> Stage:
        """Training reads each scene many times, so a raw cloud is prepared once, into a file."""
        if source.stage:
            return source.stage.holder("scene")
        with create_stage(spare, source.recipe("scene")) as writer:
            source.load(writer)
        return Stage(spare)

    def work(device: torch.device, checkpoints: Checkpoints) -> Fill:
        student = Student.read(network, device) if network else None
        with TemporaryDirectory(prefix="ou3d-scenes-") as folder:
            numbered = enumerate(track(sources, "scenes", len(sources)))
            scenes = [prepared(source, Path(folder, f"{number}.h5")) for number, source in numbered]
            entities = BankFile(bank, scenes) if bank else None
            if student:
                student, prototypes = learn(scenes, student, entities, clustering, learning, checkpoints)
            else:
                adapter, prototypes = learn_adapter(scenes, entities, clustering, learning)

        def fill(writer: StageWriter) -> None:
            if student:
                student.write(writer)
            else:
                writer.write("adapter", adapter)
            write_prototypes(writer, prototypes)

        return fill

    learning = replace(learning.settled(), batch=batch(learning))
    options = options_of(clustering, learning, reading) | preparing_options(preparing)
    recipe = Recipe("prototypes", None, tuple(links), options)
    run_training(recipe, writing, resuming, computing, work)
