"""Fast tensor contraction: einsum on a runtime written in C."""

from . import _system, linalg  # noqa: F401
from ._cache import CacheInfo, cache_info
from ._core import (
    CublasContext,
    Plan,
    RocblasContext,
    Runtime,
    __version__,
    available_runtimes,
    clear_tuning,
    current_runtime,
    einsum,
    load_tuning,
    plan,
    release_memory,
    runtime,
    save_tuning,
    set_cache_limits,
    set_default_runtime,
)
from ._errors import (
    CancelledError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    LimitError,
    OutOfMemoryError,
    StateError,
    UnavailableError,
)
from ._layouts import LayoutContext, LayoutPlan, convert_layout
from ._numpy_like import tensordot, transpose
from ._primitives import elementwise, permute, reduce
from ._tensor import Tensor, asarray, from_dlpack
from ._tree import Tree, find_path

__all__ = [
    "CacheInfo",
    "CancelledError",
    "CublasContext",
    "DeviceError",
    "Error",
    "FileError",
    "FormatError",
    "LayoutContext",
    "LayoutPlan",
    "LimitError",
    "OutOfMemoryError",
    "Plan",
    "RocblasContext",
    "Runtime",
    "StateError",
    "Tensor",
    "Tree",
    "UnavailableError",
    "__version__",
    "asarray",
    "available_runtimes",
    "cache_info",
    "clear_tuning",
    "convert_layout",
    "current_runtime",
    "einsum",
    "elementwise",
    "find_path",
    "from_dlpack",
    "linalg",
    "load_tuning",
    "permute",
    "plan",
    "reduce",
    "release_memory",
    "runtime",
    "save_tuning",
    "set_cache_limits",
    "set_default_runtime",
    "tensordot",
    "transpose",
]
