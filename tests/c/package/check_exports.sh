#!/bin/sh
# Usage: check_exports.sh SHARED_LIBRARY HEADER_FOLDER
# The library must export the functions that the public headers declare, and nothing else.
set -eu
declared=$(mktemp)
trap 'rm -f "$declared"' EXIT

sed -n 's/^EINLOOM_API[^(]*\(einloom_[a-z0-9_]*\)(.*/\1/p' "$2"/*.h | sort >"$declared"
test -s "$declared"
nm -D --defined-only --format=just-symbols "$1" | sort | diff "$declared" -
