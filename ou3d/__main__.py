"""`python -m ou3d`, which is also what torchrun starts."""

from importlib import import_module

import_module("ou3d.commands.main").main()
