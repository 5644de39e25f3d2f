"""An `ou3d` for shell scripts, which has conftest.py fork the real command."""

import os
import sys
from multiprocessing.connection import Client
from pathlib import Path

stdin = sys.stdin.read() if "-" in sys.argv else ""
with Client(os.environ["OU3D_TEST_RELAY"]) as link:
    link.send((sys.argv[1:], stdin, Path.cwd(), dict(os.environ)))
    done = link.recv()
sys.stdout.write(done.stdout)
sys.stderr.write(done.stderr)
sys.exit(done.returncode)
