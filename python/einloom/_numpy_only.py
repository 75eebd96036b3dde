"""einsum on objects and long doubles, which NumPy computes."""

from typing import Any

# Bound at import, since a program may then replace numpy.einsum with ours.
from numpy import einsum as numpy_einsum

from ._core import TensorBase, current_runtime

_NUMPY_OPTIONS = ("out", "dtype", "order", "casting")
# These change how a value is computed, and never the value.
_HINTS = ("algo", "precision", "minimize", "seconds", "seed", "layouts", "optimize", "runtime")
_NEUTRAL = {"alpha": 1, "beta": 0, "conj": (), "sliced": (), "rescale": False}


def _refuse(what: str) -> TypeError:
    return TypeError(f"objects and long doubles are computed by NumPy, which doesn't take {what}")


def einsum(*arguments: Any, **options: Any) -> Any:
    runtime = options.get("runtime") or current_runtime()
    if runtime.name != "cpu":
        raise _refuse(f"the {runtime.name} runtime")
    if any(isinstance(one, TensorBase) for one in (*arguments, options.get("out"))):
        raise _refuse("Tensors")
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in _NUMPY_OPTIONS + _HINTS and value != _NEUTRAL.get(name):
            raise _refuse(name)
    is_text = isinstance(arguments[0], str | bytes)
    # NumPy's pairs are done in their own types, which can wrap or round.
    optimize = given.get("optimize", False)
    if (len(arguments) - 1 if is_text else len(arguments) // 2) <= 2:
        optimize = False
    elif isinstance(optimize, list | tuple) and not isinstance(optimize[0], str):
        optimize = ["einsum_path", *optimize]
    passed = {name: given[name] for name in _NUMPY_OPTIONS if name in given}
    return numpy_einsum(*arguments, optimize=optimize, **passed)
