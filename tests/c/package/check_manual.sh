#!/bin/sh
# Usage: check_manual.sh PREFIX LIBDIR
# Builds the manual's first C programs against an installed copy, by the README's command, in the
# working folder. Each must print what the comment after its printf says.
set -eu
tests=$(cd "$(dirname "$0")/../.." && pwd)
export PKG_CONFIG_PATH="$1/$2/pkgconfig" LD_LIBRARY_PATH="$1/$2"
"$tests/from_manual.sh" README.md sh >run.sh

check() {
    cc -std=c11 -Wall -Wextra -pedantic -Werror -fsyntax-only $(pkg-config --cflags einloom) example.c
    printed=$(sh -eu run.sh)
    test "$printed" = "$(sed -n 's|^ *printf(.*/\* \(.*\) \*/$|\1|p' example.c)"
}

"$tests/from_manual.sh" README.md c >example.c
check
"$tests/from_manual.sh" docs/c-api.md c >example.c
check
