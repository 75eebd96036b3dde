"""Fast tensor contraction: einsum on a runtime written in C."""

from ._cache import CacheInfo, cache_info
from ._core import (
    Plan,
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
from ._tree import Tree, find_path

__all__ = [
    "CacheInfo",
    "CancelledError",
    "Error",
    "FileError",
    "FormatError",
    "LayoutContext",
    "LayoutPlan",
    "LimitError",
    "OutOfMemoryError",
    "Plan",
    "Runtime",
    "StateError",
    "Tree",
    "UnavailableError",
    "__version__",
    "available_runtimes",
    "cache_info",
    "clear_tuning",
    "convert_layout",
    "current_runtime",
    "einsum",
    "elementwise",
    "find_path",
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
