"""The operators that `make operators` builds."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import einloom
from einloom import ops
from support import TUNED, random_values

ROOT = Path(__file__).parents[2]


def manifest(name):
    path = ROOT / "build" / "operators" / name / "manifest.json"
    if not path.exists():
        pytest.skip(f"{name} isn't built; see `make operators`")
    return path


@pytest.fixture
def top_k():
    return ops.load(manifest("top_k"))


@pytest.fixture
def with_cblas():
    with einloom.runtime("cpu", threads=1) as runtime:
        ops.load(manifest("cblas_gemm"))
        yield runtime


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("k", [0, 1, 4, 9])
def test_top_k_is_a_stable_sort(top_k, rng, dtype, k):
    x = rng.integers(0, 6, (9, 3, 4)).astype(dtype).T[::-1]
    values, indices = top_k(x, k=k)
    expected = np.argsort(-x, kind="stable")[..., :k]
    np.testing.assert_array_equal(indices, expected, strict=True)
    np.testing.assert_array_equal(values, np.take_along_axis(x, expected, -1), strict=True)


def test_top_k_at_the_edges(top_k):
    assert top_k([1, np.nan, np.inf, np.nan], k=3)[1].tolist() == [1, 3, 2]
    assert top_k(np.empty((0, 3)), k=2)[0].shape == (0, 2)
    assert isinstance(top_k(einloom.asarray([1.0]), k=1)[0], einloom.Tensor)


def test_top_k_has_first_derivatives(top_k, rng):
    x, tangent, weights = rng.normal(size=(3, 5)), rng.normal(size=(3, 5)), rng.normal(size=(3, 2))
    indices, expected = np.argsort(-x)[:, :2], np.zeros_like(x)
    np.put_along_axis(expected, indices, weights, -1)
    gradient = einloom.grad(lambda x: einloom.sum(top_k(x.T, k=2)[0] * weights))(x.T)
    np.testing.assert_array_equal(gradient, expected.T)
    _, change = einloom.jvp(lambda x: top_k(x, k=2)[0], (x,), (tangent,))
    np.testing.assert_array_equal(change, np.take_along_axis(tangent, indices, -1))


def test_a_higher_derivative_is_an_error(top_k):
    def loss(x):
        return einloom.sum(einloom.exp(top_k(x, k=1)[0]))

    def by_cotangent(weight):
        return einloom.sum(einloom.grad(lambda x: loss(x) * weight)(x))

    x = np.array([1.0, 2.0])
    for attempt in (
        lambda: einloom.hvp(loss, (x,), (x,)),
        lambda: einloom.grad(lambda x: einloom.sum(einloom.grad(loss)(x)))(x),
        lambda: einloom.grad(lambda x: einloom.jvp(loss, (x,), (np.ones(2),))[1])(x),
        lambda: einloom.grad(by_cotangent)(1.0),
    ):
        with pytest.raises(einloom.StateError, match="top_k has first derivatives only"):
            attempt()


@pytest.mark.parametrize(
    ("operands", "attributes", "error", "match"),
    [
        (1, {}, TypeError, "attribute k needs a number"),
        (1, {"n": 1}, TypeError, "no attribute 'n'; it has k"),
        (1, {"k": "1"}, TypeError, "number"),
        (1, {"k": 4}, ValueError, "from 0 to 3"),
        (1, {"k": 1.5}, ValueError, "whole number"),
        (2, {"k": 1}, ValueError, "inputs is 1, not 2"),
        (9, {"k": 1}, ValueError, "at most 8"),
    ],
)
def test_bad_calls(top_k, operands, attributes, error, match):
    with pytest.raises(error, match=match):
        top_k(*[np.ones(3)] * operands, **attributes)


def test_work_never_moves_to_another_runtime(top_k, opencl):
    with opencl, pytest.raises(ops.RuntimeMismatchError, match="not for opencl"):
        top_k(np.ones(3), k=1)


def uses_cblas(*arguments, **options):
    return "cblas_gemm" in einloom.plan(*arguments, **options).explain()


def test_cblas_gemm_bids_only_where_it_may(with_cblas):
    product = "ik,kj->ij", (1000, 1000), (1000, 1000)
    assert uses_cblas(*product, dtype="f8")
    assert not uses_cblas(*product, dtype="f8", runtime=einloom.runtime("cpu", threads=1))
    assert not uses_cblas(*product, dtype="i8")
    assert not uses_cblas(*product, dtype="f8", semiring="max-plus")
    for algo in ("gett", "tgett", "ttgt"):
        assert not uses_cblas(*product, dtype="f8", algo=algo)
    with pytest.raises(TypeError, match="it is a solver"):
        ops.load(manifest("cblas_gemm"))()


@pytest.mark.parametrize("dtype", TUNED, ids=str)
def test_cblas_gemm_in_every_layout(with_cblas, rng, dtype):
    sizes, used = {"b": 2, "i": 301, "j": 290, "k": 310}, 0
    layouts = itertools.product(["bik", "bki"], ["bkj", "bjk"], ["bij", "bji"])
    for (left, right, result), conj in zip(layouts, itertools.cycle([(), (0,), (1,)])):
        a, b, c = (
            random_values(rng, [sizes[label] for label in labels], dtype)
            for labels in (left, right, result)
        )
        subscripts, a = f"{left},{right}->{result}", a[::-1]
        factors = [x.conj() if i in conj else x for i, x in enumerate((a, b))]
        expected = 2 * np.einsum(subscripts, *factors, optimize=True) - 3 * c
        plan = einloom.plan(subscripts, a, b, conj=conj)
        used += "cblas_gemm" in plan.explain()
        plan(a, b, out=c, alpha=2, beta=-3)
        assert np.abs(c - expected).max() < 100 * np.finfo(dtype).eps * np.abs(expected).max()
    assert used >= 4


def test_linear_relu_is_refused_without_a_driver():
    path = manifest("linear_relu")
    needed = json.loads(path.read_text())["system_libraries"]
    assert needed == ["cuda_driver", "cuda_runtime", "cublas", "cublas_lt"]
    if ops.SystemLibrary.CUDA_DRIVER.present:
        pytest.skip("there is an NVIDIA driver")
    with pytest.raises(ops.SystemLibraryError, match="cuda_driver"):
        ops.load(path)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-4), ("f2", 5e-2)])
def test_linear_relu_on_a_gpu(rng, dtype, tolerance):
    path = manifest("linear_relu")
    if "cuda" not in einloom.available_runtimes():
        pytest.skip("there is no NVIDIA GPU")
    x, w, bias = (rng.normal(size=shape).astype(dtype) for shape in [(2, 5, 24), (24, 16), 16])
    with einloom.runtime("cuda"):
        y = ops.load(path)(x, w, bias)
    np.testing.assert_allclose(y, np.maximum(x.astype("f8") @ w + bias, 0), atol=tolerance)
