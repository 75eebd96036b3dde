"""plan, on an expression or on a tree of cotengra's."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from . import _core
from ._core import Plan
from ._staging import as_array


def plan(subscripts: Any, /, *operands: Any, **options: Any) -> Plan:
    """Work out an einsum once, to run it many times on operands of the same shapes and types.

    The arguments are einsum's, without out, alpha and beta, which belong to each call. An operand
    is an array, whose values aren't read, or a shape, whose type is dtype. Those at the positions
    in constants are copied, and a call leaves them out.

    A cotengra ContractionTree may stand for the subscripts, and gives the order and the slices too.
    """
    cotengra = sys.modules.get("cotengra")
    if isinstance(subscripts, getattr(cotengra, "ContractionTree", ())):
        return _plan_tree(subscripts, operands, options)
    return _core.plan(subscripts, *operands, **options)


@dataclass
class _Network:
    terms: list[list[Hashable]]
    output: list[Hashable]
    operands: list[Any]
    steps: list[tuple[int, ...]]  # each product gets the next number after those of the operands

    def path(self) -> list[tuple[int, ...]]:
        alive = list(range(len(self.terms)))
        path = []
        for product, step in enumerate(self.steps, len(alive)):
            path.append(tuple(map(alive.index, step)))
            for position in sorted(path[-1], reverse=True):
                del alive[position]
            alive.append(product)
        return path


def _plan_tree(tree: Any, operands: Sequence[Any], options: dict[str, Any]) -> Plan:
    if options.pop("optimize", None) is not None:
        raise TypeError("a tree gives the order, so plan takes no optimize with it")
    if len(tree.inputs) > 1 and not tree.is_complete():
        raise ValueError("the tree is incomplete: it doesn't contract all of its tensors")
    operands = operands or [tuple(tree.size_dict[i] for i in term) for term in tree.inputs]
    if len(operands) != len(tree.inputs):
        raise ValueError(f"the tree has {len(tree.inputs)} tensors, but got {len(operands)}")
    steps = list(tree.get_ssa_path()) if len(operands) > 1 else []
    network = _Network([list(term) for term in tree.inputs], [*tree.output], [*operands], steps)
    removed = tree.sliced_inds.items()
    if fixed := {label: how.project for label, how in removed if how.project is not None}:
        if options.get("semiring") is not None:
            raise ValueError("a tree with projected indices can't be planned in a semiring")
        _project(network, fixed, tree.size_dict, _result_type(operands, options))
        constants = options.get("constants")
        selectors = range(len(operands), len(network.operands))
        options["constants"] = [*(() if constants is None else constants), *selectors]
    sliced = [label for label, how in removed if how.project is None]
    asked = options.pop("sliced", None)
    sliced += [label for label in (() if asked is None else asked) if label not in sliced]
    return _plan_network(network, sliced, options)


def _result_type(operands: Sequence[Any], options: dict[str, Any]) -> np.dtype[Any]:
    if options.get("dtype") is not None:
        asked: np.dtype[Any] = np.dtype(options["dtype"])
        return asked
    runtime = options.get("runtime")
    types = {np.float64 if type(x) is tuple else as_array(x, runtime).dtype for x in operands}
    return np.result_type(*types)


def _project(
    network: _Network, fixed: dict[Hashable, int], sizes: dict[Hashable, int], dtype: np.dtype[Any]
) -> None:
    """A plan takes whole arrays, so each fixed axis first meets a unit vector of its own. As in
    cotengra, a fixed index stays in the output, with extent 1."""
    count = len(network.terms)
    unplaced = [label for label in network.output if label in fixed]
    owners = []
    for position, term in enumerate(network.terms[:count]):
        for label in filter(fixed.__contains__, dict.fromkeys(term)):
            own = object()
            term[:] = [own if other == label else other for other in term]
            selector = np.zeros(sizes[label], dtype)
            selector[fixed[label]] = 1
            is_kept = label in unplaced
            if is_kept:
                unplaced.remove(label)
            network.terms.append([own, label] if is_kept else [own])
            network.operands.append(selector[:, None] if is_kept else selector)
            owners.append(position)
    latest = list(range(count))
    selections = []
    for number, owner in enumerate(owners):
        selections.append((latest[owner], count + number))
        latest[owner] = len(network.terms) + number
    shift = 2 * len(owners)
    rest = [tuple(latest[i] if i < count else i + shift for i in step) for step in network.steps]
    network.steps = [*selections, *rest]


def _is_letter(label: Any) -> bool:
    if not isinstance(label, str) or len(label) != 1:
        return False
    return label.isalpha() if label.isascii() else label >= "\xc0"


def _plan_network(network: _Network, sliced: list[Any], options: dict[str, Any]) -> Plan:
    """Letters are kept, so that `sliced` and `explain` name the tree's own indices."""
    labels: dict[Any, int] = {}
    for label in chain(*network.terms):
        labels.setdefault(label, len(labels))
    for label in (*network.output, *sliced):
        if label not in labels:
            raise ValueError(f"no tensor of the tree has index {label!r}")
    if network.steps:
        options["optimize"] = network.path()
    if all(map(_is_letter, labels)):
        *terms, output = ("".join(map(str, term)) for term in (*network.terms, network.output))
        subscripts = f"{','.join(terms)}->{output}"
        return _core.plan(subscripts, *network.operands, sliced=sliced, **options)
    *numbered, kept, cut = (
        [labels[label] for label in term] for term in (*network.terms, network.output, sliced)
    )
    first, *others = chain(*zip(network.operands, numbered, strict=True))
    return _core.plan(first, *others, kept, sliced=cut, **options)
