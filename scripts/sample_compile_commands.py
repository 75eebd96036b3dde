"""Copies a compilation database, keeping only a few of the commands for any one file.

A kernel body is compiled for every instruction set and element type, and linting all of those
would take many times longer without reading much more code. Fortran is left out, since
clang-tidy can't read it, and so are generated files.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

COMMANDS_PER_FILE = 3
DATABASE = "compile_commands.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_folder", type=Path)
    parser.add_argument("sample_folder", type=Path)
    arguments = parser.parse_args()

    by_file = defaultdict(list)
    for command in json.loads((arguments.build_folder / DATABASE).read_text(encoding="utf-8")):
        file = Path(command["file"])
        if file.suffix != ".f90" and not file.is_relative_to(arguments.build_folder.resolve()):
            by_file[command["file"]].append(command)

    sample = []
    # Each file starts one command further on, so that together they cover every combination.
    for start, commands in enumerate(by_file.values()):
        step = len(commands) // COMMANDS_PER_FILE + 1
        chosen = {(start + i * step) % len(commands) for i in range(COMMANDS_PER_FILE)}
        sample += [commands[index] for index in sorted(chosen)]

    arguments.sample_folder.mkdir(exist_ok=True)
    (arguments.sample_folder / DATABASE).write_text(json.dumps(sample, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
