import socket
import subprocess
import sys

from ou3d.files.stage import Recipe, create_stage

# Each process would find clusters of its own, as rounding on GPUs can make it.
PROCESS = """
import sys
from pathlib import Path
from ou3d.core.errors import UserError
from ou3d.files.stage import Stage
from ou3d.langtail import train
from ou3d.settings.langtail import Clustering, Learning
from ou3d.training import team
from ou3d.training.student import Student

def refuse():
    raise UserError("too few")

with team.joined("cpu") as device:
    student = Student.read(Path("student.h5"), device)
    clustering = Clustering("6", "local", seed=team.rank(), method="kmeans")
    learning = Learning(0, epochs=1, crop=10**6, batch=2)
    student, prototypes = train.learn([Stage(Path(sys.argv[1]))], student, None, clustering, learning)
    try:
        team.from_first(refuse)
    except UserError as error:
        Path(f"{team.rank()}.txt").write_text(f"{error} {prototypes.vectors.tolist()}")
"""


def test_all_processes_learn_the_same_clusters(colour_features, student, tmp_path):
    with create_stage(tmp_path / "student.h5", Recipe("network", None)) as writer:
        student.write(writer)
    (tmp_path / "process.py").write_text(PROCESS)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} process.py"
    subprocess.run([sys.executable, *launch.split(), colour_features.path], cwd=tmp_path, check=True)
    first, second = ((tmp_path / f"{rank}.txt").read_text() for rank in range(2))
    assert first == second and first.startswith("too few [[")
