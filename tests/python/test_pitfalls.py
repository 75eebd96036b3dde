"""Kinds of fault that einsum libraries are known for, each with its right result."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import einloom
from support import assert_einsum, counting, misaligned, random_values, run_python

# Name: subscripts, operands, result.
PAIRS = {
    "empty sum": ("ik,kj->ij", np.ones((2, 0)), np.ones((0, 3)), np.zeros((2, 3))),
    "empty result": (
        "mpqr,pj->mjqr",
        np.ones((0, 3, 2, 2)),
        np.ones((3, 2)),
        np.ones((0, 2, 2, 2)),
    ),
    "broadcast sum": ("ij,jk->ik", [[2], [3]], counting(3, 2), [[18.0, 24], [27, 36]]),
    "uneven ellipses": (
        "i...k,k...j->i...j",
        np.ones((2, 4, 3)),
        np.ones((3, 2)),
        np.full((2, 4, 2), 3.0),
    ),
    "lone label": ("ij,jk->k", counting(2, 2), counting(2, 2), [22.0, 32]),
    "negative stride": ("ij,j->i", counting(2, 3)[:, ::-1], counting(3), [10.0, 28]),
    "zero stride": ("ij,j->i", np.broadcast_to(counting(3), (2, 3)), counting(3), [14.0, 14]),
    "overlapping strides": (
        "ij,j->i",
        np.lib.stride_tricks.sliding_window_view(counting(4), 3),
        counting(3),
        [14.0, 20],
    ),
    "real times complex": ("ij,j->i", counting(2, 2), [1j, 2], [4 + 1j, 8 + 3j]),
    "three types": (
        "i,i,j->j",
        np.int64([300, 400]),
        np.int64([300, 400]),
        np.int16([1, 2]),
        [250000, 500000],
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_values(name, algo):
    *arguments, expected = PAIRS[name]
    assert_array_equal(einloom.einsum(*arguments, algo=algo), expected, strict=True)


def test_empty_sum_still_scales_out(algo):
    out = np.ones((2, 3))
    einloom.einsum("ik,kj->ij", np.ones((2, 0)), np.ones((0, 3)), out=out, beta=10, algo=algo)
    assert (out == 10).all()


def test_beta_zero_never_reads_out(algo):
    out = np.full((2, 1, 1), np.nan)
    einloom.einsum("bmk,bkn->bmn", counting(2, 1, 2), counting(2, 2, 1), out=out, algo=algo)
    assert out.ravel().tolist() == [5, 25]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "i2", "u1"])
def test_out_is_refused_exactly_if_it_overlaps_itself(rng, dtype):
    for _ in range(100):
        shape, steps = rng.integers(1, 4, 3), rng.integers(-6, 7, 3)
        memory = np.zeros(80, dtype)
        out = np.lib.stride_tricks.as_strided(memory[40:], shape, steps * memory.itemsize)
        ones = np.ones(shape, dtype)
        if len({steps @ index for index in np.ndindex(*shape)}) == out.size:
            assert (einloom.einsum("ijk,ijk->ijk", ones, ones, out=out) == 1).all()
            continue
        with pytest.raises(ValueError, match="overlaps itself"):
            einloom.einsum("ijk,ijk->ijk", ones, ones, out=out)
        assert not memory.any()


@pytest.mark.parametrize("side", [2, 70])
def test_out_overlaps_an_operand(algo, side):
    x = counting(side, side)
    expected = x @ x
    einloom.einsum("ij,jk->ik", x, x, out=x, algo=algo)
    assert_array_equal(x, expected)


def test_out_of_rank_zero(algo):
    out = np.zeros(())
    assert einloom.einsum("i,i->", counting(3), counting(3), out=out, algo=algo) is out
    assert out == 14


def test_diagonal_of_unequal_extents():
    with pytest.raises(ValueError, match="'i'"):
        einloom.einsum("ii->", np.ones((3, 1)))


@pytest.mark.parametrize("subscripts", ["ijij->", "éñéñ->"])
def test_repeated_labels(subscripts):
    assert einloom.einsum(subscripts, counting(2, 3, 2, 3)) == 111


def test_dtype_governs_the_arithmetic(algo):
    a = np.float32([[4096, 1]])
    assert einloom.einsum("ij,kj->ik", a, a, dtype=np.float64, algo=algo).item() == 16777217


def test_half_precision_is_summed_in_single():
    assert einloom.einsum("ij->j", np.ones((4096, 2), np.float16)).tolist() == [4096, 4096]


def test_half_precision_products_are_summed_in_single(algo):
    a = np.ones((4096, 2), np.float16)
    assert (einloom.einsum("ki,kj->ij", a, a, algo=algo) == 4096).all()


def test_precision_is_never_lowered(algo):
    a = np.full((256, 256), 1 + 2**-12, np.float32)
    assert_array_equal(einloom.einsum("ik,kj->ij", a, np.eye(256, dtype="f4"), algo=algo), a)


@pytest.mark.slow
def test_lazy_conjugates_of_pytorch():
    z = pytest.importorskip("torch").tensor([1 + 2j, 3 - 4j])
    assert einloom.einsum("i->", z.conj()) == 4 + 2j
    assert einloom.einsum("i->", z.conj().imag) == 2


@pytest.mark.parametrize("side", [50, 130])
def test_permutation_into_a_barely_aligned_buffer(side):
    a = counting(side, side, side)
    buffer = np.zeros(a.size + 8)
    start = (8 - buffer.ctypes.data) % 64 // 8
    out = buffer[start : start + a.size].reshape(a.shape)
    assert_array_equal(einloom.einsum("ijk->kji", a, out=out), a.T)


@pytest.mark.parametrize("side", [3, 28])
def test_cached_plans_are_told_apart(rng, side):
    runtimes = [einloom.runtime(threads=threads) for threads in (1, 2)]
    layouts = [np.asarray, np.transpose, np.flip, misaligned]
    expressions = ["ij,jk->ik", "ij,kj->ik", "ij,jk->ki"]
    for dtype, runtime, layout, subscripts in itertools.product(
        ["f8", "c8", "i8"], runtimes, layouts, expressions
    ):
        a, b = (
            layout(random_values(rng, (side, side), dtype)),
            random_values(rng, (side, side), dtype),
        )
        assert_einsum(einloom.einsum(subscripts, a, b, runtime=runtime), subscripts, a, b)


def test_more_than_52_labels(algo):
    chain = [item for i in range(59) for item in (np.eye(2), [i, i + 1])]
    assert_array_equal(einloom.einsum(*chain, [0, 59], algo=algo), np.eye(2))


@pytest.mark.parametrize("stored", [False, pytest.param(True, marks=pytest.mark.huge)])
def test_high_rank(rng, stored):
    a, b = (np.ones((2,) * n) if stored else np.broadcast_to(1.0, (2,) * n) for n in (24, 28))
    result = einloom.einsum(a, rng.permutation(24), b, rng.permutation(28) + 5)
    assert_array_equal(result, np.full((2,) * 14, 2.0**19), strict=True)


@pytest.mark.huge
def test_more_than_2_to_the_31_elements():
    result = einloom.einsum("ij,j->i", np.ones((36000, 60000), "f4"), np.ones(60000, "f4"))
    assert_array_equal(result, np.full(36000, 60000, "f4"), strict=True)


def test_network_with_no_shared_label():
    operands = [item for i in range(100) for item in (np.ones(2), [i])]
    assert einloom.einsum(*operands, []) == 2.0**100


def test_threaded_call_after_fork():
    printed = run_python("""
        import os, signal, numpy as np, einloom
        einloom.set_default_runtime(einloom.runtime(threads=2))
        a = np.ones((500, 500))
        def is_right():
            return (einloom.einsum("ik,kj->ij", a, a) == 500).all()
        assert is_right()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if is_right() else 1)
        print(os.waitpid(child, 0)[1], is_right())
    """)
    assert printed == "0 True"


def test_small_work_starts_no_thread():
    printed = run_python("""
        import os, numpy as np, einloom
        small, large = np.ones((20, 5)), np.ones((500, 500))
        before = len(os.listdir("/proc/self/task"))
        with einloom.runtime(threads=4):
            for operand in (small, large):
                einloom.einsum("um,vm->uv", operand, operand)
                print(len(os.listdir("/proc/self/task")) > before)
    """)
    assert printed.split() == ["False", "True"]


def test_optimal_search_on_ten_operands(rng):
    subscripts = "a,b,c,d,ab,ac,ad,bc,bd,cd->bcd"
    operands = [rng.random((2,) * len(term)) for term in subscripts[:-5].split(",")]
    assert_einsum(einloom.einsum(subscripts, *operands, optimize="optimal"), subscripts, *operands)


def test_optimal_is_optimal():
    sizes = {"i": 300, "j": 300, "s": 50, "t": 50, "P": 2000, "Q": 2000}
    inputs = "iP,sP,PQ,jQ,tQ,ti,sj"
    shapes = [tuple(map(sizes.get, term)) for term in inputs.split(",")]
    assert einloom.plan(f"{inputs}->", *shapes, optimize="optimal").flops / 2 <= 4.7e8


def test_path_sees_extents_of_one():
    assert einloom.plan("ijk,bj,bk->bi", (32, 32, 32), (10000, 32), (1, 32)).flops / 2 < 1.1e7


def test_memory_limit_that_no_path_meets():
    a, out = np.ones((100, 100)), np.full((100, 100), math.pi)
    assert (einloom.einsum("ij,jk,kl->il", a, a, a, memory_limit=1000) == 10000).all()
    with pytest.raises(einloom.OutOfMemoryError) as caught:
        einloom.einsum("ij,jk,kl->il", a, a, a, out=out, memory_limit=8)
    needed = caught.value.bytes_needed
    assert str(needed) in str(caught.value)
    assert (out == math.pi).all()
    assert (einloom.einsum("ij,jk,kl->il", a, a, a, memory_limit=needed) == 10000).all()
