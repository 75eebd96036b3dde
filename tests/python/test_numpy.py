"""einloom in place of NumPy's einsum and einsum_path."""

import re
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import einloom

SWITCH = (
    "import numpy, einloom\nnumpy.einsum, numpy.einsum_path = einloom.einsum, einloom.einsum_path"
)


def test_numpys_own_tests_fail_only_where_the_manual_says(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/numpy.md").read_text()
    listed = set(re.findall(r"`(test_[^`.]+)`", manual))
    assert len(listed) <= 8
    shutil.copy(Path(np.__file__).parent / "_core/tests/test_einsum.py", tmp_path)
    (tmp_path / "conftest.py").write_text(SWITCH)
    monkeypatch.setenv("PYTHONPATH", str(Path(einloom.__file__).parents[1]))
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--junitxml=report.xml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    cases = list(ElementTree.parse(tmp_path / "report.xml").iter("testcase"))
    failed = {case.get("name") for case in cases if case.find("failure") is not None}
    assert len(cases) > 70, done.stdout
    assert "test_subscript_range" in failed  # so the switch has worked
    assert failed <= listed, done.stdout


def test_memory_maps(tmp_path, rng):
    a = rng.normal(size=(5, 7))
    np.save(tmp_path / "a.npy", a.astype(">f8"))
    np.save(tmp_path / "b.npy", a)
    mapped = [np.load(tmp_path / name, mmap_mode="r") for name in ("a.npy", "b.npy")]
    out = np.lib.format.open_memmap(tmp_path / "c.npy", "w+", float, (5, 5))
    assert einloom.einsum("ik,jk->ij", *mapped, out=out) is out
    out.flush()
    np.testing.assert_allclose(np.load(tmp_path / "c.npy"), a @ a.T)


def test_objects_and_long_doubles_keep_their_precision():
    third = np.full((2, 2), Fraction(1, 3))
    chain = einloom.einsum("ij,jk,kl->", third, third, third, optimize=[(0, 1), (0, 1)], alpha=1)
    assert chain == Fraction(16, 27)
    assert einloom.einsum("i,i", [2**80], [3]) == 3 * 2**80
    assert einloom.einsum("i,i,j,j->", *[np.array([2**20], object)] * 4) == 2**80
    mask = np.ones(3, bool)
    assert einloom.einsum("i,i,j->j", mask, mask, np.ones(2, np.longdouble)).tolist() == [3, 3]
    eps = np.finfo(np.longdouble).eps
    assert einloom.einsum("i->", [1.0, float(eps)], dtype=np.longdouble) - 1 == eps


@pytest.mark.parametrize("option", [{"alpha": 2}, {"conj": [0]}, {"semiring": "max-plus"}])
def test_numpy_is_never_given_what_it_would_ignore(option):
    with pytest.raises(TypeError, match=f"NumPy, which doesn't take {next(iter(option))}"):
        einloom.einsum("i->", np.ones(2, object), **option)


@pytest.mark.parametrize("optimize", [True, False, "greedy", "optimal", ("greedy", 10)])
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("...ij,...jk,k", [(3, 1, 2, 4), (5, 4, 6), (6,)]),
        ("ab, bc ,cd,de->ea", [(2, 9), (9, 8), (8, 7), (7, 2)]),
        ("iij->j", [(3, 3, 2)]),
        (",a,a", [(), (1,), (4,)]),
    ],
)
def test_numpy_follows_our_paths(rng, subscripts, shapes, optimize):
    operands = [rng.normal(size=shape) for shape in shapes]
    path, _ = einloom.einsum_path(subscripts, *operands, optimize=optimize)
    expected = np.einsum(subscripts, *operands)
    for einsum in (np.einsum, einloom.einsum):
        np.testing.assert_allclose(einsum(subscripts, *operands, optimize=path), expected)


def test_a_path_for_hundreds_of_integer_labels():
    arguments = [item for i in range(200) for item in (np.eye(2), [i, i + 1])]
    path, report = einloom.einsum_path(*arguments, [0, 200])
    assert len(path) == 200
    assert "on this path:   1,592" in report
    assert einloom.einsum(*arguments, [0, 200], optimize=path).tolist() == [[1, 0], [0, 1]]
