"""Derivatives against finite differences and the adjoint identity, and the rules of tapes."""

import threading

import numpy as np
import pytest

import einloom
from support import counting, random_array, random_expression, random_values, run_python

STEP = 1e-6


def inner(xs, ys):
    return sum(np.vdot(x, y).real for x, y in zip(xs, ys, strict=True))


def difference(f, primals, tangents):
    ahead, behind = (
        f(*(x + step * t for x, t in zip(primals, tangents, strict=True))) for step in (STEP, -STEP)
    )
    if isinstance(ahead, tuple):
        return tuple((a - b) / (2 * STEP) for a, b in zip(ahead, behind, strict=True))
    return (ahead - behind) / (2 * STEP)


def check_derivatives(rng, f, *primals, context=""):
    """Both modes, and both of their nestings, for a function of double-precision arrays."""

    def plain(*arrays):
        return f(*map(einloom.asarray, arrays)).numpy()

    def close(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=2e-6, atol=2e-6, err_msg=context)

    tangents = tuple(random_values(rng, x.shape, x.dtype) for x in primals)
    value, tangent = einloom.jvp(f, primals, tangents)
    np.testing.assert_allclose(value, plain(*primals), rtol=1e-12, atol=1e-12, strict=True)
    close(tangent, difference(plain, primals, tangents))

    cotangent = random_values(rng, value.shape, value.dtype)
    gradients = einloom.vjp(f, *primals)[1](cotangent)
    assert [(g.shape, g.dtype) for g in gradients] == [(x.shape, x.dtype) for x in primals], context
    expected = inner([cotangent], [tangent])
    assert inner(gradients, tangents) == pytest.approx(expected, rel=1e-10, abs=1e-10), context

    def loss(*xs):
        return ((f(*xs) + 1) ** 2 * cotangent).real.sum()

    positions = range(len(primals))
    gradient = einloom.grad(loss, positions)
    products = einloom.hvp(loss, primals, tangents)

    def slope(*xs):
        return sum((g.conj() * t).real.sum() for g, t in zip(gradient(*xs), tangents, strict=True))

    by_reverse = einloom.grad(slope, positions)(*primals)
    for ours, twice, theirs in zip(
        products, by_reverse, difference(gradient, primals, tangents), strict=True
    ):
        size = 1 + np.abs(theirs).max(initial=0)
        close(ours / size, theirs / size)
        close(twice / size, ours / size)


def random_options(rng, subscripts, count):
    options = {"conj": [i for i in range(count) if rng.random() < 0.3]}
    labels = sorted(set(subscripts) - set(",->"))
    if labels and rng.random() < 0.3:
        options["sliced"] = list(rng.choice(labels, min(2, len(labels)), replace=False))
    if rng.random() < 0.2:
        options["memory_limit"] = int(rng.integers(700, 2000))
    if rng.random() < 0.3:
        options["alpha"] = -1.5
    if count > 1 and "memory_limit" not in options:
        options["algo"] = rng.choice(["default", "gett", "tgett", "ttgt"])
    return options | {"order": rng.choice(list("CFK"))}


def check_random_einsum(rng):
    count = int(rng.integers(1, 6))
    subscripts, shapes = random_expression(rng, count)
    if subscripts[-1].isalpha() and rng.random() < 0.15:
        subscripts += subscripts[-1]
    operands = [random_array(rng, shape, rng.choice(["f8", "c16"])) for shape in shapes]
    options = random_options(rng, subscripts, count)
    # Operands of equal shape are now and then the very same one, and some are constants.
    sources = [shapes.index(shape) if rng.random() < 0.5 else i for i, shape in enumerate(shapes)]
    watched = sorted({source for source in sources if source == sources[0] or rng.random() < 0.8})

    def f(*xs):
        chosen = [xs[watched.index(i)] if i in watched else operands[i] for i in sources]
        return einloom.einsum(subscripts, *chosen, **options)

    context = f"{subscripts} {shapes} {sources} {watched} {options}"
    check_derivatives(rng, f, *(operands[i] for i in watched), context=context)


@pytest.mark.parametrize("batch", range(8))
def test_random_expressions(rng, batch):
    for _ in range(50):
        check_random_einsum(rng)


def test_random_expressions_on_a_device(rng, opencl):
    with opencl:
        for _ in range(12):
            check_random_einsum(rng)


REAL_ONLY = ["relu", "floor", "ceil", "sigmoid", "softplus", "softsign", "swish", "mish"]
ANY_TYPE = ["conjugate", "real", "imag", "negate", "abs", "sqrt", "reciprocal", "exp", "log"]
ANY_TYPE += [
    f"{a}{name}{h}" for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")
]


@pytest.mark.parametrize("name", [*ANY_TYPE, *REAL_ONLY])
def test_unary_functions(rng, name):
    x = rng.uniform(0.2, 0.8, 12) + (name == "acosh")
    if name not in ("sqrt", "log", "acosh"):
        x[::2] *= -1
    check_derivatives(rng, getattr(einloom, name), x)
    if name not in REAL_ONLY:
        z = rng.uniform(0.3, 1.3, 12) * np.exp(1j * np.linspace(0.2, 6, 12))
        check_derivatives(rng, getattr(einloom, name), z)


FORMULAS = {
    "arithmetic": lambda x, y: (2 - x) * y / (y + 3) - x / 2 + 1 / (x + 4) + (1 + 2j) * -x,
    "powers": lambda x, y: x**3 * (y + 2) ** -2 + (x + 2) ** 1.5 + 2.0**y + (x + 2) ** y + x**0,
    "matmul": lambda x, y: (x @ y)[:, None] * (x @ x.mT) @ x,
    "views": lambda x, y: (
        x.T[::-2, None, 1:].reshape(-1)[..., 1:] * y[-1] + x.transpose(1, 0)[2, 0]
    ),
    "broadcast": lambda x, y: einloom.broadcast_to(y[None, :1], (2, 3, 5)) * x[:, :1],
    "sums": lambda x, y: x.sum(0) * y.mean() + x.prod(axis=0, keepdims=True) * y.prod(),
    "diagonal": lambda x, y: einloom.einsum("ii->i", x[:, :3]) * y[:0].sum() + x[1, 1:],
    "numpy": lambda x, y: np.sum(np.exp(x) * np.arange(4) - np.conj(y), axis=1),
    "elementwise": lambda x, y: einloom.elementwise(
        "ij,j,ij->ji",
        x,
        y,
        x,
        functions=["sin", "abs", "exp"],
        scales=[2, 3, -1],
        combine=["add", "divide"],
        alpha=2,
    ),
    "permute": lambda x, y: einloom.permute(x, alpha=2) * einloom.reduce("ij->i", x, "product"),
    "joined": lambda x, y: einloom.concatenate([x, einloom.stack([y, np.ones(4, "f4")], -1).T]),
    "exponents": lambda x, y: x ** np.array([2, 0, 3, 2], "f4") + y ** np.array(2, "f4"),
    "tensordot": lambda x, y: einloom.tensordot(einloom.transpose(x), y, (0, 0)),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("types", ["f8 f8", "c16 c16", "f8 c16", "c16 f8"])
def test_primitives(rng, name, types):
    x, y = (random_values(rng, *pair) for pair in zip([(3, 4), (4,)], types.split(), strict=True))
    check_derivatives(rng, FORMULAS[name], x, y)


@pytest.mark.parametrize(
    "name", [name for name in FORMULAS if name not in ("elementwise", "permute")]
)
def test_operators_agree_with_numpy(rng, name):
    x, y = random_values(rng, (3, 4), "f4"), random_values(rng, (4,), "f4")
    expected = FORMULAS[name](x, y)
    actual = FORMULAS[name](einloom.asarray(x), einloom.asarray(y)).numpy()
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6, strict=True)


def test_extremes(rng, any_runtime):
    def f(x, y):
        return x.max(1) * x.min() + einloom.maximum(x, y).sum(1) * einloom.minimum(y, 0.1).sum()

    check_derivatives(rng, f, random_values(rng, (3, 4), "f8"), random_values(rng, (4,), "f8"))
    ties = np.array([np.inf, -np.inf, np.inf])
    assert einloom.grad(einloom.max)(ties).tolist() == [0.5, 0, 0.5]


def test_awkward_points():
    assert einloom.grad(lambda z: abs(z) ** 2)(3 + 4j) == pytest.approx(6 + 8j)
    assert einloom.grad(abs)(0j) == einloom.grad(lambda x: x**1.5)(0.0) == 0
    assert einloom.grad(einloom.prod)(np.array([2.0, 0, 3])).tolist() == [0, 6, 0]
    assert einloom.grad(lambda x: einloom.einsum("ii->", x))(np.ones((2, 2))).tolist() == [
        [1, 0],
        [0, 1],
    ]
    assert einloom.grad(lambda x: 3.0)(np.ones(2)).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["f2", "f4", "c8"])
def test_gradients_keep_their_type(dtype):
    x = counting(2, 2).astype(dtype)
    gradient = einloom.grad(lambda a: einloom.einsum("ij,jk,ki", a, a, np.eye(2)).real)(x)
    np.testing.assert_array_equal(gradient, 2 * x.T, strict=True)


def test_nested_derivatives_keep_apart():
    derivative = einloom.grad
    assert derivative(lambda x: x * derivative(lambda y: x + y)(1.0))(1.0) == 1
    assert derivative(derivative(derivative(lambda x: x**4)))(2.0) == 48

    def forward(f):
        return lambda x: einloom.jvp(f, (x,), (1.0,))[1]

    assert forward(lambda x: x * forward(lambda y: x * y)(2.0))(3.0) == 6
    assert derivative(forward(lambda x: x**3))(2.0) == 12


def test_trees_and_argnums():
    def f(scale, parts, *, shift):
        return scale * (parts["a"][0] * parts["a"][1]).sum() + parts["b"] + shift

    parts = {"a": [counting(2), np.ones(2)], "b": 1}
    value, (by_parts, by_scale) = einloom.value_and_grad(f, (1, 0))(2.0, parts, shift=1)
    assert (value, by_scale, by_parts["b"]) == (8, 3, 1)
    assert [part.tolist() for part in by_parts["a"]] == [[2, 2], [2, 4]]
    _, pullback = einloom.vjp(lambda x: (x * x, x * 3), 2.0)
    assert [pullback(one) for one in [(1, None), (1, 1)]] == [(4,), (7,)]


def test_gradients_share_no_memory():
    cotangent = np.ones(3)
    gradients = einloom.vjp(lambda x, y: x + y, counting(3), counting(3))[1](cotangent)
    gradients += einloom.grad(lambda x, y: (x + y).sum(), (0, 1))(counting(3), counting(3))
    for gradient in gradients:
        gradient[0] += 1
    assert [one.tolist() for one in (*gradients, cotangent)] == [[2, 1, 1]] * 4 + [[1, 1, 1]]


def test_plans_are_differentiated_with_their_constants_and_slices(rng):
    a, b, c = (random_values(rng, (3, 3), "c16") for _ in range(3))
    for sliced in ("", "jk"):
        plan = einloom.plan("ij,jk,kl->li", a, b, c, constants=[1], conj=[1], sliced=sliced)
        check_derivatives(rng, plan, a, c)
    check_derivatives(rng, lambda x, y: plan(x, y, slices=range(1, 8, 3)), a, c)
    _, pullback = einloom.vjp(einloom.plan("ij,jk", a, b, constants=[1]), a)
    einloom.plan("ij,jk", a, c, constants=[1])
    np.testing.assert_allclose(pullback(c)[0], c @ b.conj().T)


def test_the_logarithm_of_a_rescaled_network():
    def log_trace(x):
        mantissa, exponent = einloom.einsum("ab,bc,cd,da", x, x, x, x, rescale=True)
        return einloom.log(mantissa) + exponent * np.log(2)

    value, gradient = einloom.value_and_grad(log_trace)(1e200 * np.eye(2))
    assert value == pytest.approx(800 * np.log(10) + np.log(2))
    np.testing.assert_allclose(gradient, 2e-200 * np.eye(2))


def brute_force(subscripts, operands, semiring):
    """Each output's first best assignment of all labels, in their order of appearance."""
    terms, output = subscripts.split("->")
    pairs = list(zip(terms.split(","), operands, strict=True))
    sizes = {label: n for term, x in pairs for label, n in zip(term, x.shape, strict=True)}
    winners = {}
    for indices in np.ndindex(*sizes.values()):
        at = dict(zip(sizes, indices, strict=True))
        places = [tuple(at[label] for label in term) for term, _ in pairs]
        factors = [x[place] for x, place in zip(operands, places, strict=True)]
        value = np.prod(factors) if semiring == "max-times" else sum(factors)
        score, key = -value if semiring == "min-plus" else value, tuple(map(at.get, output))
        if key not in winners or score > winners[key][0]:
            winners[key] = score, places
    return {key: places for key, (_, places) in winners.items()}


@pytest.mark.parametrize("semiring", ["max-plus", "min-plus", "max-times"])
@pytest.mark.parametrize("subscripts", ["ik,kj->ij", "kli,lmk->i", "ijk->j", "iik,kj->jj"])
def test_a_semirings_gradient_goes_to_the_first_winner(rng, semiring, subscripts):
    terms = subscripts.split("->")[0].split(",")
    operands = [rng.integers(1, 4, (3,) * len(term)).astype("f4") for term in terms]
    value, pullback = einloom.vjp(
        lambda *x: einloom.einsum(subscripts, *x, semiring=semiring), *operands
    )
    np.testing.assert_array_equal(value, einloom.einsum(subscripts, *operands, semiring=semiring))
    cotangent = rng.integers(0, 5, value.shape).astype("f4")
    expected = [np.zeros_like(x) for x in operands]
    for key, places in brute_force(subscripts, operands, semiring).items():
        for i, place in enumerate(places):
            multiplies = semiring == "max-times" and len(places) == 2
            expected[i][place] += cotangent[key] * (
                operands[1 - i][places[1 - i]] if multiplies else 1
            )
    for gradient, wanted in zip(pullback(cotangent), expected, strict=True):
        np.testing.assert_array_equal(gradient, wanted, strict=True)


@pytest.mark.parametrize("semiring", ["max-plus", "min-plus", "max-times"])
@pytest.mark.parametrize("sliced", ["", "ja"])
def test_networks_in_a_semiring(rng, semiring, sliced):
    def f(*x):
        return einloom.einsum("aij,jk,kib->ba", *x, semiring=semiring, sliced=sliced)

    shapes = [(2, 3, 4), (4, 3), (3, 3, 2)]
    check_derivatives(rng, f, *(rng.uniform(0.5, 2, shape) for shape in shapes))
    gradients = einloom.grad(lambda *x: f(*x)[1, 1], range(3))(*map(np.ones, shapes))
    assert [np.flatnonzero(one).tolist() for one in gradients] == [[12], [0], [1]]


def test_mixing_tapes_is_an_error():
    kept = []
    einloom.grad(lambda x: kept.append(x * 2) or x)(1.0)
    with pytest.raises(einloom.StateError, match="two different tapes"):
        einloom.grad(lambda y: y * kept[0])(1.0)
    with pytest.raises(einloom.StateError, match="two different tapes"):
        einloom.grad(lambda y: kept[0])(1.0)
    assert einloom.grad(lambda y: y * einloom.stop_gradient(kept[0]))(1.0) == float(kept[0]) == 2


@pytest.mark.parametrize(("size", "changed"), [(500, 77), (10_000, slice(None))])
def test_a_changed_input_is_an_error(any_runtime, size, changed):
    array, tensor = counting(size), einloom.asarray(counting(size)).copy()
    pullbacks = [einloom.vjp(lambda x: einloom.einsum("i,i", x, x), x)[1] for x in (tensor, array)]
    array[changed] = 0
    einloom.einsum("i->i", array, out=tensor)
    if any_runtime.name != "cpu":  # which has its own copy of the array
        assert pullbacks.pop()(1.0)[0][77] == 156
    for pullback in pullbacks:
        with pytest.raises(einloom.StateError, match="changed before the backward pass"):
            pullback(1.0)


@pytest.mark.parametrize(
    ("f", "error", "words"),
    [
        (lambda x: x, ValueError, "needs a scalar"),
        (lambda x: x.sum() * 1j, TypeError, "real output"),
        (lambda x: None, TypeError, "returned None"),
        (lambda x: float(x[0]), TypeError, "lose its derivative"),
        (lambda x: np.cumsum(np.arctan2(x, 1)), TypeError, "lose its derivative"),
        (lambda x: einloom.einsum("i", [1.0], alpha=x[0]), TypeError, "lose its derivative"),
        (lambda x: einloom.einsum("i->i", x, out=np.ones(2)), ValueError, "must be a new tensor"),
        (lambda x: einloom.einsum("i->i", np.ones(2), out=x), einloom.StateError, "is tracked"),
        (lambda x: einloom.plan("i,i", x, x, constants=[1]), ValueError, "can't be constant"),
        (lambda x: x[2], IndexError, "out of range"),
        (lambda x: x[[0]], TypeError, "indices"),
        (lambda x: x.reshape(3), ValueError, "reshaped"),
        (lambda x: x + np.ones(3), ValueError, "broadcast"),
    ],
)
def test_what_has_no_derivative_is_refused(f, error, words):
    with pytest.raises(error, match=words):
        einloom.grad(f)(counting(2))


def test_bad_primals_and_tangents_are_named():
    with pytest.raises(TypeError, match="primal 0: i64 has no derivative"):
        einloom.grad(einloom.sum)(np.arange(2))
    with pytest.raises(ValueError, match="primal 1: the tangent has shape"):
        einloom.jvp(lambda x, y: x, (1.0, np.ones(2)), (1.0, np.ones(3)))
    with pytest.raises(ValueError, match="tangents must be"):
        einloom.jvp(lambda x, y: x, (1.0, 2.0), (1.0,))
    with pytest.raises(ValueError, match=r"cotangent 0 has shape \(3\)"):
        einloom.vjp(einloom.exp, np.ones(2))[1](np.ones(3))


def test_custom_rules_nest(rng):
    expm1 = einloom.custom_rule(
        lambda x: np.expm1(x.numpy()),
        jvp=lambda inputs, value, tangents: tangents[0] * (value + 1),
        vjp=lambda inputs, value, cotangent: (cotangent * (value + 1).conj(),),
    )
    check_derivatives(rng, expm1, random_values(rng, (3,), "c16"))
    assert expm1(np.zeros(1)).tolist() == [0]


def test_a_reused_buffer_is_an_error():
    def f(x):
        buffer = np.zeros(1000)
        total = einloom.einsum("i,i", x, buffer)
        buffer[2] = 1
        return total

    with pytest.raises(einloom.StateError, match="changed"):
        einloom.grad(f)(np.ones(1000))


@pytest.mark.parametrize("absorb", ["left", "right", "both"])
@pytest.mark.parametrize("decades", [14, 20])
def test_absorbing_loses_no_accuracy_on_a_falling_spectrum(rng, absorb, decades):
    def rebuilt(x):
        split = einloom.linalg.tensor_svd(x, absorb=absorb)
        return split.U @ split.Vh

    left, right = np.linalg.qr(rng.normal(size=(2, 20, 20))).Q
    a, w = left * np.logspace(0, -decades, 20) @ right, rng.normal(size=(20, 20))
    if absorb == "both":  # the root of a value that counts as zero has no derivative
        a = left * np.logspace(0, -13, 20) @ right
    np.testing.assert_allclose(einloom.vjp(rebuilt, a)[1](w)[0], w, atol=1e-10)
    np.testing.assert_allclose(einloom.jvp(rebuilt, (a,), (w,))[1], w, atol=1e-10)


def test_faults_of_custom_rules_are_reported():
    def double(vjp):
        return einloom.custom_rule(lambda x: x * 2, vjp=vjp)

    with pytest.raises(ZeroDivisionError):
        einloom.grad(double(lambda *_: 1 / 0))(1.0)
    with pytest.raises(ValueError, match="gradient of input 0 has shape"):
        einloom.grad(double(lambda *_: (np.ones(2),)))(1.0)
    with pytest.raises(ValueError, match="no rule for forward mode"):
        einloom.jvp(double(None), (1.0,), (1.0,))
    with pytest.raises(einloom.StateError, match="isn't among its inputs"):
        einloom.grad(lambda y: einloom.custom_rule(lambda x: x * y)(2.0))(1.0)


def test_threads_share_a_pullback():
    _, pullback = einloom.vjp(lambda x: einloom.sin(x @ x), np.eye(40))
    expected, results = pullback(np.ones((40, 40)))[0], []

    def work(scale):
        results.extend(
            (pullback(np.full((40, 40), scale))[0] == scale * expected).all() for _ in range(50)
        )

    threads = [threading.Thread(target=work, args=(2.0**i,)) for i in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [True] * 150


def test_a_long_chain_overflows_no_stack():
    def chain(x):
        for _ in range(100_000):
            x = -x
        return x

    assert einloom.vjp(chain, 1.0)[1](2.0) == (2,)


def test_gradient_steps_dont_grow_the_process():
    source = """
        import numpy as np, einloom
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        def loss(x):
            return einloom.tanh(einloom.einsum("ij,jk,kl", x, x, x))[1:].mean() * np.ones(())
        x = np.eye(12)
        for step in range(10_500):
            x = x - 1e-4 * einloom.grad(loss)(x)
            if step == 500:
                start = resident()
        print(resident() - start)
    """
    assert int(run_python(source)) < 100_000
