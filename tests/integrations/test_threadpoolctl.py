"""threadpoolctl sees the pool, bounds it and restores it."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import einloom


def run(source):
    env = os.environ | {"EINLOOM_NUM_THREADS": "4", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-W", "error", "-c", source]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    "imports",
    [
        "import einloom, threadpoolctl",
        "import threadpoolctl; threadpoolctl.threadpool_info(); import einloom",
        "import einloom, importlib.util as u; u.find_spec('threadpoolctl'); import threadpoolctl",
    ],
)
def test_the_pool_is_listed_once_in_any_order_of_imports(imports):
    source = f"""{imports}
(pool,) = [one for one in threadpoolctl.threadpool_info() if one["user_api"] == "einloom"]
print(pool["num_threads"], pool["version"], type(threadpoolctl.__loader__).__name__)
"""
    assert run(source) == ["4", einloom.__version__, "SourceFileLoader"]


def test_another_packages_core_is_not_taken_for_ours():
    pytest.importorskip("scipy.optimize._highspy._core")
    (pool,) = ThreadpoolController().select(user_api="einloom").info()
    assert os.path.samefile(pool["filepath"], einloom._core.__file__)


def test_calls_start_no_more_workers_than_the_limit():
    source = """
import os, einloom, numpy as np, threadpoolctl
a = np.random.default_rng(0).random((600, 600))
plan, results = einloom.plan("ij,jk", a, a), []
before = len(os.listdir("/proc/self/task"))
for limit in (1, 2, None):
    with threadpoolctl.threadpool_limits(limit, "einloom"):
        results += [plan(a, a), einloom.einsum("ij,jk", a, a)]
    print(len(os.listdir("/proc/self/task")) - before)
print(all(np.array_equal(result, results[0]) for result in results))
"""
    assert run(source) == ["0", "1", "3", "True"]


def test_limits_nest_and_leave_no_trace():
    wide = einloom.runtime(threads=64)
    with einloom.runtime(threads=2) as narrow:
        with threadpool_limits(5, "einloom"):
            assert (narrow.threads, wide.threads) == (2, 5)
            with threadpool_limits(1):
                assert (narrow.threads, wide.threads) == (1, 1)
            assert (narrow.threads, wide.threads) == (2, 5)
        assert (narrow.threads, wide.threads) == (2, 64)
