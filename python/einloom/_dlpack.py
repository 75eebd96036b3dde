"""Both sides of DLPack's protocol for Python, with its handshake on streams."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Runtime

if TYPE_CHECKING:
    from ._tensor import Tensor

_HOST_TYPES = {1, 3, 11}  # plain, and pinned for CUDA or ROCm
_CUDA_MANAGED = 13
_DEVICE_NAMES = {2: "cuda", _CUDA_MANAGED: "cuda", 10: "rocm", 12: "opencl"}
_VERSION = (1, 0)
_NO_SYNCHRONISATION = -1


def is_on_a_device(operand: Any) -> bool:
    describe = getattr(operand, "__dlpack_device__", None)
    return describe is not None and describe()[0] not in _HOST_TYPES


def resolved(operand: Any) -> Any:
    """PyTorch conjugates and negates lazily, and DLPack has no way to say so."""
    return operand.resolve_conj().resolve_neg() if hasattr(operand, "resolve_conj") else operand


def as_numpy(operand: Any, what: str) -> NDArray[Any]:
    """Of what is on the host. PyTorch gives NumPy no bfloat16, but DLPack carries it."""
    if hasattr(operand, "resolve_conj") and str(operand.dtype) == "torch.bfloat16":
        return consume(operand, _core.runtime(), what).numpy()
    # NumPy would take either for a scalar object, and then complain about its rank.
    if operand is None or hasattr(operand, "nnz"):
        raise TypeError(f"{what} is {'None' if operand is None else 'sparse'}, not a dense array")
    try:
        return np.asarray(resolved(operand))
    except ValueError as error:
        raise ValueError(f"{what} doesn't make an array: {error}") from None


def _default_stream(runtime: Runtime) -> int:
    return 1 if runtime.name == "cuda" else 0


def consume(array: Any, runtime: Runtime, what: str) -> "Tensor":
    """A view of an array on the runtime's device, or on the host if that is a CPU."""
    kind, index = array.__dlpack_device__()
    name = "cpu" if kind in _HOST_TYPES else _DEVICE_NAMES.get(kind, f"DLPack type {kind}")
    has_index = name != "cpu" and kind != _CUDA_MANAGED
    if name != runtime.name or (has_index and index != runtime.device):
        raise ValueError(
            f"{what} is on the wrong device: on {name} device {index}, "
            f"but the runtime works on {runtime.name} device {runtime.device}"
        )
    stream = None if name == "cpu" else runtime.stream or _default_stream(runtime)
    array = resolved(array)
    try:
        capsule = array.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:  # the protocol's way to find a producer from before version 1
        capsule = array.__dlpack__(stream=stream)
    return _core.from_capsule(capsule, runtime)


def produce(
    tensor: "Tensor", stream: int | None, max_version: tuple[int, int] | None, is_copy: bool
) -> object:
    runtime = tensor.runtime
    if stream is not None and stream < _NO_SYNCHRONISATION:
        raise ValueError(f"stream must be an address or -1, not {stream}")
    if runtime.name == "cpu" and stream not in (None, _NO_SYNCHRONISATION):
        raise ValueError(f"a tensor on the host takes no stream, but got {stream}")
    if runtime.name == "opencl" and stream is None:
        runtime.synchronize()
    elif runtime.name != "cpu" and stream in (None, _default_stream(runtime)):
        stream = runtime.stream if runtime.stream == _default_stream(runtime) else 0
    versioned = max_version is not None and max_version[0] >= 1
    stream = None if stream == _NO_SYNCHRONISATION else stream
    return _core.to_capsule(tensor, versioned, stream, is_copy)
