"""The NumPy types of a plan that was stored."""

from collections.abc import Sequence

import numpy as np

from ._core import Runtime
from ._dtypes import Casting, DType
from ._staging import Signature, describe


def signature(
    types: tuple[Sequence[DType], DType, str | None], constants: Sequence[int], runtime: Runtime
) -> Signature:
    """Bytes hold no casting rule, so their plan gets the default, or what its operands need."""
    operands, result, casting = types
    if casting is None:
        rules: tuple[Casting, ...] = ("safe", "same_kind", "unsafe")
        casting = next(r for r in rules if all(np.can_cast(one, result, r) for one in operands))
    return describe([np.empty(0, one) for one in operands], constants, result, casting, runtime)[0]
