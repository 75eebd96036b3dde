"""What the tests of the integrations share."""

import doctest
import functools
import os
from pathlib import Path

import numpy as np
import pytest

import einloom

ROOT = Path(__file__).parents[2]


def check_examples(page):
    results = doctest.testfile(str(ROOT / "docs" / page), module_relative=False)
    assert results.attempted > 0
    assert results.failed == 0


@functools.cache
def opencl_runtime():
    cache = ROOT / "build" / "kernel-cache"
    os.environ["EINLOOM_CACHE_DIR"] = str(cache)
    os.environ["POCL_CACHE_DIR"] = str(cache / "pocl")
    os.environ["POCL_WORK_GROUP_SPECIALIZATION"] = "0"
    if "opencl" not in einloom.available_runtimes():
        pytest.skip("there is no OpenCL device; `scripts/setup.sh gpu` installs PoCL")
    return einloom.runtime("opencl")


class Place:
    """Where operands are put, and where results must be."""

    def __init__(self, name):
        self.name = name
        self.runtime = opencl_runtime() if name == "opencl" else einloom.runtime()

    def put(self, array):
        return array if self.name == "numpy" else einloom.asarray(array, runtime=self.runtime)

    def check(self, found, expected):
        if self.name == "numpy":
            assert isinstance(found, np.ndarray | np.generic | float | complex)
        else:
            assert found.runtime.name == self.name
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-10, atol=1e-12)


@pytest.fixture(params=["numpy", "cpu", "opencl"])
def place(request):
    chosen = Place(request.param)
    with chosen.runtime:
        yield chosen
