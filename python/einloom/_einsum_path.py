"""numpy.einsum_path, on einloom's order search."""

import math
import string
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._core import plan
from ._staging import as_array

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# Far enough that no real limit is met and nothing is sliced.
_NO_MEMORY_LIMIT = 2**62

# A label is its text, and an axis of the ellipsis its negative place from the end.
Term: TypeAlias = list[str | int]
Path: TypeAlias = list[tuple[int, ...]]


class _Step(NamedTuple):
    positions: tuple[int, ...]
    inputs: list[Term]
    result: Term


def _spelled(labels: Sequence[Any]) -> str:
    """Integer labels as text that sorts as they do."""
    return "".join(
        "..." if one is Ellipsis else _LETTERS[one] if one < len(_LETTERS) else chr(0x100 + one)
        for one in labels
    )


def _expanded(text: str, ellipsis_rank: int) -> Term:
    before, dots, after = text.partition("...")
    return [*before, *range(-ellipsis_rank if dots else 0, 0), *after]


def _text(term: Term) -> str:
    return "".join(one if isinstance(one, str) else "..." * (one == -1) for one in term)


class _Network:
    """The labels of an expression that the library has accepted."""

    def __init__(self, subscripts: str, shapes: Sequence[tuple[int, ...]]) -> None:
        left, arrow, right = "".join(subscripts.split()).partition("->")
        texts = left.split(",")
        ranks = [len(s) - len(t.replace("...", "")) for t, s in zip(texts, shapes, strict=True)]
        self.inputs = [_expanded(*pair) for pair in zip(texts, ranks, strict=True)]
        if not arrow:
            right = "..." + "".join(sorted(c for c in left if c not in ",." and left.count(c) == 1))
        self.output = _expanded(right, max(ranks))
        if len(set(self.output)) < len(self.output):
            raise ValueError(
                f"the result '{right}' repeats a label, which only einsum and plan take"
            )
        self.extents: dict[str | int, int] = {}
        for term, shape in zip(self.inputs, shapes, strict=True):
            for label, extent in zip(term, shape, strict=True):
                if self.extents.get(label, 1) == 1:
                    self.extents[label] = extent

    def size(self, *terms: Term) -> int:
        return math.prod(self.extents[label] for label in set().union(*terms))

    def steps(self, path: Path) -> Iterator[_Step]:
        alive = list(self.inputs)
        for positions in path:
            inputs = [alive[position] for position in positions]
            alive = [term for position, term in enumerate(alive) if position not in positions]
            needed = set(self.output).union(*alive)
            kept = dict.fromkeys(label for term in inputs for label in term if label in needed)
            alive.append(list(kept) if alive else self.output)
            yield _Step(positions, inputs, alive[-1])

    def within(self, path: Path, limit: float) -> Path:
        """From the first intermediate of over `limit` elements on, all that is left is one step."""
        for done, step in enumerate(self.steps(path[:-1])):
            if self.size(step.result) > limit:
                return [*path[:done], tuple(range(len(self.inputs) - done))]
        return path

    def report(self, path: Path) -> str:
        steps = list(self.steps(path))
        rows = [
            ("Multiply-adds in one step", self.size(*self.inputs)),
            ("Multiply-adds on this path", sum(self.size(*step.inputs) for step in steps)),
            ("Largest product, in elements", max(self.size(step.result) for step in steps)),
        ]
        lines = [f"{name + ':':30}{count:,}" for name, count in rows]
        lines.append(f"{'multiply-adds':>16}  step")
        for step in steps:
            expression = ",".join(map(_text, step.inputs)) + "->" + _text(step.result)
            lines.append(f"{self.size(*step.inputs):16,}  {expression}")
        return "\n".join(lines)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """The order with the fewest multiply-adds that `optimize` finds, and a description of it.

    The arguments are einsum's. The order suits `optimize=` of einloom's einsum and of NumPy's.
    """
    arguments = list(operands)
    is_text = bool(arguments) and isinstance(arguments[0], str | bytes)
    places = slice(1, None) if is_text else slice(0, len(arguments) // 2 * 2, 2)
    arguments[places] = shapes = [as_array(operand).shape for operand in arguments[places]]
    found = plan(*arguments, optimize=optimize, minimize="flops", memory_limit=_NO_MEMORY_LIMIT)
    if is_text:
        subscripts = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
    else:
        subscripts = ",".join(map(_spelled, arguments[1::2]))
        subscripts += "->" + _spelled(arguments[-1]) if len(arguments) % 2 else ""
    network = _Network(subscripts, shapes)
    path = [tuple(sorted(step)) for step in found.path]
    if optimize is False:
        path = []
    elif isinstance(optimize, list | tuple) and optimize:
        if not isinstance(optimize[0], str) or optimize[0] == "einsum_path":
            path = [tuple(step) for step in optimize if not isinstance(step, str)]
        else:
            path = network.within(path, optimize[1])
    path = path or [tuple(range(len(shapes)))]
    return ["einsum_path", *path], network.report(path)
