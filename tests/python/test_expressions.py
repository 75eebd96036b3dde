"""Every expression of the coupled-cluster codes in the reference data, where that is present."""

import json
from pathlib import Path

import pytest

import einloom
from support import assert_einsum

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data" / "expressions"


@pytest.mark.parametrize("name", ["pdaggerq_ccsd", "pdaggerq_ccsdt", "pyscf_cc"])
def test_reference_expressions(rng, name):
    if not FOLDER.is_dir():
        pytest.skip("the reference expressions are absent")
    cases = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]
    assert len(cases) > 50
    for case in cases:
        inputs, arrow, output = case["eq"].replace(" ", "").partition("->")
        if not arrow:
            output = "".join(sorted(x for x in inputs if x != "," and inputs.count(x) == 1))
        sizes = {label: 2 if space == "o" else 3 for label, space in case["spaces"].items()}
        operands = [rng.uniform(-1, 1, [sizes[x] for x in term]) for term in inputs.split(",")]
        assert_einsum(einloom.einsum(case["eq"], *operands), f"{inputs}->{output}", *operands)
