#!/bin/sh
# Usage: check_install.sh BUILD_FOLDER whole|bare
# Installs the build, moves the installed tree, and builds and runs a program against it in each of
# four ways: with CMake or pkg-config, shared or static. A bare build has no optional library.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

libdir=$(sed -n 's/^CMAKE_INSTALL_LIBDIR:[A-Z]*=//p' "$1/CMakeCache.txt")
cmake --install "$1" --prefix "$scratch/installed"
cd "$scratch"
mv installed moved

cmake -S "$here" -B . -DCMAKE_PREFIX_PATH="$scratch/moved"
cmake --build .

export PKG_CONFIG_PATH="$scratch/moved/$libdir/pkgconfig"
compile="${CC:-cc} -std=c11 -Wall -Wextra -pedantic -Werror $(pkg-config --cflags einloom)"
$compile "$here/outside.c" -o pkgconfig_shared $(pkg-config --libs einloom)
$compile "$here/outside.c" -o pkgconfig_static \
    $(pkg-config --static --libs einloom | sed 's/-leinloom/-l:libeinloom.a/')

LD_LIBRARY_PATH="$scratch/moved/$libdir" ./pkgconfig_shared
./cmake_shared
"$here/check_manual.sh" "$scratch/moved" "$libdir"
if [ "$2" = whole ]; then
    "$here/check_operator.sh" "$scratch/moved" "$libdir"
else
    # Neither kind of package file may ask for a library that the user doesn't have.
    if grep -rE '(-l|/lib)(jansson|sleef|elf|md|z)\b' "$PKG_CONFIG_PATH" moved/"$libdir"/cmake; then
        exit 1
    fi
    $compile -static "$here/outside.c" -o wholly_static $(pkg-config --static --libs einloom)
    ./wholly_static
fi
rm moved/"$libdir"/libeinloom.so*
./pkgconfig_static
./cmake_static
moved/bin/einloom plan 'ij,jk->ik' 2x3 3x4
