#!/bin/sh
# Usage: check_install.sh BUILD_FOLDER LIBDIR
# Installs the build, moves the installed tree, and runs the manual's example against it, built with
# CMake and by the manual's pkg-config command.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

from_manual() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" "$here/../../../docs/tapp.md" | grep -v '^```'
}

cmake --install "$1" --prefix "$scratch/installed"
cd "$scratch"
mv installed moved
from_manual c >product.c

cmake -S "$here" -B . -DCMAKE_PREFIX_PATH="$scratch/moved"
cmake --build .
test "$(./with_cmake)" = "6 16"

from_manual sh | PKG_CONFIG_PATH="$scratch/moved/$2/pkgconfig" sh -eu
test "$(LD_LIBRARY_PATH="$scratch/moved/$2" ./product)" = "6 16"
