"""Bad input names its cause, and leaves out untouched."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import einloom

A, B = np.ones((2, 3)), np.ones((3, 2))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("ij,jk->ik",), ValueError, "at least one operand"),
        (("ij,jk->ik", A), ValueError, "operand"),
        (("ij,j$->ik", A, B), ValueError, r"\$"),
        (("ij,jk->ix", A, B), ValueError, "'x'"),
        (("ij,jk\0->ik", A, B), ValueError, "NUL"),
        (("ijl,jk->ik", A, B), ValueError, "operand 0"),
        (("ij,jk->ik", A, A), ValueError, r"(?=.*'j')(?=.*operand 0)(?=.*operand 1)(?=.*3)(?=.*2)"),
        (("ij,jk->ik", B, A), ValueError, "result"),
        (("ij,jk->ik", A, B.astype(str)), TypeError, "operand 1 has type <U"),
        (("ij,jk->ik", A.astype("m8[s]"), B), TypeError, "operand 0"),
        (("ij,jk->ik", A, "text"), TypeError, "operand 1"),
        (("ij,jk->ik", A, None), TypeError, "operand 1 is None"),
        (("ij,jk->ik", A, SimpleNamespace(nnz=6)), TypeError, "operand 1 is sparse"),
        (("ij,jk->ik", [[1, 2, 3], [4]], B), ValueError, "operand 0 doesn't make an array"),
        ((A, [0, -1], B, [1, 2]), ValueError, "negative"),
        ((A, [0, 2**70], B, [1, 2]), ValueError, "64-bit"),
        ((A, "ij", B, "jk"), TypeError, "integers"),
        ((A, 0, B, 1), TypeError, "sequence"),
    ],
)
def test_bad_expressions(arguments, error, message):
    out = np.full((2, 2), 7.0)
    with pytest.raises(error, match=message):
        einloom.einsum(*arguments, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"algorithm": "gett"}, TypeError, "'algorithm'"),
        ({"algo": "fast"}, ValueError, "'ttgt', not 'fast'"),
        ({"algo": -4}, TypeError, "algo must be a string"),
        ({"order": "X"}, ValueError, "order"),
        ({"casting": "never"}, ValueError, "casting"),
        ({"dtype": "U3"}, TypeError, "doesn't support"),
        ({"optimize": "best"}, ValueError, "optimize"),
        ({"optimize": 3}, TypeError, "optimize"),
        ({"optimize": ["path", (0, 1)]}, TypeError, "einsum_path"),
        ({"optimize": [(0, 2)]}, ValueError, "path"),
        ({"optimize": [(0, 0)]}, ValueError, "path"),
        ({"optimize": [0, 1]}, TypeError, "step"),
        ({"alpha": "2"}, TypeError, "alpha must be a number"),
        ({"beta": 1j}, TypeError, "beta.*real"),
        ({"conj": [2]}, ValueError, "conj"),
        ({"conj": (True, False)}, TypeError, "conj must hold integers"),
        ({"memory_limit": -1}, ValueError, "memory_limit"),
        ({"memory_limit": float("nan")}, ValueError, "memory_limit"),
        ({"memory_limit": "1 GB"}, TypeError, "bytes"),
        ({"runtime": "cpu"}, TypeError, r"einloom\.runtime"),
    ],
    ids=str,
)
@pytest.mark.parametrize("out_type", ["f8", ">f8"])
def test_bad_options(options, error, message, out_type):
    out = np.full((2, 2), 7, out_type)
    with pytest.raises(error, match=message):
        einloom.einsum("ij,jk->ik", A, B, out=out, **options)
    assert (out == 7).all()


def test_bad_out():
    with pytest.raises(ValueError, match="read-only"):
        einloom.einsum("ij->i", A, out=np.frombuffer(bytes(16)))
    with pytest.raises(TypeError, match="NumPy array"):
        einloom.einsum("ij->i", A, out=[0, 0])
    with pytest.raises(ValueError, match="overlap"):
        einloom.einsum("ij->i", A, out=np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (0,)))
    with pytest.raises(ValueError, match="no out"):
        einloom.einsum("ij->i", A, beta=1)


@pytest.mark.parametrize("alpha", [0.5, float("inf"), float("nan")])
def test_integers_take_no_fraction(alpha):
    with pytest.raises(TypeError, match="integers"):
        einloom.einsum("i->", [1, 2], alpha=alpha)


def test_forcing_an_algorithm_needs_two_operands():
    with pytest.raises(ValueError, match="operand"):
        einloom.einsum("ij->i", A, algo="ttgt")


def test_a_result_of_too_high_a_rank():
    a = np.ones((1,) * 40)
    with pytest.raises(einloom.LimitError, match="64"):
        einloom.einsum(a, range(40), a, range(40, 80))


def test_an_extent_past_64_bits():
    with pytest.raises(einloom.LimitError, match="64-bit"):
        einloom.plan("i,j", (2**70,), (4,))


def test_a_result_too_large_for_any_machine():
    a = np.broadcast_to(1.0, 2**26)
    with pytest.raises(einloom.OutOfMemoryError) as caught:
        einloom.einsum("i,j->ij", a, a)
    assert isinstance(caught.value, MemoryError)
    assert caught.value.bytes_needed >= 2**55
    assert isinstance(caught.type.__new__(caught.type), einloom.Error)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.bytes_needed) == (str(caught.value), caught.value.bytes_needed)


@pytest.mark.parametrize("alpha", [1e-7, -1e5])
def test_a_factor_outside_the_range_of_float16(alpha):
    x = np.ones(3, np.float16)
    with pytest.raises(ValueError, match=r"alpha .* float16"):
        einloom.einsum("i,i", x, x, alpha=alpha)
    assert einloom.einsum("i,i", x, x, alpha=alpha, dtype="f4") == pytest.approx(3 * alpha)
