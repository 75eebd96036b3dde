"""Builds the sdist, and from it a manylinux wheel with every part, its libraries and licences.

The licences are those of the Debian or Ubuntu packages that the libraries come from.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Its code is compiled in from a header, so no library stands for it.
HEADER_PACKAGE = "libxxhash-dev"
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.-]*\w")
NOTICE = """\
This wheel holds other people's software, from the packages of {system} that are listed below.
Each package's terms are in the file of its name in this folder, beside the licences that it cites.
Those files cover whole source packages, of which only the part named here is in the wheel.
`apt-get source NAME=VERSION` on that system fetches the source.

libelf is used under the GNU Lesser General Public License, version 3 or later. It is a shared
library in einloom.libs, changed only in its name and search path, and you may replace it there.

"""


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_module(*words: str | Path, python: str = sys.executable) -> None:
    subprocess.run([python, "-m", *words], check=True)


def only(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def unpack(wheel: Path) -> Path:
    run_module("wheel", "unpack", wheel, "--dest", wheel.parent / "unpacked")
    return only(wheel.parent / "unpacked", "*")


def bundled_packages(plain: Path, repaired: Path) -> dict[str, str]:
    """The system package of each file in einloom.libs."""
    listing = output_of("ldd", only(plain, "einloom/_core.*.so"), plain / "einloom/_command")
    needed = {Path(path).resolve() for path in re.findall(r"=> (/\S+)", listing)}
    packages = {}
    for copy in sorted((repaired / "einloom.libs").iterdir()):
        # auditwheel puts a hash before the first dot of the file's name.
        name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name, count=1)
        (original,) = (path for path in needed if path.name == name)
        # dpkg may know a file of /usr/lib by its other name, under /lib.
        owners = output_of("dpkg-query", "--search", "*" + str(original).removeprefix("/usr"))
        packages[f"einloom.libs/{copy.name}"] = owners.partition(":")[0]
    return packages


def add_licences(tree: Path, packages: dict[str, str]) -> None:
    info = only(tree, "*.dist-info")
    folder = info / "licenses/bundled"
    folder.mkdir(parents=True)
    notice = NOTICE.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
    for part, package in packages.items():
        terms = Path("/usr/share/doc", package, "copyright")
        shutil.copy(terms, folder / package)
        for cited in COMMON_LICENCE.findall(terms.read_text(encoding="utf-8")):
            shutil.copy(cited, folder)
        source = output_of("dpkg-query", "-Wf", "${source:Package}=${source:Version}\n", package)
        notice += f"{part}: {package}, from the source {source.split()[0]}\n"
    (folder / "NOTICE").write_text(notice, encoding="utf-8")

    metadata = info / "METADATA"
    own = "License-File: LICENSE\n"
    added = "".join(f"License-File: bundled/{path.name}\n" for path in sorted(folder.iterdir()))
    metadata.write_text(metadata.read_text("utf-8").replace(own, own + added, 1), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that the wheel is for")
    parser.add_argument("dist", type=Path)
    arguments = parser.parse_args()
    if not shutil.which("dpkg-query"):
        sys.exit("The wheel is built on Debian or Ubuntu, whose packages give it its licences.")
    # auditwheel runs patchelf, which pip has put beside it.
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

    with tempfile.TemporaryDirectory() as name:
        plain, repaired = Path(name, "plain"), Path(name, "repaired")
        run_module("build", "--sdist", "--outdir", plain, ROOT)
        sdist = only(plain, "*.tar.gz")
        options = "-q", "--no-deps", "--config-settings=cmake.define.EINLOOM_REQUIRE_ALL=ON"
        run_module("pip", "wheel", *options, "--wheel-dir", plain, sdist, python=arguments.python)
        run_module("auditwheel", "repair", "--wheel-dir", repaired, only(plain, "*.whl"))
        tree = unpack(only(repaired, "*.whl"))
        packages = bundled_packages(unpack(only(plain, "*.whl")), tree)
        add_licences(tree, packages | {"xxhash.h, compiled in": HEADER_PACKAGE})
        arguments.dist.mkdir(exist_ok=True)
        run_module("wheel", "pack", tree, "--dest-dir", arguments.dist)
        shutil.copy(sdist, arguments.dist)


if __name__ == "__main__":
    main()
