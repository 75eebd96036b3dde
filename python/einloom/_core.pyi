from collections.abc import Iterable, Sequence
from os import PathLike
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._staging import Staging

_Labels: TypeAlias = Iterable[SupportsIndex | EllipsisType]
_Optimize: TypeAlias = bool | str | tuple[str, float] | Sequence[str | Sequence[SupportsIndex]]
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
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
    def explain(self) -> str: ...
    def __call__(
        self,
        *operands: ArrayLike,
        out: NDArray[Any] | None = None,
        alpha: complex = 1,
        beta: complex = 0,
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
    runtime: Runtime | None = None,
) -> Plan: ...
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
