"""`python -m ou3d` in a process that was forked with its libraries loaded. conftest.py sets `request`."""

import os
import runpy
import sys

arguments, cwd, environment, paths = globals()["request"]
os.chdir(cwd)
os.environ.clear()
os.environ |= environment
for number, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), paths, strict=True)):
    os.dup2(os.open(path, os.O_RDWR), number)
    setattr(sys, name, os.fdopen(number, "w" if number else "r", 1, closefd=False))
sys.argv = ["ou3d", *arguments]
runpy.run_module("ou3d", run_name="__main__")
