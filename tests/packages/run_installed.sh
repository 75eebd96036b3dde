#!/bin/sh
# Usage: run_installed.sh VENV bare|whole
# Runs installed.py in the working folder, where none of the system's optional libraries can load.
set -eu
mkdir absent
for library in libjansson.so.4 libsleef.so.3 libelf.so.1 libmd.so.0 libxxhash.so.0; do
    : >"absent/$library"
done
LD_LIBRARY_PATH="$PWD/absent" "$1/bin/python" -I -W error "$(dirname "$0")/installed.py" "$2"
