"""Random expressions, strides and types against the oracle."""

import numpy as np
import pytest

import einloom
from support import CONVERTED, NATIVE, TUNED, assert_einsum, random_array, random_expression


@pytest.mark.parametrize("dtype", [*NATIVE, *CONVERTED], ids=str)
def test_one_type(rng, dtype):
    for _ in range(200):
        subscripts, shapes = random_expression(rng, rng.integers(1, 5))
        operands = [random_array(rng, shape, dtype) for shape in shapes]
        result = einloom.einsum(subscripts, *operands, order=rng.choice(["C", "F", "K"]))
        assert_einsum(result, subscripts, *operands)


def test_mixed_types(rng):
    types = [*NATIVE, *CONVERTED]
    for _ in range(1500):
        subscripts, shapes = random_expression(rng, rng.integers(2, 4))
        operands = [random_array(rng, shape, rng.choice(types)) for shape in shapes]
        if np.result_type(*operands) == np.float16:  # whole integers would overflow it
            operands = [x if x.dtype.kind == "f" else (x % 2).astype(x.dtype) for x in operands]
        assert_einsum(einloom.einsum(subscripts, *operands), subscripts, *operands)


def random_pair(rng):
    """Shuffled free, summed and batch labels, with extents that leave partial register tiles."""
    left, right, summed = (group[: rng.integers(1, 3)] for group in ("ab", "ij", "pq"))
    batch = "z"[: rng.integers(2)]
    sizes = {"z": 3}
    for group in (left, right, summed):
        sizes |= {x: int(rng.integers(2, 45 if len(group) == 1 else 8)) for x in group}
    groups = (left + summed, right + summed, left + right)
    a, b, c = ("".join(rng.permutation(list(labels + batch))) for labels in groups)
    return f"{a},{b}->{c}", [[sizes[label] for label in term] for term in (a, b)]


@pytest.mark.parametrize("dtype", NATIVE, ids=str)
def test_every_algorithm(rng, algo, dtype):
    for _ in range(2 if algo == "patient" else 10):
        subscripts, shapes = random_pair(rng)
        operands = [random_array(rng, shape, dtype) for shape in shapes]
        assert_einsum(einloom.einsum(subscripts, *operands, algo=algo), subscripts, *operands)


@pytest.mark.parametrize("algo", ["gett", "tgett", "ttgt"])
def test_forced_algorithms_on_odd_expressions(rng, algo):
    for _ in range(300):
        subscripts, shapes = random_expression(rng, rng.integers(2, 4))
        operands = [random_array(rng, shape, rng.choice(TUNED)) for shape in shapes]
        assert_einsum(einloom.einsum(subscripts, *operands, algo=algo), subscripts, *operands)


def test_scaling_and_conjugation_into_strided_out(rng, algo):
    for _ in range(4 if algo == "patient" else 30):
        subscripts, shapes = random_pair(rng)
        a, b = (random_array(rng, shape, rng.choice(["f8", "c16"])) for shape in shapes)
        conj = np.flatnonzero(rng.integers(2, size=2))
        value = np.einsum(subscripts, a.conj() if 0 in conj else a, b.conj() if 1 in conj else b)
        out = random_array(rng, value.shape, "c16", broadcast=False)
        expected = (2 - 1j) * value + 0.5j * out
        options = {"out": out, "alpha": 2 - 1j, "beta": 0.5j, "conj": conj, "algo": algo}
        assert einloom.einsum(subscripts, a, b, **options) is out
        np.testing.assert_allclose(out, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@pytest.mark.parametrize("threads", [1, 3])
def test_sizes_that_cross_cache_blocks(rng, dtype, threads):
    runtime = einloom.runtime(threads=threads)
    a, b = random_array(rng, (19, 23, 17, 29), dtype), random_array(rng, (29, 13, 23, 31), dtype)
    expected = np.tensordot(a.astype("c16"), b.astype("c16"), ([1, 3], [2, 0])).transpose(
        3, 0, 2, 1
    )
    for algo in ("default", "gett", "tgett", "ttgt"):
        result = einloom.einsum("apbq,qipj->jaib", a, b, algo=algo, runtime=runtime)
        np.testing.assert_allclose(result, expected, rtol=0, atol=3000 * np.finfo(dtype).eps)


def test_plans_on_new_data_and_new_strides(rng):
    for _ in range(300):
        subscripts, shapes = random_expression(rng, rng.integers(1, 5))
        types = rng.choice([*TUNED, np.dtype("i2"), np.dtype("i8")], len(shapes))
        first, second = (
            [random_array(rng, *layout) for layout in zip(shapes, types, strict=True)]
            for _ in range(2)
        )
        plan = einloom.plan(subscripts, *first)
        for operands in (first, second):
            result = plan(*operands)
            assert result.flags.c_contiguous
            assert_einsum(result, subscripts, *operands)
