"""Sizes that outgrow the real caches. Small whole numbers make every result exact."""

import numpy as np
import pytest

import einloom

CASES = {
    "batch innermost": ("bik,bkj->ijb", {"b": 16, "i": 512, "j": 512, "k": 64}),
    "output in whole lines": (
        "amji,cbm->jicba",
        {"a": 24, "b": 24, "c": 30, "i": 16, "j": 12, "m": 9},
    ),
    "output in ragged rows": ("ia,jb->ijab", {"i": 17, "j": 23, "a": 101, "b": 83}),
    "scattered output": ("jnfb,mnef->mbej", {"j": 13, "n": 13, "m": 13, "f": 53, "b": 53, "e": 53}),
    "deep sum": ("ki,kj->ij", {"k": 300_001, "i": 5, "j": 6}),
    "matrix times vector": ("ijkl,jk->il", {"i": 41, "j": 47, "k": 43, "l": 53}),
    "vector times short rows": ("k,jki->ji", {"j": 5, "k": 1003, "i": 101}),
    "vector times long rows": ("k,ki->i", {"k": 203, "i": 2051}),
    "short rows of a product": ("ki,ki->i", {"k": 2999, "i": 75}),
    "short last block of rows": ("ik,kj->ij", {"i": 2500, "j": 90, "k": 350}),
    "transposition in whole lines": ("abc->cba", {"a": 384, "b": 37, "c": 400}),
    "ragged transposition": ("abc->cba", {"a": 383, "b": 37, "c": 401}),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize("name", CASES)
def test_large_results_are_exact(name, dtype):
    subscripts, extents = CASES[name]
    rng = np.random.default_rng(0)
    operands = [
        rng.integers(-2, 3, [extents[label] for label in term]).astype(dtype)
        for term in subscripts.split("->")[0].split(",")
    ]
    if dtype == "c8":
        operands = [x + 1j * np.flip(x) for x in operands]
    expected = np.einsum(subscripts, *operands, optimize=True)
    for threads in 1, 3:
        with einloom.runtime("cpu", threads=threads):
            assert np.array_equal(einloom.einsum(subscripts, *operands, order="C"), expected)
            misaligned = np.ones(expected.size + 1, dtype)[1:].reshape(expected.shape)
            einloom.einsum(subscripts, *operands, out=misaligned, beta=threads - 1)
            assert np.array_equal(misaligned, expected + (threads - 1))
