"""The speed of matrix products in each semiring, as a share of einloom's own GEMM's."""

import argparse
import functools
import time
import timeit

import numpy as np

import einloom

SEMIRINGS = ("max-plus", "min-plus", "max-times")
ROUNDS = 7


def best_seconds(dtype: str, size: int, threads: int) -> dict[str | None, float]:
    """The products take turns, so that a slow spell of the machine hits them all."""
    a, b = np.random.default_rng(0).random((2, size, size)).astype(dtype)
    product = functools.partial(einloom.einsum, "ik,kj->ij", a, b, out=np.empty_like(a))
    # One thread's processor time is steady even on a busy machine.
    clock = time.process_time if threads == 1 else time.perf_counter
    best = dict.fromkeys((None, *SEMIRINGS), float("inf"))
    with einloom.runtime("cpu", threads=threads):
        for _ in range(ROUNDS):
            for semiring in best:
                call = functools.partial(product, semiring=semiring)
                best[semiring] = min(best[semiring], timeit.timeit(call, timer=clock, number=1))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="of the matrices (default: 1000)")
    parser.add_argument("--threads", type=int, default=1, help="(default: 1)")
    options = parser.parse_args()
    if min(options.size, options.threads) < 1:
        parser.error("--size and --threads must be at least 1")
    print(f"matrix products of size {options.size}, as a share of GEMM's speed")
    print("type".ljust(8), *(name.rjust(10) for name in ("GEMM", *SEMIRINGS)))
    for dtype in ("float64", "float32"):
        best = best_seconds(dtype, options.size, options.threads)
        shares = (f"{best[None] / best[name]:10.0%}" for name in SEMIRINGS)
        print(dtype.ljust(8), f"{best[None] * 1e3:7.2f} ms", *shares)


if __name__ == "__main__":
    main()
