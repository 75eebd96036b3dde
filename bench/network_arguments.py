"""The command line of the benchmarks that run whole networks."""

import argparse
from pathlib import Path

from cases import Case, CaseError, read_cases


def networks_and_threads(description: str | None, *, required: bool) -> tuple[list[Case], int]:
    """The given file's cases that have a path, and the number of threads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "cases", nargs="?", type=Path, default=Path(__file__).with_name("cases.jsonl")
    )
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    try:
        cases = [case for case in read_cases(arguments.cases) if case.path]
    except CaseError as error:
        parser.error(str(error))
    if required and not cases:
        parser.error(f"{arguments.cases}: no case has a path")
    return cases, arguments.threads
