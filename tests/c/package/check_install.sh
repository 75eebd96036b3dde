#!/bin/sh
# Usage: check_install.sh BUILD_FOLDER LIBDIR
# Installs the build, moves the installed tree, and builds and runs a program against it in each of
# four ways: with CMake or pkg-config, shared or static.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --prefix "$scratch/installed"
cd "$scratch"
mv installed moved

cmake -S "$here" -B . -DCMAKE_PREFIX_PATH="$scratch/moved"
cmake --build .

export PKG_CONFIG_PATH="$scratch/moved/$2/pkgconfig"
compile="${CC:-cc} -std=c11 -Wall -Wextra -pedantic -Werror $(pkg-config --cflags einloom)"
$compile "$here/outside.c" -o pkgconfig_shared $(pkg-config --libs einloom)
$compile "$here/outside.c" -o pkgconfig_static \
    $(pkg-config --static --libs einloom | sed 's/-leinloom/-l:libeinloom.a/')

LD_LIBRARY_PATH="$scratch/moved/$2" ./pkgconfig_shared
./cmake_shared
"$here/check_operator.sh" "$scratch/moved" "$2"
rm moved/"$2"/libeinloom.so*
./pkgconfig_static
./cmake_static
moved/bin/einloom plan 'ij,jk->ik' 2x3 3x4
