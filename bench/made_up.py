"""Makes up pairwise contractions with awkward extents and index orders, and ranks them by their
share of the bound: the longer of the arithmetic at our GEMM's speed and one pass over the tensors
at that of a copy. `--write` saves the cases for run.py."""

import argparse
import json
import math
import random
import statistics
import string
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

import einloom
from cases import DTYPES, Case
from measure import best_seconds, make_operands

EXTENTS = [1, 2, 3, 5, 7, 13, 31, 61, 127, 257, 1009, 4, 8, 16, 32, 64, 128, 256, 1024, 24, 100]
# Which of the two operands and the result have a label, and how many such labels there may be.
ROLES = [
    ((0, 2), (0, 1, 1, 2, 2, 3)),
    ((1, 2), (0, 1, 1, 2, 2, 3)),
    ((0, 1), (0, 1, 1, 1, 2, 2, 3)),
    ((0, 1, 2), (0, 0, 0, 1, 1, 2)),
]
MULTIPLY_ADDS = (2e5, 4e8)
MOST_ELEMENTS = 4e6


def made_up(seed: int) -> Iterator[Case]:
    rng = random.Random(seed)
    while True:
        letters, sizes = iter(string.ascii_lowercase), {}
        tensors: list[list[str]] = [[], [], []]
        for holders, counts in ROLES:
            for _ in range(rng.choice(counts)):
                sizes[label := next(letters)] = rng.choice(EXTENTS)
                for holder in holders:
                    tensors[holder].append(label)
        a, b, c = ("".join(rng.sample(labels, len(labels))) for labels in tensors)
        largest = max(math.prod(sizes[label] for label in term) for term in (a, b, c))
        work = math.prod(sizes.values())
        if a and b and largest <= MOST_ELEMENTS and MULTIPLY_ADDS[0] <= work <= MULTIPLY_ADDS[1]:
            dtype = rng.choices(DTYPES, [2, 4, 1, 1])[0]
            extents = " ".join(f"{label}={extent}" for label, extent in sizes.items())
            yield Case(f"{a},{b}->{c} {extents}", [a, b], c, sizes, dtype, None)


@cache
def multiply_adds_per_second(dtype: str) -> float:
    square = np.ones((600, 600), dtype)
    return 600**3 / best_seconds(partial(einloom.einsum, "ik,kj->ij", square, square))


@cache
def bytes_per_second() -> float:
    source, target = np.ones((2, 1 << 23))
    return 2 * source.nbytes / best_seconds(partial(np.copyto, target, source))


def share_of_bound(case: Case) -> float:
    elements = sum(math.prod(case.shape(term)) for term in (*case.terms, case.output))
    bound = max(
        math.prod(case.sizes.values()) / multiply_adds_per_second(case.dtype),
        elements * np.dtype(case.dtype).itemsize / bytes_per_second(),
    )
    call = partial(einloom.einsum, case.expr, *make_operands(case), order="C")
    return bound / best_seconds(call, budget=0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", type=Path, metavar="FILE", help="instead of timing them")
    arguments = parser.parse_args()
    cases = [case for _, case in zip(range(arguments.count), made_up(arguments.seed), strict=False)]
    if arguments.write:
        fields = [
            {"name": c.name, "expr": c.expr, "sizes": c.sizes, "dtype": c.dtype} for c in cases
        ]
        arguments.write.write_text("".join(json.dumps(record) + "\n" for record in fields))
        return
    with einloom.runtime(threads=1):
        shares = [share_of_bound(case) for case in cases]
    for share, case in sorted(zip(shares, cases, strict=True), key=lambda pair: -pair[0]):
        print(f"{share:5.0%} {case.dtype:10} {case.name}")
    print(f"{len(cases)} cases: {statistics.geometric_mean(shares):.0%} of the bound")


if __name__ == "__main__":
    main()
