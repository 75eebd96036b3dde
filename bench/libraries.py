"""Each library's way to turn a case into a call that gives a new C-ordered result."""

import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cases import Case, Step

Call = Callable[[], Any]
Operands = Sequence[NDArray[Any]]


def _in_letters(step: Step) -> str:
    """Other libraries know only 52 labels, so each step gets its own."""
    letters = dict(zip(dict.fromkeys("".join(step.terms)), string.ascii_letters, strict=False))
    return f"{','.join(step.terms)}->{step.result}".translate(str.maketrans(letters))


def _follow_path(case: Case, operands: Sequence[Any], einsum: Callable[..., Any]) -> Call:
    steps = [(_in_letters(step), step.positions) for step in case.steps()]
    if case.path is None:
        return lambda: einsum(steps[0][0], *operands)

    def call() -> Any:
        live = list(operands)
        for subscripts, positions in steps:
            live.append(einsum(subscripts, *[live[position] for position in positions]))
            for position in sorted(positions, reverse=True):
                del live[position]
        return live[0]

    return call


def _einloom(case: Case, operands: Operands) -> Call:
    import einloom

    expr = case.expr
    if case.path is None:
        return lambda: einloom.einsum(expr, *operands, order="C")
    plan = einloom.plan(expr, *operands, optimize=case.path)
    return lambda: plan(*operands)


def _numpy(case: Case, operands: Operands) -> Call:
    """NumPy's own loops beat its BLAS route on the smallest cases, so those get them."""
    optimize = bool(np.prod(list(case.sizes.values()), dtype=float) > 20_000)
    call = _follow_path(case, operands, lambda *given: np.einsum(*given, optimize=optimize))
    return lambda: np.asarray(call(), order="C")


def _torch(case: Case, operands: Operands) -> Call:
    import torch

    call = _follow_path(case, list(map(torch.from_numpy, operands)), torch.einsum)
    return lambda: call().contiguous()


def _pytblis(case: Case, operands: Operands) -> Call:
    import pytblis

    def einsum(subscripts: str, *arrays: NDArray[Any]) -> Any:
        return (pytblis.contract if len(arrays) == 2 else pytblis.einsum)(subscripts, *arrays)

    def c_ordered(array: NDArray[Any]) -> Any:
        return array if array.flags.c_contiguous else pytblis.ascontiguousarray(array)

    call = _follow_path(case, operands, einsum)
    return lambda: c_ordered(np.asarray(call()))


LIBRARIES = {"einloom": _einloom, "numpy": _numpy, "torch": _torch, "pytblis": _pytblis}
THREAD_VARIABLES = [
    f"{name}_NUM_THREADS" for name in ("EINLOOM", "OMP", "OPENBLAS", "MKL", "TBLIS")
]
