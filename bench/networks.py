"""What planning a network gains, and how the order search scales."""

import itertools
import math
import statistics
import time
import timeit
from functools import partial
from typing import Any

import einloom
from cases import Case
from measure import best_seconds, make_operands
from network_arguments import networks_and_threads

Network = list[list[int]]


def chain(count: int) -> Network:
    return [[i, i + 1] for i in range(count)]


def lattice(count: int) -> Network:
    side = round(math.sqrt(count))
    sites = [(side + 1) * row + column for row in range(side) for column in range(side)]
    return [[2 * at, 2 * at + 2, 2 * at + 1, 2 * (at + side + 1) + 1] for at in sites]


def greedy_seconds(inputs: Network) -> float:
    sizes = {label: 2 + label * 2654435761 // 64 % 7 for label in itertools.chain(*inputs)}
    search = partial(einloom.find_path, inputs, [], sizes, optimize="greedy")
    return min(timeit.repeat(search, number=1, repeat=5))


def report_scaling() -> None:
    print(f"{'greedy, seconds':36} {'10,000':>9} {'100,000':>9} {'ratio':>9}")
    for shape in (chain, lattice):
        small, large = (greedy_seconds(shape(count)) for count in (10_000, 100_000))
        print(f"{shape.__name__:36} {small:9.3f} {large:9.3f} {large / small:9.1f}")


def report_case(case: Case) -> tuple[float, float]:
    """The gains from layout planning, and from einloom's own order."""
    operands, natural = make_operands(case), einloom.LayoutContext()
    natural.set_auto_optimize(False)
    given: Any = case.path
    start = time.perf_counter()
    own = einloom.plan(case.expr, *operands)
    planning = time.perf_counter() - start
    plans = [einloom.plan(case.expr, *operands, optimize=given, layouts=x) for x in (natural, None)]
    rounds = [[best_seconds(partial(plan, *operands)) for plan in [*plans, own]] for _ in range(2)]
    off, on, searched = map(min, *rounds)
    print(
        f"{case.name:36}", *(f"{1e3 * x:9.4g}" for x in (off, on, searched, planning)), flush=True
    )
    return off / on, on / searched


def main() -> None:
    cases, threads = networks_and_threads(__doc__, required=True)
    einloom.set_default_runtime(einloom.runtime(threads=threads))
    print(f"{'milliseconds':36} {'natural':>9} {'planned':>9} {'own order':>9} {'planning':>9}")
    layouts, orders = map(statistics.geometric_mean, zip(*map(report_case, cases), strict=True))
    print(f"layout planning gains {layouts:.2f}x, and einloom's own order {orders:.2f}x more\n")
    report_scaling()


if __name__ == "__main__":
    main()
