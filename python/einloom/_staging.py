"""Calls that the library can't take as they are: lists, types that it lacks, byte-swapped or
misaligned arrays, and casts. Only what it can't read is copied, and `out` is written last."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from ._core import is_readable
from ._dtypes import (
    Casting,
    DType,
    check_cast,
    native,
    read_casting,
    read_type,
    result_type,
    work_type,
)
from ._errors import LimitError

Array: TypeAlias = NDArray[Any]


def as_array(operand: Any) -> Array:
    if hasattr(operand, "resolve_conj"):  # PyTorch conjugates and negates lazily
        operand = operand.resolve_conj().resolve_neg()
    return np.asarray(operand)


def out_type(out: Array | None) -> DType | None:
    if out is None:
        return None
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out.dtype


def convert(array: Array, result: DType) -> Array:
    """`array` itself if the library can read it, else a dense copy that broadcasts as it does."""
    target = read_type(array.dtype, result)
    if is_readable(array) and is_readable(native(result)) and target == array.dtype:
        return array
    stored = array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)]
    if not is_readable(native(result)):
        stored = stored.astype(result, copy=False)
    copy = stored.astype(target)
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


def _same_view(view: Array, copy: Array, original: Array) -> Array:
    """The transposition or diagonal of `original` that `view` is of its converted `copy`."""
    steps = zip(copy.strides, original.strides, copy.shape, strict=True)
    axes = sorted(((new, old) for new, old, extent in steps if new and extent > 1), reverse=True)
    strides = []
    # Each stride of a dense array exceeds the sum of the smaller ones, so a sum splits one way.
    for remainder in view.strides:
        strides.append(0)
        for new, old in axes:
            if remainder >= new:
                remainder -= new
                strides[-1] += old
    return as_strided(original, view.shape, strides)


class Staging:
    """One call. The extension runs it on `prepared` and hands what it got to `finish`."""

    def __init__(
        self,
        operands: Sequence[Array],
        readable: Sequence[Array],
        out: Array | None,
        result: DType,
        reads_out: bool,
    ) -> None:
        self._operands = operands
        self._out = out
        self.result = result
        work = work_type(result)
        if out is not None and not (is_readable(out) and out.dtype == result):
            out = out.astype(work) if reads_out else np.empty_like(out, work)
        self.prepared = tuple(readable), out, work

    def finish(self, computed: Array) -> Any:
        if computed is self._out:
            return computed
        if self.result.kind == "b" and np.isnan(computed).any():
            raise LimitError("a Boolean expression can count up to 2**1023 true products")
        if self._out is not None:
            np.copyto(self._out, computed.astype(self.result, copy=False), casting="unsafe")
            return self._out
        value = self._new_result(computed)
        return value if value.ndim else value[()]

    def _new_result(self, computed: Array) -> Array:
        for first, read in zip(self._operands[:1], self.prepared[0], strict=False):
            if read is first or not np.may_share_memory(computed, read):
                break
            if native(first.dtype) == self.result:
                return _same_view(computed, read, first)
            return computed.astype(self.result, order="F" if read.flags.fnc else "C")
        return computed.astype(self.result, copy=False)

    def check_mantissa(self) -> None:
        for dtype in (self.result, out_type(self._out)):
            if dtype is not None and dtype.kind in "biu":
                raise TypeError(f"rescaling needs a floating-point type, not {dtype}")


def reads_out(out: Array | None, beta: object, result: DType, casting: Casting) -> bool:
    if out is None or not beta:
        return False
    check_cast(out.dtype, result, casting, "out, which beta scales,")
    return True


def _check_planned(position: int, array: Array, planned: DType) -> None:
    if native(array.dtype) != native(planned):
        raise TypeError(
            f"operand {position} has type {array.dtype}, but the plan was made for {planned}"
        )


def stage(
    operands: Sequence[object],
    out: Array | None,
    dtype: DTypeLike | None,
    casting: object,
    beta: object,
    expected: Sequence[tuple[int, DType]] | None = None,
) -> Staging:
    """Prepare a call. `expected` has the positions and types that a plan was made for."""
    arrays = [as_array(operand) for operand in operands]
    for array, (position, planned) in zip(arrays, expected or (), strict=False):
        _check_planned(position, array, planned)
    rule = read_casting(casting)
    result = result_type([array.dtype for array in arrays], out_type(out), dtype, rule)
    keep = reads_out(out, beta, result, rule)
    return Staging(arrays, [convert(array, result) for array in arrays], out, result, keep)


class Signature(NamedTuple):
    """The types of a plan. The extension reads the fields in this order."""

    operands: tuple[DType, ...]
    variables: tuple[tuple[int, DType], ...]
    result: DType
    casting: Casting
    work: DType
    direct: bool

    def read(self, position: int, value: object) -> Array:
        """A new value for a constant, as the library reads it."""
        array = as_array(value)
        _check_planned(position, array, self.operands[position])
        return convert(array, self.result)


Described: TypeAlias = Array | tuple[Sequence[int], DType]


def _shape_or_array(operand: Any, dtype: DTypeLike | None) -> Described:
    """Integers are a shape in a tuple, and in a list too if `dtype` is given."""
    holds_shape = isinstance(operand, tuple) or (isinstance(operand, list) and dtype is not None)
    if holds_shape and all(isinstance(extent, int | np.integer) for extent in operand):
        return operand, np.dtype(dtype)
    return as_array(operand)


def _as_read(layout: Described, read: DType) -> Described:
    if isinstance(layout, tuple):
        return layout[0], read
    return layout if is_readable(layout) and layout.dtype == read else (layout.shape, read)


def describe(
    operands: Sequence[object], constants: Sequence[int], dtype: DTypeLike | None, casting: object
) -> tuple[Signature, list[Described]]:
    """A plan's types, and its operands as the library gets them. Only constants are copied."""
    kept = set(constants)
    layouts = [
        as_array(operand)
        if position in kept and not isinstance(operand, tuple)
        else _shape_or_array(operand, dtype)
        for position, operand in enumerate(operands)
    ]
    types = tuple(one[1] if isinstance(one, tuple) else one.dtype for one in layouts)
    rule = read_casting(casting)
    result = result_type(types, None, dtype, rule)
    read = tuple(read_type(one, result) for one in types)
    direct = read == types and is_readable(result)
    variables = tuple(pair for pair in enumerate(types) if pair[0] not in kept)
    return Signature(types, variables, result, rule, work_type(result), direct), [
        convert(layout, result)
        if position in kept and not isinstance(layout, tuple)
        else _as_read(layout, read[position])
        for position, layout in enumerate(layouts)
    ]
