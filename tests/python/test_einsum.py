"""Notation, options and the memory of results."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import einloom
from support import counting


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(3, 3)]),
        (" i j , j k -> k i ", [(2, 3), (3, 4)]),
        ("...ij,...jk", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...->...", [(2, 3, 4)]),
        ("i...i", [(3, 2, 3)]),
        (",i", [(), (3,)]),
        ("", [()]),
        (b"i,i", [(3,), (3,)]),
    ],
)
def test_notation_is_numpys(subscripts, shapes):
    operands = [counting(*shape) for shape in shapes]
    result, expected = einloom.einsum(subscripts, *operands), np.einsum(subscripts, *operands)
    assert type(result) is type(expected)
    assert_array_equal(result, expected, strict=True)


def test_integer_labels():
    a, b = counting(4, 2, 3), counting(3, 5)
    assert_array_equal(einloom.einsum(a, [..., 7, 1], b, (1, 2)), (a @ b).swapaxes(1, 2))
    assert_array_equal(einloom.einsum(a, [..., 2**40], b, np.array([2**40, 0]), [..., 0]), a @ b)


def test_unicode_labels_and_output_diagonal():
    assert_array_equal(einloom.einsum("À漢->漢À", counting(2, 3)), counting(2, 3).T)
    assert_array_equal(einloom.einsum("i->ii", counting(3)), np.diag(counting(3)))


def test_lists_and_scalars():
    result = einloom.einsum("ij,j,->i", [[1, 2], [3, 4]], (1, 1), 2)
    assert_array_equal(result, [6, 14], strict=True)
    assert type(einloom.einsum(",", np.float32(2), np.float32(3))) is np.float32


@pytest.mark.parametrize(
    "optimize",
    [
        True,
        False,
        np.False_,
        None,
        "greedy",
        " Optimal ",
        ("greedy", 1000),
        ["einsum_path", (1, 2), (0, 1)],
        ["einsum_path", (0, 1, 2)],
        [(0, 2), (1, 0)],
        [[0, 1], [0, 1]],
    ],
    ids=str,
)
def test_forms_of_optimize(optimize):
    a, b, c = counting(2, 3), counting(3, 4), counting(4, 5)
    assert_array_equal(einloom.einsum("ij,jk,kl->il", a, b, c, optimize=optimize), a @ b @ c)


def test_keywords_built_at_run_time_and_explicit_defaults():
    options = {"".join(["al", "pha"]): 2, "out": None, "dtype": None, "order": None, "beta": 0}
    assert einloom.einsum("i->", counting(3), casting="Same_Kind", conj=(), **options) == 12


@pytest.mark.parametrize(
    ("order", "inputs", "expected"),
    [("C", "FF", "C"), ("f", "CC", "F"), ("K", "FF", "F"), ("K", "FC", "C"), ("A", "FF", "F")],
)
@pytest.mark.parametrize("dtype", ["f8", "u1"])
def test_order(order, inputs, expected, dtype):
    a, b = counting(2, 3).astype(dtype, inputs[0]), counting(3, 4).astype(dtype, inputs[1])
    result = einloom.einsum("ij,jk->ik", a, b, order=order)
    assert result.flags[expected]
    assert_array_equal(result, a @ b)


@pytest.mark.parametrize("dtype", ["f8", "c8", "?", "i1", "u8", ">f4"])
@pytest.mark.parametrize("subscripts", ["ijk->kij", "iji->ji", "ijk"])
def test_rearranging_one_operand_gives_a_view(subscripts, dtype):
    a = (counting(3, 8, 3) % 5).astype(dtype)[::-1, ::2]
    view, expected = einloom.einsum(subscripts, a), np.einsum(subscripts, a)
    assert view.__array_interface__ == expected.__array_interface__
    for options in ({"order": "C"}, {"order": "F"}, {"dtype": "c16"}):
        copy = einloom.einsum(subscripts, a, **options)
        assert not np.shares_memory(copy, a)
        assert_array_equal(copy, expected)


@pytest.mark.parametrize("dtype", ["f8", "i1"])
@pytest.mark.parametrize("writeable", [True, False])
def test_a_view_keeps_its_base_and_its_writeability(dtype, writeable):
    a = np.ones((3, 3), dtype)
    a.flags.writeable = writeable
    view, base = einloom.einsum("ii->i", a), weakref.ref(a)
    del a
    gc.collect()
    assert base() is not None
    assert view.flags.writeable == writeable


def test_scaling_or_conjugating_one_operand_leaves_it_alone():
    a = counting(2, 2) * 1j
    assert_array_equal(einloom.einsum("ij->ji", a, alpha=2), 2j * counting(2, 2).T)
    assert_array_equal(einloom.einsum("ij->ji", a, conj=[0]), -1j * counting(2, 2).T)
    assert_array_equal(a, counting(2, 2) * 1j)


def test_a_result_is_an_ordinary_array_that_outlives_the_pool():
    part = einloom.einsum("i,j->ij", counting(4), counting(4))[1:]
    einloom.release_memory()
    others = [einloom.einsum("i,j->ij", np.zeros(4), np.zeros(4)) for _ in range(8)]
    assert not any(np.shares_memory(part, other) for other in others)
    assert_array_equal(part, np.outer(counting(4), counting(4))[1:])
    others[0].flags.writeable = False
    others[0].flags.writeable = True


@pytest.mark.parametrize("axes", [0, 1, 2, (1, 0), ([0, -1], [0, 1]), ((), ())], ids=str)
def test_tensordot(rng, axes):
    a, b = rng.random((3, 3, 3)), rng.random((3, 3))
    assert_allclose(einloom.tensordot(a, b, axes), np.tensordot(a, b, axes), strict=True)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (3, "axes is 3"),
        (([0], [0]), "extent 2.*extent 1"),
        (([0, 1], [0]), "2 axes of a"),
        (([0, 0], [0, 1]), "repeated"),
        (([2], [0]), "out of bounds"),
        (([0],), "pair"),
    ],
)
def test_tensordot_refuses(axes, message):
    with pytest.raises(ValueError, match=message):
        einloom.tensordot(np.ones((2, 3)), np.ones((1, 3)), axes)


@pytest.mark.parametrize("axes", [None, (1, -1, 0)])
def test_transpose(axes):
    a = counting(2, 3, 4)
    assert einloom.transpose(a, axes).__array_interface__ == a.transpose(axes).__array_interface__
