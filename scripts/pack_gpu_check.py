"""Packs the GPU tests and benchmark into a folder that runs with no build tools."""

import argparse
import json
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = [
    *(f"tests/gpu/test_gpu_{name}" for name in ("solvers", "runtime")),
    *(f"tests/c/test_{name}" for name in ("pitfalls", "random_einsum", "random_primitives")),
]
CARRIED = re.compile(r"=> (\S+/lib(?:sleef|jansson|cmocka)\.so\S*)")
MOST_BYTES = 50 << 20


def network_as_case(path: Path) -> str:
    """From a file with integer `inputs`, `output`, `sizes` and a `path`."""
    network = json.loads(path.read_text(encoding="utf-8"))
    terms = [
        "".join(chr(0x4E00 + x) for x in one) for one in [*network["inputs"], network["output"]]
    ]
    case = {
        "name": path.stem,
        "expr": f"{','.join(terms[:-1])}->{terms[-1]}",
        "sizes": {chr(0x4E00 + int(x)): extent for x, extent in network["sizes"].items()},
        "dtype": "complex64",
        "path": network["path"],
    }
    return json.dumps(case)


def add_cases(source: Path, folder: Path) -> None:
    """A network is timed first, on a cold cache. Cases in float64 are also timed in float32."""
    if source.suffix == ".json":
        (folder / f"0-{source.stem}.jsonl").write_text(network_as_case(source), encoding="utf-8")
        return
    text = source.read_text(encoding="utf-8")
    (folder / f"{source.stem}.jsonl").write_text(text, encoding="utf-8")
    if '"float64"' in text and '"float32"' not in text:
        single = text.replace('"float64"', '"float32"')
        (folder / f"{source.stem}-float32.jsonl").write_text(single, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments = parser.parse_args()
    folder = arguments.folder
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("bin", "lib", "cases"):
        (folder / part).mkdir(parents=True)
    for program in PROGRAMS:
        shutil.copy(arguments.build / program, folder / "bin")
    needed = subprocess.check_output(["ldd", arguments.build / PROGRAMS[0]], text=True)
    for library in [arguments.build / "libeinloom.so", *CARRIED.findall(needed)]:
        shutil.copy(library, folder / "lib")
    for script in ("bench/gpu.py", "bench/cases.py", "tests/gpu/run.sh"):
        shutil.copy(ROOT / script, folder)
    for source in arguments.cases:
        add_cases(source, folder / "cases")
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    if size > MOST_BYTES:
        parser.exit(1, f"{folder} has {size} bytes, which is over {MOST_BYTES}\n")
    print(f"{folder} has {size / 2**20:.0f} MiB. On the GPU machine, run its run.sh.")


if __name__ == "__main__":
    main()
