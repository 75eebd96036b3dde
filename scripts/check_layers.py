"""Checks that each folder includes only the layers below it, and front ends only public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The folders of src/, from the bottom up. Those on one line don't include each other.
LAYERS = [
    ["base"],
    ["tensor", "system"],
    ["expr"],
    ["cost"],
    ["backend", "path", "layout"],
    ["cpu", "gpu"],
    ["runtime"],
    ["plan", "tape"],
    ["ops"],
    ["ad", "native"],
]
HEIGHT = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}
BACK_ENDS = {"cpu", "gpu"}
PUBLIC_ONLY = ["include", "python", "cli", "tapp", "mpi", "operators", "examples", "bench"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(owner: str | None, header: str) -> str | None:
    """Why a file in src/`owner`, or outside src/ if that is None, may not include `header`."""
    if ".." in header.split("/"):
        return "includes are rooted at src/ or include/"
    folder = header.split("/")[0]
    if folder not in HEIGHT or folder == owner:
        return None
    if owner is None:
        return "only public headers may be included here"
    if HEIGHT[folder] >= HEIGHT[owner]:
        return f"{folder} is not below {owner}"
    if folder in BACK_ENDS and owner != "runtime":
        return "only the runtime names the back ends"
    return None


def faults(folder: Path, owner: str | None) -> Iterator[str]:
    if owner is not None and owner not in HEIGHT:
        yield f"src/{owner}: this folder has no place in LAYERS"
        return
    for path in sorted(folder.rglob("*.[ch]")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (reason := objection(owner, match[1])):
                yield f"{path.relative_to(ROOT)}:{number}: {match[1]}: {reason}"


def main() -> int:
    found = [fault for name in PUBLIC_ONLY for fault in faults(ROOT / name, None)]
    for folder in sorted((ROOT / "src").iterdir()):
        found += faults(folder, folder.name)
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
