"""The fixed costs of the Python interface: tiny calls over many shapes, and planning."""

import argparse
import itertools
import math
import resource
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import einloom

Pair = tuple[NDArray[np.float64], NDArray[np.float64]]

# Seven labels give over 100,000 shapes before any extent passes 6.
TINY = "abcde,cdefg->abfg"
PLANNED = [("ik,kj->ij", 2, 4), ("ik,kj->ij", 2, 1000), ("aebf,dfce->abcd", 4, 40)]


def resident_mebibytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def smallest_pairs(count: int) -> list[Pair]:
    """Operands for TINY in the `count` shapes with the least work, shuffled, on one buffer."""
    longest = math.ceil(count ** (1 / 7)) + 2
    extents = sorted(itertools.product(range(1, longest + 1), repeat=7), key=math.prod)[:count]
    rng = np.random.default_rng(0)
    values: NDArray[np.float64] = rng.random(longest**5)

    def operand(shape: Sequence[int]) -> NDArray[np.float64]:
        return values[: math.prod(shape)].reshape(shape)

    return [(operand(extents[i][:5]), operand(extents[i][2:])) for i in rng.permutation(count)]


def sweep(einsum: Callable[..., Any], pairs: Sequence[Pair]) -> float:
    start = time.perf_counter()
    for a, b in pairs:
        einsum(TINY, a, b)
    return time.perf_counter() - start


def time_many_shapes(shapes: int, sweeps: int) -> None:
    pairs = smallest_pairs(shapes)
    for a, b in pairs[:100]:
        np.testing.assert_allclose(einloom.einsum(TINY, a, b), np.einsum(TINY, a, b))
    before = resident_mebibytes()
    ours = sweep(einloom.einsum, pairs)
    warm = resident_mebibytes()
    ours += sum(sweep(einloom.einsum, pairs) for _ in range(sweeps - 1))
    after = resident_mebibytes()
    theirs = sum(sweep(np.einsum, pairs) for _ in range(sweeps))
    print(
        f"{shapes * sweeps:,} calls over {shapes:,} shapes: {ours:.2f} s, "
        f"numpy.einsum: {theirs:.2f} s, speed-up {theirs / ours:.2f}\n"
        f"the process grew by {warm - before:.1f} MiB in the first pass over the shapes, "
        f"and by {after - warm:.1f} MiB in the other {sweeps - 1}"
    )


def best_seconds(call: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(call, number=number, repeat=7)) / number


def time_one_shape() -> None:
    a = np.ones((2, 2))
    plan = einloom.plan("ik,kj->ij", a, a)
    ours = best_seconds(lambda: einloom.einsum("ik,kj->ij", a, a), 20_000)
    planned = best_seconds(lambda: plan(a, a), 20_000)
    theirs = best_seconds(lambda: np.einsum("ik,kj->ij", a, a), 20_000)
    print(
        f"2x2 product: {ours * 1e9:.0f} ns, from a plan: {planned * 1e9:.0f} ns, "
        f"numpy.einsum: {theirs * 1e9:.0f} ns, speed-up {theirs / ours:.2f}"
    )


def planning_seconds(subscripts: str, operand: NDArray[np.float64]) -> float:
    """The median time to make a plan, starting from an empty cache."""
    times = timeit.repeat(
        lambda: einloom.plan(subscripts, operand, operand),
        setup=einloom.release_memory,
        number=1,
        repeat=1000,
    )
    return float(np.median(times))


def time_planning() -> None:
    a = np.ones((2, 2))
    theirs = best_seconds(lambda: np.einsum("ik,kj->ij", a, a, optimize=True), 1000)
    print(f"numpy.einsum(optimize=True) on 2x2: {theirs * 1e6:.1f} us")
    for subscripts, rank, extent in PLANNED:
        ours = planning_seconds(subscripts, np.empty((extent,) * rank))
        print(
            f"planning {subscripts}, extents {extent}: {ours * 1e6:.1f} us, "
            f"{ours / theirs:.2f} times that"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=100_000, help="different shapes")
    parser.add_argument("--sweeps", type=int, default=10, help="calls per shape")
    options = parser.parse_args()
    if options.shapes < 1 or options.sweeps < 1:
        parser.error("--shapes and --sweeps must be at least 1")
    time_one_shape()
    time_many_shapes(options.shapes, options.sweeps)
    time_planning()


if __name__ == "__main__":
    main()
