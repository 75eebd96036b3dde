#!/bin/sh
# Usage: scripts/fetch_arm64_libraries.sh FOLDER
# Unpacks the arm64 builds of the dependencies into FOLDER. apt keeps its state there too, so this
# needs no root and adds no architecture to the system.
set -eu

packages="libjansson-dev libjansson4 libsleef-dev libsleef3 libxxhash-dev libcmocka-dev libcmocka0"
packages="$packages libelf-dev libelf1 zlib1g libzstd1 libmd-dev libmd0"
[ "$(cat "$1/packages" 2>/dev/null)" != "$packages" ] || exit 0
echo "Unpacking for arm64 into $1: $packages"
rm -rf "$1/apt" "$1/usr"
mkdir -p "$1/apt/lists/partial"
cd "$1/apt"
touch status

apt_for_arm64() {
    apt-get -qq -o Dir::State="$PWD" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD" \
        -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" "$@"
}

# One source without arm64 fails the update, though another may serve all that is needed.
apt_for_arm64 update || true
if ! apt_for_arm64 download $packages; then
    echo "apt's sources serve no arm64 packages. On Ubuntu, add the ports archive to them." >&2
    exit 1
fi
for archive in ./*.deb; do
    dpkg-deb -x "$archive" root
done
[ ! -d root/lib ] || cp -a root/lib root/usr
mv root/usr ..
cd ..
rm -rf apt
echo "$packages" >packages
