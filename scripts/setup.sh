#!/bin/sh
# Usage: scripts/setup.sh GROUP...
# Installs what each group lacks, and says so: system packages with apt-get, Python ones into .venv.
set -eu
cd "$(dirname "$0")/.."

system="" python="" neon=""
for group in "$@"; do
    case $group in
    build) system="$system gcc libc6-dev make cmake ninja-build"
        system="$system libjansson-dev libsleef-dev libxxhash-dev" ;;
    test) system="$system libcmocka-dev pkg-config" ;;
    python) system="$system python3-dev python3-venv"
        python="$python numpy ml_dtypes pytest mypy" ;;
    lint) system="$system clang clang-format clang-tidy" python="$python ruff" ;;
    peers) python="$python torch pytblis" ;;
    blas) system="$system libopenblas-dev" ;;
    neon) system="$system gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" neon=yes ;;
    *) echo "setup: no group is named '$group'" >&2 && exit 2 ;;
    esac
done

install_system_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here, so the equivalents of these are taken to be installed:$system"
        return
    fi
    missing=""
    for package in $system; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing with apt-get:$missing"
    [ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends --no-remove $missing
}

install_python_packages() {
    if [ ! -x .venv/bin/pip ]; then
        echo "Creating a Python environment in .venv"
        python3 -m venv .venv
    fi
    missing=""
    for package in $python; do
        .venv/bin/python -c "import importlib.metadata as m; m.version('$package')" 2>/dev/null ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing into .venv:$missing"
    .venv/bin/python -m pip install -q --disable-pip-version-check $missing
}

[ -z "$system" ] || install_system_packages
[ -z "$python" ] || install_python_packages
[ -z "$neon" ] || scripts/fetch_arm64_libraries.sh build/arm64
