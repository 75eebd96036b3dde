"""PySCF on einloom."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from frameworks import check_examples
from pyscf import cc, gto, lib, scf
from pyscf.cc import gccsd

import einloom

pytestmark = [
    pytest.mark.filterwarnings("ignore:::pyscf"),
    # PySCF leaves its temporary files to the collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]


@pytest.fixture
def enabled():
    einloom.pyscf.enable()
    yield
    einloom.pyscf.disable()


def plan_lookups():
    info = einloom.cache_info()
    return info.hits + info.misses


@pytest.mark.parametrize(
    ("field", "method"), [(scf.RHF, cc.RCCSD), (scf.UHF, cc.UCCSD), (scf.GHF, cc.GCCSD)]
)
def test_energies_of_water(field, method):
    atoms = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"
    reference = field(gto.M(atom=atoms, basis="cc-pvdz", verbose=0)).run()
    before = plan_lookups()
    stock = method(reference).run()
    assert plan_lookups() == before
    einloom.pyscf.enable()
    try:
        ours = method(reference).run()
    finally:
        einloom.pyscf.disable()
    assert plan_lookups() > before + 100
    assert ours.converged
    assert abs(ours.e_tot - stock.e_tot) < 1e-9


def test_every_binding_is_swapped_and_put_back():
    stock = lib.einsum
    einloom.pyscf.enable()
    einloom.pyscf.enable()
    from pyscf.cc import eom_gccsd, gccsd_lambda

    holders = (lib, lib.numpy_helper, gccsd, gccsd_lambda)
    assert {module.einsum.__module__ for module in holders} == {"einloom.pyscf"}
    assert eom_gccsd.lib.einsum is not stock
    einloom.pyscf.disable()
    einloom.pyscf.disable()
    assert all(module.einsum is stock for module in holders)


@pytest.mark.usefixtures("enabled")
def test_what_pyscf_passes(rng, tmp_path):
    a, counts = rng.normal(size=(4, 5)), rng.integers(9, size=(5, 3), dtype=np.int32)
    with h5py.File(tmp_path / "integrals.h5", "w") as file:
        file["a"] = a
        np.testing.assert_allclose(lib.einsum("ij, jk -> ik", file["a"], counts), a @ counts)
    tagged = lib.tag_array(a, note=1)
    chain = lib.einsum("ij,jk,lk->il", tagged, counts, counts, optimize="optimal")
    np.testing.assert_allclose(chain, a @ counts @ counts.T)
    for alpha in (0.5, 2j):
        scaled = lib.einsum("ji,jk->ik", counts, counts, alpha=alpha, beta=1)
        np.testing.assert_allclose(scaled, alpha * counts.T @ counts)
    out = np.ones((4, 3), complex)
    assert lib.einsum("ij,jk->ik", a, counts, alpha=1j, beta=2, out=out) is out
    np.testing.assert_allclose(out, 2 + 1j * a @ counts)
    square = np.zeros((2, 2))
    lib.einsum("ii->i", square)[:] = 1
    assert square.tolist() == [[1, 0], [0, 1]]


def test_a_missing_pyscf_is_named():
    source = "import sys, einloom; sys.modules['pyscf'] = None; einloom.pyscf.enable()"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert "UnavailableError: einloom.pyscf needs PySCF" in done.stderr


def test_examples_of_the_manual():
    check_examples("pyscf.md")
