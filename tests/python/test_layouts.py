"""Layout contexts, on their own and as the planner consults them."""

import itertools
import math
import re

import numpy as np
import pytest

import einloom

NETWORK = "nax,xhw,ncy,yahw->c"
SHAPES = [(3, 4, 2), (2, 5, 6), (3, 7, 2), (2, 4, 5, 6)]
PATH = [(0, 1), (2, 1), (0, 1)]
NAMES = {"NCHW": "NHWC", "NCDHW": "NDHWC", "NCL": "NLC"}


@pytest.fixture
def layouts():
    return einloom.LayoutContext()


def test_defaults(layouts):
    assert layouts.auto_optimize
    for operation in ("convolution", "pooling", "normalization"):
        found = [layouts.best_layout(0, operation, device) for device in ("cpu", "cuda", "rocm")]
        assert found == ["NHWC", "NHWC", "NCHW"]
    for operation in ("Fully connected", "activation", "elementwise", "reduction", "contraction"):
        assert layouts.best_layout(0, operation, einloom.current_runtime()) == "Auto"


def test_a_hint_needs_a_strictly_higher_priority_and_the_earliest_wins(layouts):
    layouts.add_hint("convolution", "NCHW", priority=1)
    assert layouts.best_layout(0, "convolution", "cpu") == "NHWC"
    layouts.add_hint("convolution", " ncdhw ", priority=3)
    layouts.add_hint("convolution", "NCL", priority=3)
    layouts.add_hint("convolution", (1, 0), priority=4, tensor_id=7)
    layouts.add_hint("pooling", (0, 2, 1), priority=math.inf)
    assert layouts.best_layout(0, "convolution", "cpu") == "NCDHW"
    assert layouts.best_layout(7, "convolution", "cpu") == (1, 0)
    assert layouts.best_layout(7, "pooling", "cpu") == "NLC"


def test_the_switch(layouts):
    layouts.add_hint("convolution", "NCHW", priority=3)
    layouts.set_layout(1, "NCL")
    layouts.set_layout(1, "NLC")
    assert layouts.best_layout(1, "convolution", "cpu") == "NCHW"
    layouts.set_auto_optimize(False)
    assert [layouts.best_layout(i, "convolution", "cpu") for i in (0, 1)] == ["Auto", "NLC"]
    layouts.clear_hints()
    assert not layouts.auto_optimize
    assert layouts.best_layout(1, "convolution", "cpu") == "NLC"
    layouts.set_auto_optimize(True)
    assert layouts.best_layout(1, "convolution", "cpu") == "NHWC"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("convolution", "NCHW", math.nan), "NaN"),
        (("convolution", "NHCW", 2), "'NHCW' is not a layout"),
        (("convolution", (0, 0), 2), "0 twice"),
        (("convolution", (0, 2), 2), "has 2"),
        (("convolution", range(65), 2), "not 65"),
        (("convolution", "NCHW", 2, -1), "tensor id"),
        (("sorting", "NCHW", 2), "'convolution', 'fully_connected'"),
    ],
)
def test_bad_hints_change_nothing(layouts, arguments, message):
    with pytest.raises(ValueError, match=message):
        layouts.add_hint(*arguments)
    assert layouts.best_layout(0, "convolution", "cpu") == "NHWC"


@pytest.mark.parametrize(("first", "last"), NAMES.items())
def test_conversions(rng, first, last):
    a = rng.random((2, 3, 4, 5, 6)[: len(first)])
    converted = einloom.convert_layout(a, first, last)
    assert converted.flags.c_contiguous
    np.testing.assert_array_equal(converted, np.moveaxis(a, 1, -1))
    np.testing.assert_array_equal(einloom.convert_layout(converted, last, first), a)
    np.testing.assert_array_equal(einloom.convert_layout(a, first, "Auto"), a)
    with pytest.raises(ValueError, match="axes"):
        einloom.convert_layout(a[0], first, last)
    with pytest.raises(ValueError, match="from Auto"):
        einloom.convert_layout(a, "Auto", last)


def test_a_sequence_converts_only_where_that_pays(layouts):
    layouts.add_hint("reduction", "NCHW")
    operations = ["convolution", "activation", "reduction", "pooling"]

    def plan(gains):
        return layouts.plan_sequence(0, operations, (2, 8, 16, 16), gains=gains)

    assert plan([1e-12] * 4) == (["NCHW"] * 4, 2e-12)
    assert plan([10, 10, 1e-12, 10]).layouts == ["NHWC"] * 4
    assert plan([10] * 4).layouts == ["NHWC", "NHWC", "NCHW", "NHWC"]
    assert plan([1e-12, 0, 10, 10]).layouts == ["NCHW", "NCHW", "NCHW", "NHWC"]
    assert 0 < plan([10] * 4).seconds < 10


def test_a_sequence_follows_priorities_ranks_and_the_switch(layouts):
    layouts.add_hint("activation", "NCL", priority=1e9)
    operations = ["activation", "elementwise"]
    layouts.set_layout(3, "NLC")
    assert layouts.plan_sequence(3, operations, (4, 5, 6)).layouts == ["NCL"] * 2
    assert layouts.plan_sequence(0, operations, (3, 4, 5, 6), layout="NHWC") == (["NHWC"] * 2, 0)
    assert layouts.plan_sequence(0, ["pooling"], (4, 5, 6), gains=[10]).layouts == ["NLC"]
    layouts.set_auto_optimize(False)
    assert layouts.plan_sequence(3, operations, (4, 5, 6)) == (["NLC"] * 2, 0)
    with pytest.raises(ValueError, match="4 axes, but its layout has 3"):
        layouts.plan_sequence(3, operations, (3, 4, 5, 6))
    with pytest.raises(ValueError, match="negative or NaN"):
        layouts.plan_sequence(3, operations, (4, 5, 6), gains=[1, math.nan])


def planned(rng, shapes=SHAPES, **options):
    """Checks the value, and gives what explain says of each intermediate."""
    operands = [rng.random(shape) for shape in shapes]
    plan = einloom.plan(NETWORK, *operands, optimize=PATH, **options)
    np.testing.assert_allclose(plan(*operands), np.einsum(NETWORK, *operands, optimize=True))
    found = re.findall(r"tensor (\d+) \(\w+\): layout (\w+), (\w+)", plan.explain())
    for _, order, _ in found:
        assert re.search(f"[ ,]{order}[,-]", plan.explain())
    return {int(tensor): (order, source) for tensor, order, source in found}


def test_hints_pin_intermediates(rng, layouts):
    assert planned(rng, layouts=layouts)[4][1] == "planned"
    for order in itertools.permutations(range(4)):
        layouts.clear_hints()
        layouts.add_hint("contraction", order, tensor_id=4)
        assert planned(rng, layouts=layouts)[4] == ("".join("nahw"[i] for i in order), "pinned")


def test_which_hints_the_planner_takes(rng, layouts):
    layouts.add_hint("convolution", "NHWC", priority=9)
    layouts.add_hint("contraction", "NHWC", priority=1)
    assert planned(rng, layouts=layouts)[4][1] == "planned"
    layouts.add_hint("contraction", "NHWC")
    found = planned(rng, layouts=layouts)
    assert (found[4], found[5][1]) == (("nhwa", "pinned"), "planned")
    assert planned(rng, layouts=layouts, sliced="h")[4] == ("nwa", "pinned")
    assert (
        planned(rng, [(1, 4, 2), SHAPES[1], (1, 7, 2), SHAPES[3]], layouts=layouts)[4][0] == "hwa"
    )
    assert planned(rng, layouts=layouts, constants=[3])[3] == ("yhwa", "pinned")
    layouts.add_hint("contraction", "NLC", priority=3, tensor_id=4)
    with pytest.raises(ValueError, match="tensor 4 has 4 axes, but its layout has 3"):
        planned(rng, layouts=layouts)


def test_with_the_switch_off_intermediates_keep_their_natural_order(rng, layouts):
    layouts.add_hint("contraction", "NHWC")
    layouts.set_auto_optimize(False)
    assert planned(rng, layouts=layouts) == {4: ("nahw", "natural"), 5: ("ny", "natural")}
    layouts.set_layout(5, (1, 0))
    assert planned(rng, layouts=layouts)[5] == ("yn", "pinned")


def test_each_runtime_has_a_context_and_a_call_can_name_another(rng, layouts):
    with einloom.runtime() as runtime:
        assert runtime.layouts is runtime.layouts
        runtime.layouts.set_auto_optimize(False)
        assert planned(rng)[4][1] == "natural"
        assert planned(rng, layouts=layouts)[4][1] == "planned"
    assert planned(rng)[4][1] == "planned"
    with pytest.raises(TypeError, match="LayoutContext"):
        planned(rng, layouts="NHWC")
