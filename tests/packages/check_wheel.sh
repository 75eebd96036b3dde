#!/bin/sh
# Usage: check_wheel.sh PYTHON DIST_FOLDER
# Checks what the sdist holds, and runs the wheel, which was built from it, outside the checkout.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
dist=$(cd "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv "$scratch/venv"
cd "$scratch"

tar -tzf "$dist"/einloom-*.tar.gz | cut -d/ -f2- | grep -vx PKG-INFO | sort >packed
grep -qx LICENSE packed
git -C "$here/../.." ls-files --cached --others --exclude-standard | sort >sources
if comm -23 packed sources | grep .; then
    echo "the sdist has the files above, which aren't sources" >&2
    exit 1
fi

tag=$(venv/bin/python -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
venv/bin/pip install -q --disable-pip-version-check --only-binary :all: \
    "$dist"/einloom-*-"$tag"-manylinux*.whl

"$here/run_installed.sh" venv whole
