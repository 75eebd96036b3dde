#!/usr/bin/env python3
"""The einloom command that pip installs. It starts the real one, which is inside the package."""

import importlib.util
import os
import signal
import sys

# Python ignores these, and the program would inherit that.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)

# Importing the package would take far longer than finding it.
package = importlib.util.find_spec("einloom")
for folder in (package and package.submodule_search_locations) or ():
    program = os.path.join(folder, "_command")
    if os.path.exists(program):
        os.execv(program, sys.argv)
sys.exit(f"einloom: {sys.executable} finds no installed einloom package; check PYTHONPATH")
