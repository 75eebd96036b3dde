"""JVP, VJP and HVP of the linear algebra, against PyTorch's in ../shared/data/derivatives."""

import json
from pathlib import Path

import numpy as np
import pytest

import einloom
from einloom import linalg

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "derivatives"
TOLERANCES = {"float64": 1e-8, "complex128": 1e-8, "float32": 1e-3, "complex64": 1e-3}
# A 1 by 1 determinant is linear, so these HVPs are zero, and their references only rounding.
ZERO_HVPS = {"det_c128_identity_002", "det_c128_identity_008"}
RENAMED = {"dim": "axis", "keepdim": "keepdims"}

if not FOLDER.is_dir():
    pytest.skip(f"the reference derivatives aren't in {FOLDER}", allow_module_level=True)


def decode(tensor):
    data = np.array(tensor["data"], float)
    if tensor["dtype"].startswith("complex"):
        data = data.reshape(-1, 2) @ [1, 1j]
    return data.astype(tensor["dtype"]).reshape(tensor["shape"])


def hermitian(a):
    return a + a.conj().mT


def svd_outputs(a, **options):
    u, s, vh = linalg.svd(a, **options)
    u, vh = u[..., : s.shape[-1]], vh[..., : s.shape[-1], :]
    return {"u": abs(u), "s": s, "vh": abs(vh), "uvh": u @ vh}


def eigen_outputs(values, vectors):
    return {"values": values, "vectors": abs(vectors)}


def solve(a, b):
    """PyTorch takes a batch of vectors, where NumPy would see a matrix."""
    if b.shape == a.shape[:-1]:
        return linalg.solve(a, b.reshape((*b.shape, 1)))[..., 0]
    return linalg.solve(a, b)


OPERATIONS = {
    "svd": svd_outputs,
    "eig": lambda a: eigen_outputs(*linalg.eig(a)),
    "eigh": lambda a, **options: eigen_outputs(*linalg.eigh(hermitian(a), **options)),
    "cholesky": lambda a, **options: linalg.cholesky(hermitian(a), **options),
    "lstsq_grad_oriented": lambda a, b, driver: linalg.lstsq(a, b),
    "lu": lambda a, pivot: linalg.lu(a),
    "multi_dot": lambda *arrays: linalg.multi_dot(arrays),
    "solve": solve,
}


def observable(case, names):
    operation = OPERATIONS.get(case["op"]) or getattr(linalg, case["op"])
    options = {RENAMED.get(key, key): value for key, value in case.get("op_kwargs", {}).items()}

    def function(*inputs):
        found = operation(*inputs, *case.get("op_args", ()), **options)
        if isinstance(found, tuple):
            found = {f"output_{i}": x for i, x in enumerate(found)}
        return tuple(found[name] if isinstance(found, dict) else found for name in names)

    return function


def pairing(function, cotangents):
    def loss(*inputs):
        pairs = zip(function(*inputs), cotangents, strict=True)
        return sum((value * cotangent.conj()).real.sum() for value, cotangent in pairs)

    return loss


def mismatches(case, probe):
    inputs, outputs = list(case["inputs"]), list(probe["cotangent"])
    primals = tuple(decode(case["inputs"][name]) for name in inputs)
    tangents = tuple(decode(probe["direction"][name]) for name in inputs)
    cotangents = tuple(decode(probe["cotangent"][name]) for name in outputs)
    function = observable(case, outputs)
    modes = {
        "jvp": (outputs, lambda: einloom.jvp(function, primals, tangents)[1]),
        "vjp": (inputs, lambda: einloom.vjp(function, *primals)[1](cotangents)),
        "hvp": (inputs, lambda: einloom.hvp(pairing(function, cotangents), primals, tangents)),
    }
    for mode, reference in probe["pytorch_ref"].items():
        names, compute = modes[mode]
        for name, found in zip(names, compute(), strict=True):
            expected = decode(reference[name])
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype), case["case_id"]
            error, size = np.linalg.norm(found - expected), np.linalg.norm(expected)
            if mode == "hvp" and case["case_id"] in ZERO_HVPS:
                assert max(error, size) < 1e-15
            elif not error <= TOLERANCES[case["dtype"]] * size:
                yield f"{case['case_id']}: {mode} of {name} is off by {error:.1e} in {size:.1e}"


def require_gauge_error(case):
    def loss(a):
        return sum(x.sum().real for x in getattr(linalg, case["op"])(a))

    with pytest.raises(linalg.LinAlgError, match="gauge"):
        einloom.grad(loss)(decode(case["inputs"]["a"]))


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.jsonl")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_family(path):
    faults = []
    for case in map(json.loads, path.read_text().splitlines()):
        if case["expected_behavior"] == "error":
            require_gauge_error(case)
        for probe in case["probes"]:
            faults += mismatches(case, probe)
    assert not faults, "\n".join(faults)
