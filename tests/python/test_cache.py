"""The plan cache, the pool, tuning files, and leaks."""

import contextlib
import gc
import itertools
import json
import sys

import numpy as np
import pytest

import einloom
from support import counting


@pytest.fixture(autouse=True)
def _empty_caches():
    before = einloom.cache_info()
    einloom.clear_tuning()
    einloom.release_memory()
    yield
    einloom.set_cache_limits(plan_bytes=before.plan_limit, pool_bytes=before.pool_limit)


def square(side, **options):
    a = np.ones((side, side))
    assert (einloom.einsum("ij,jk->ik", a, a, **options) == side).all()


def test_a_repeated_call_hits_the_cache():
    square(200)
    first = einloom.cache_info()
    square(200)
    second = einloom.cache_info()
    assert (second.hits, second.misses, second.plans) == (first.hits + 1, first.misses, 1)
    assert second.plan_bytes > 0
    assert second.pool_bytes > 0
    einloom.release_memory()
    empty = einloom.cache_info()
    assert (empty.plans, empty.plan_bytes, empty.pool_bytes) == (0, 0, 0)


@pytest.mark.parametrize("limit", [0, 50_000])
def test_limits_hold(limit):
    einloom.set_cache_limits(plan_bytes=limit)
    einloom.set_cache_limits(pool_bytes=2 * limit)
    for side in range(30, 130):
        square(side)
    info = einloom.cache_info()
    assert info.plan_bytes <= info.plan_limit == limit
    assert info.pool_bytes <= info.pool_limit == 2 * limit
    with pytest.raises(ValueError, match="pool_bytes"):
        einloom.set_cache_limits(pool_bytes=-1)


def test_tuning_survives_a_file(tmp_path):
    square(150, algo="patient")
    assert einloom.cache_info().tuned_choices == 1
    einloom.save_tuning(tmp_path / "tuning.json")
    einloom.clear_tuning()
    assert einloom.cache_info().tuned_choices == 0
    einloom.load_tuning(str(tmp_path / "tuning.json"))
    assert einloom.cache_info().tuned_choices == 1
    square(150, algo="patient")
    assert einloom.cache_info().tuned_choices == 1
    assert [path.name for path in tmp_path.iterdir()] == ["tuning.json"]


METHODS = ["gett", "ttgt", "tgett-a-folded", "tgett-a-kept", "tgett-b-folded", "tgett-b-kept", "?"]
SOLVERS = ["small", "direct", "packed", "batched", "tiles", "dot", "hadamard", "split-k", "reduce"]


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("kbi,jkb->ijb", [(23, 3, 37), (29, 23, 3)]),
        ("ijk,j->ki", [(31, 37, 41), (37,)]),
        ("ij,kl->kjil", [(13, 17), (19, 11)]),
    ],
)
def test_no_edited_choice_makes_a_result_wrong(rng, tmp_path, subscripts, shapes):
    operands = [rng.integers(-9, 10, shape).astype(float) for shape in shapes]
    expected = np.einsum(subscripts, *operands)
    path = tmp_path / "tuning.json"
    einloom.plan(subscripts, *operands, algo="patient")
    einloom.save_tuning(path)
    tuning = json.loads(path.read_text())
    (choice,) = tuning["choices"]
    ways = set()
    for method, solver, variant in itertools.product(METHODS, SOLVERS, range(9)):
        choice.update(method=method, solver=solver, variant=variant)
        path.write_text(json.dumps(tuning))
        einloom.load_tuning(path)
        plan = einloom.plan(subscripts, *operands)
        ways.add(plan.explain())
        assert np.array_equal(plan(*operands), expected), choice
    assert len(ways) > len(METHODS)


def test_bad_tuning_files(tmp_path):
    path = tmp_path / "tuning.json"
    with pytest.raises(einloom.FileError, match=r"tuning\.json"):
        einloom.load_tuning(path)
    with pytest.raises(OSError, match="absent"):
        einloom.save_tuning(tmp_path / "absent" / "tuning.json")
    square(150, algo="patient")
    einloom.save_tuning(path)
    einloom.clear_tuning()
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(einloom.FormatError, match=r"tuning\.json"):
        einloom.load_tuning(path)
    assert einloom.cache_info().tuned_choices == 0


def test_no_call_leaks_a_reference_or_an_object():
    a, small, out, runtime = (
        counting(3, 3),
        np.ones((3, 3), "i2"),
        np.ones((3, 3)),
        einloom.runtime(),
    )
    labels, path, subscripts = [0, 1], [(0, 1)], "ij,jk->ik"
    many = [item for i in range(70) for item in (a / 15, [i, i + 1])]

    def calls():
        einloom.einsum(subscripts, a, a, optimize=path, conj=labels, runtime=runtime)
        einloom.einsum(subscripts, a, small, out=out, alpha=2, beta=0.5)
        einloom.einsum(a, labels), einloom.einsum(small, labels), einloom.einsum("ii", a)
        einloom.einsum(*many)
        with runtime:
            plan = einloom.plan(subscripts, a, small)
        plan(a, small), plan(a.T, small, out=out), plan.path, plan.explain()
        einloom.permute(a), einloom.reduce("ij->", a), einloom.elementwise("ij,ji->ij", a, small)
        for options in ({"algo": "x"}, {"alpha": 1j}, {"conj": [5]}, {"dtype": "i1"}):
            for function in (einloom.einsum, einloom.plan):
                with contextlib.suppress(TypeError, ValueError):
                    function(subscripts, a, a, runtime=runtime, **options)

    def census():
        gc.collect()
        # The interpreter's cache of attributes keeps some thousands of names alive.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        watched = (a, small, out, runtime, labels, path, subscripts, a.dtype, small.dtype)
        return [sys.getrefcount(one) for one in watched], sys.getallocatedblocks()

    for _ in range(300):
        calls()
    references, blocks = census()
    for _ in range(500):
        calls()
    assert census()[0] == references
    assert census()[1] < blocks + 250
