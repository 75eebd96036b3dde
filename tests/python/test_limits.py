"""Each limit of docs/limits.md is a clean refusal, in a process with 1 GiB of address space."""

import os

import pytest

from support import run_python

CAPPED = """
import resource, numpy as np, einloom
from numpy.lib.stride_tricks import as_strided
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
v = np.ones(2)
def vast(*shape):
    return np.broadcast_to(1.0, shape)
def file(text="", size=None):
    with open({path!r}, "w") as opened:
        opened.write(text)
        opened.truncate(size)
    return {path!r}
try:
    {call}
except Exception as error:
    print(type(error).__name__, error)
"""


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        ("einloom.einsum('i->' + 'i' * 10**7, v)", "LimitError", "rank 10000000"),
        ("einloom.einsum('i' * 10**7, v)", "ValueError", "10000000 labels"),
        ("einloom.einsum(',' * 10**7, v)", "ValueError", "10000001 operands"),
        ("einloom.einsum('i,j,k', *[vast(10**7)] * 3)", "LimitError", "2^56"),
        ("einloom.einsum('ik,jk', *[vast(2**22, 2**22)] * 2)", "LimitError", "2^62"),
        ("einloom.einsum('i,j,k', *[vast(10**4)] * 3)", "OutOfMemoryError", "8000000000000"),
        ("einloom.einsum('i,j', v, v, out=as_strided(v, (2, 2), (0, 8)))", "ValueError", "overlap"),
        ("einloom.load_tuning(file(size=2**32))", "LimitError", "64 MiB"),
        ("einloom.load_tuning(file('[' * 10**6))", "FormatError", "depth"),
        ("einloom.load_tuning(file('[' + '{},' * 2 * 10**7))", "OutOfMemoryError", "memory"),
        ("einloom.ops.verify(file(size=2**32))", "LimitError", "1 MiB"),
        ("einloom.ops.verify(file('[' * 10**6))", "FormatError", "depth"),
        ("einloom.ops.pack(file(size=2**33), 'x')", "LimitError", "4096 MiB"),
    ],
)
def test_refusal(tmp_path, call, error, cause):
    source = CAPPED.format(call=call, path=str(tmp_path / "file"))
    message = run_python(
        source, os.environ | {"OPENBLAS_NUM_THREADS": "1", "EINLOOM_NUM_THREADS": "1"}
    )
    assert message.startswith(error)
    assert cause in message


def test_sweeps_with_changing_extents_dont_grow_the_process():
    """The plan cache and the pool fill up to their caps in the first half."""
    source = """
        import numpy as np, einloom
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        einloom.set_cache_limits(plan_bytes=1 << 20, pool_bytes=1 << 20)
        rng = np.random.default_rng(0)
        for step in range(4000):
            a, b, c, d = rng.integers(1, 24, 4)
            shapes = (c, 3, a), (a, 2, 2, b), (3, 2, 2, 3), (3, 2, 2, 3), (d, 3, b)
            theta = einloom.einsum("cwa,aijb,wikx,xjly,dyb->ckld", *map(rng.random, shapes))
            einloom.linalg.tensor_svd(theta, [0, 1], max_rank=int(a), absorb="right")
            if step == 2000:
                start = resident()
        print(resident() - start)
    """
    assert int(run_python(source)) < 1 << 20
