"""The package as a whole: its interface, imports and stubs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import einloom
from support import COMMAND, run_python

ROOT = Path(__file__).parents[2]


def test_version_is_the_projects():
    version = re.search(r"project\(einloom\s+VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert einloom.__version__ == version[1]


def test_the_public_interface_is_the_baselines():
    """docs/testing.md says which changes are allowed, and how to record them."""
    script = ROOT / "scripts/public_interface.py"
    found = set(subprocess.check_output([sys.executable, script, COMMAND], text=True).splitlines())
    baseline = set((ROOT / "tests/python/data/interface.txt").read_text().splitlines())
    assert baseline - found == set(), "programs may rely on these"
    assert found - baseline == set(), "these are new"


def test_ml_dtypes_is_never_imported():
    source = "import sys, einloom; einloom.einsum('i->', [1]); print('ml_dtypes' in sys.modules)"
    assert run_python(source) == "False"


def test_stubs_match_the_module(tmp_path):
    package = Path(einloom.__file__).parent
    assert (package / "py.typed").exists()
    env = os.environ | {"MYPYPATH": str(ROOT / "python"), "PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-m", "mypy.stubtest", "einloom._core"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
