#!/bin/sh
# Usage: check_pip.sh PYTHON
# Installs the working tree with `pip install git+file://...`, as on a machine that has only git, a C
# compiler and Python, and runs it outside the checkout.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv "$scratch/venv"
cd "$scratch"

# pip would take the checkout's last commit, without the changes since.
git init -q --bare repository
snapshot() {
    git -C "$here/../.." --git-dir="$scratch/repository" --work-tree=. \
        -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false "$@"
}
snapshot add -A
snapshot commit -q --no-verify -m snapshot

# No CMake, make or pkg-config.
mkdir tools
for tool in git cc gcc ar ranlib strip uname sh as ld ${CMAKE_C_COMPILER_LAUNCHER:-}; do
    ln -s "$(command -v "$tool")" tools/
done

# CMake is told not to look where the libraries are, and the compiler stops at their headers.
mkdir headers
for header in jansson.h gelf.h libelf.h sha2.h sleef.h xxhash.h; do
    echo "#error $header is not on this machine" >"headers/$header"
done
hidden="$scratch/headers"
for folder in include lib lib64 "include/$(cc -print-multiarch)" "lib/$(cc -print-multiarch)"; do
    hidden="$hidden;/$folder;/usr/$folder;/usr/local/$folder"
done

env PATH="$scratch/tools" C_INCLUDE_PATH="$scratch/headers" CMAKE_ARGS="-DCMAKE_IGNORE_PATH=$hidden" \
    venv/bin/pip install -q --disable-pip-version-check "git+file://$scratch/repository"
"$here/run_installed.sh" venv bare
