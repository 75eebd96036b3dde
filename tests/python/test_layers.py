"""The lint that keeps the includes in order, on small made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"


def check(root, includes):
    (root / "src").mkdir()
    for name, headers in includes.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    done = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr


@pytest.mark.parametrize(
    "includes",
    [
        {"src/base/a.h": ["base/b.h"], "src/base/b.h": ["base/c.h"], "src/base/c.h": ["base/a.h"]},
        {"include/einloom.h": ["einloom/a.h"], "include/einloom/a.h": ["einloom.h"]},
        {"cli/a.h": ["b.h"], "cli/b.h": ["a.h"]},
        {"tests/c/support/a.h": ["support/a.h"]},
    ],
)
def test_a_cycle_is_named_once(tmp_path, includes):
    (fault,) = check(tmp_path, includes).splitlines()
    assert fault.startswith("include cycle")
    assert all(name in fault for name in includes)


def test_a_diamond_and_namesakes_are_no_cycle(tmp_path):
    includes = {"cli/a.h": ["b.h", "c.h"], "cli/b.h": ["c.h"], "cli/c.h": []}
    assert check(tmp_path, includes | {"tapp/c.h": ["a.h"], "tapp/a.h": []}) == ""


def test_a_higher_layer_is_refused(tmp_path):
    assert "plan is not below base" in check(tmp_path, {"src/base/a.c": ["plan/plan.h"]})
