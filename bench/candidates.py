"""Times every way that the CPU has to run each pairwise case, beside the model's prediction. It
tells a poor choice from the lack of a good one."""

import argparse
import itertools
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import einloom
from cases import Case, CaseError, read_cases
from libraries import Operands
from measure import make_operands

METHODS = ["gett", "ttgt"] + [f"tgett-{x}-{inner}" for x in "ab" for inner in ("folded", "kept")]
SOLVERS = ["direct", "packed", "batched", "tiles", "dot", "hadamard", "split-k"]
MOST_VARIANTS = 8
WORST_MISJUDGEMENT = 3
ROUND_SECONDS = 2e-3


@dataclass
class Candidate:
    name: str
    plan: einloom.Plan
    seconds: float = math.inf

    @property
    def predicted(self) -> float:
        value, unit = self.plan.explain().splitlines()[0].split()[-2:]
        return float(value) * {"s": 1, "ms": 1e-3, "us": 1e-6}[unit]

    @property
    def kernels(self) -> list[str]:
        lines = self.plan.explain().splitlines()
        return [line.partition("kernel ")[2] for line in lines if line.startswith("step")]


def candidates(case: Case, operands: Operands, file: Path) -> Iterator[Candidate]:
    """The model's pick comes first. A tuning file forces each of the others."""
    make_plan = partial(einloom.plan, case.expr, *operands, order="C")
    einloom.clear_tuning()
    yield Candidate("model", make_plan())
    make_plan(algo="patient")  # leaves a choice that names this step
    einloom.save_tuning(file)
    tuning: dict[str, Any] = json.loads(file.read_text())
    for method, solver, variant in itertools.product(METHODS, SOLVERS, range(MOST_VARIANTS)):
        for choice in tuning["choices"]:
            choice.update(method=method, solver=solver, variant=variant)
        file.write_text(json.dumps(tuning))
        einloom.load_tuning(file)
        yield Candidate(f"{method} {solver} {variant}", make_plan())


def race(case: Case, rounds: int) -> list[Candidate]:
    """Rounds interleave the candidates, so that a slow spell of the machine hits them all."""
    operands = make_operands(case)
    distinct: dict[str, Candidate] = {}
    with tempfile.TemporaryDirectory() as folder:
        for candidate in candidates(case, operands, Path(folder, "tuning.json")):
            distinct.setdefault(candidate.plan.explain(), candidate)
    pick, *_ = distinct.values()
    field = [c for c in distinct.values() if c.predicted < WORST_MISJUDGEMENT * pick.predicted]
    number = math.ceil(ROUND_SECONDS / pick.predicted)
    for done in range(rounds):
        hopeless = 1.5 * min(c.seconds for c in field) if done > 1 else math.inf
        for each in field:
            if each is pick or each.seconds <= hopeless:
                seconds = timeit(partial(each.plan, *operands), number=number) / number
                each.seconds = min(each.seconds, seconds)
    return field


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a JSON-lines file")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help="cases whose name holds TEXT")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--show", type=int, default=3, metavar="N", help="the N fastest")
    options = parser.parse_args()
    try:
        cases = [c for c in read_cases(options.cases) if options.only in c.name]
    except CaseError as error:
        sys.exit(str(error))
    shares = []
    with einloom.runtime(threads=options.threads):
        for case in (c for c in cases if len(c.terms) == 2):
            pick, *_ = field = race(case, options.rounds)
            field.sort(key=lambda c: c.seconds)
            shares.append(field[0].seconds / pick.seconds)
            print(f"{shares[-1]:.0%} {case.dtype} {case.name}", flush=True)
            for c in (c for rank, c in enumerate(field) if rank < options.show or c is pick):
                times = f"{c.seconds * 1e6:10.1f} us, predicted {c.predicted * 1e6:8.0f}"
                print(times, f"{c.name:26}", " + ".join(c.kernels))
    if not shares:
        sys.exit(f"no pairwise case in {options.cases} has {options.only!r} in its name")
    print(f"the model's picks reach {statistics.geometric_mean(shares):.0%} of the best speed")


if __name__ == "__main__":
    main()
