#!/bin/sh
# Usage: check_exports.sh SHARED_LIBRARY
# The library must export the standard's functions and nothing else, and the header must give them
# the standard's types.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
standard=$(mktemp)
trap 'rm -f "$standard"' EXIT

sed -n 's/^FUNCTION(\(TAPP_[a-z_]*\),.*/\1/p' "$here/abi.c" | sort >"$standard"
test -s "$standard"
nm -D --defined-only --format=just-symbols "$1" | sort | diff "$standard" -
${CC:-cc} -std=c11 -pedantic -Werror -fsyntax-only -I"$here/../../../tapp/include" "$here/abi.c"
