from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._layouts import Layout, LayoutContext
from ._staging import Staging

_Labels: TypeAlias = Iterable[SupportsIndex | EllipsisType]
_Optimize: TypeAlias = bool | str | tuple[str, float] | Sequence[str | Sequence[SupportsIndex]]
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
_Progress: TypeAlias = Callable[[str, float], bool | None] | bool | None
_Common: TypeAlias = tuple[Staging, complex, complex, Runtime | None]

__version__: str

@final
class Runtime:
    @property
    def name(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def isa(self) -> str: ...
    @property
    def layouts(self) -> LayoutContext: ...
    def __enter__(self) -> Runtime: ...
    def __exit__(self, *exception: object) -> None: ...

def runtime(name: str = "cpu", *, threads: int | None = None, device: int = 0) -> Runtime: ...
def current_runtime() -> Runtime: ...
def set_default_runtime(runtime: Runtime, /) -> None: ...
def available_runtimes() -> list[str]: ...
def einsum(
    subscripts: str | ArrayLike,
    /,
    *operands: ArrayLike | _Labels,
    out: NDArray[Any] | None = None,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: _Optimize = True,
    alpha: complex = 1,
    beta: complex = 0,
    conj: Iterable[SupportsIndex] = (),
    algo: str = "default",
    memory_limit: float | None = None,
    sliced: Iterable[str | SupportsIndex] = (),
    rescale: bool = False,
    minimize: str | None = None,
    seconds: float | None = None,
    seed: int = 0,
    layouts: LayoutContext | None = None,
    progress: _Progress = None,
    runtime: Runtime | None = None,
) -> Any: ...

@final
class Plan:
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def flops(self) -> float: ...
    @property
    def path(self) -> list[tuple[int, ...]]: ...
    @property
    def sliced(self) -> tuple[str | int, ...]: ...
    @property
    def slice_count(self) -> int: ...
    @property
    def slicing_overhead(self) -> float: ...
    def explain(self) -> str: ...
    def svg(self) -> str: ...
    def _repr_svg_(self) -> str: ...
    def with_constant(self, position: int, value: ArrayLike, /) -> Plan: ...
    def __call__(
        self,
        *operands: ArrayLike | None,
        out: NDArray[Any] | None = None,
        alpha: complex = 1,
        beta: complex = 0,
        slices: range | None = None,
        progress: _Progress = None,
    ) -> Any: ...

def plan(
    subscripts: str | ArrayLike,
    /,
    *operands: ArrayLike | _Labels,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    casting: str = "safe",
    optimize: _Optimize = True,
    conj: Iterable[SupportsIndex] = (),
    algo: str = "default",
    memory_limit: float | None = None,
    constants: Iterable[SupportsIndex] = (),
    sliced: Iterable[str | SupportsIndex] = (),
    rescale: bool = False,
    minimize: str | None = None,
    seconds: float | None = None,
    seed: int = 0,
    layouts: LayoutContext | None = None,
    progress: _Progress = None,
    runtime: Runtime | None = None,
) -> Plan: ...
def find_tree(
    inputs: list[tuple[int, ...]],
    output: tuple[int, ...],
    extents: list[int],
    dtype: np.dtype[Any],
    /,
    **options: object,
) -> tuple[list[tuple[int, ...]], tuple[int, ...], float, float, float]: ...
def layouts_create() -> object: ...
def layouts_add_hint(
    context: object, operation: str, layout: Layout, priority: float, tensor_id: int | None, /
) -> None: ...
def layouts_clear_hints(context: object, /) -> None: ...
def layouts_switch(context: object, on: bool = ..., /) -> bool: ...
def layouts_set(context: object, tensor_id: int, layout: Layout, /) -> None: ...
def layouts_best(
    context: object, tensor_id: int | None, operation: str, device: str, /
) -> Layout: ...
def layouts_plan(
    context: object,
    tensor: tuple[int, Sequence[int], np.dtype[Any], Layout],
    steps: tuple[tuple[str, ...], tuple[float, ...] | None],
    runtime: Runtime | None,
    /,
) -> tuple[list[Layout], float]: ...
def layout_permutation(source: Layout, target: Layout, rank: int, /) -> tuple[int, ...]: ...
def permute(common: _Common, axes: Sequence[int], /) -> Any: ...
def reduce(common: _Common, subscripts: str, op: str, /) -> Any: ...
def elementwise(
    common: _Common, subscripts: str, terms: tuple[tuple[str, str, complex], ...], /
) -> Any: ...
def is_readable(subject: NDArray[Any] | np.dtype[Any], /) -> bool: ...
def cache_counters() -> tuple[int, ...]: ...
def set_cache_limits(
    *, plan_bytes: float | None = None, pool_bytes: float | None = None
) -> None: ...
def release_memory() -> None: ...
def save_tuning(path: _Path, /) -> None: ...
def load_tuning(path: _Path, /) -> None: ...
def clear_tuning() -> None: ...
