#!/bin/sh
# Usage: from_manual.sh PAGE LANGUAGE
# Prints a page's example in that language, leaving out Python sessions, which doctest runs.
# tests/python/test_manual.py looks for the calls, so write both arguments out.
set -eu
awk -v fence="\`\`\`$2" '
    /^```/ { inside = $0 == fence; next }
    /^>>>/ { inside = 0 }
    inside { print; found = 1 }
    END { exit !found }' "$(dirname "$0")/../$1"
