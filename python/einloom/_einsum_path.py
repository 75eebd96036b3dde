"""numpy.einsum_path, on einloom's order search."""

from typing import Any

from ._core import plan


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    made = plan(*operands, optimize=optimize)
    return ["einsum_path", *made.path], made.explain()
