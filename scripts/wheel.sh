#!/bin/sh
# Builds the Python wheel in a folder, which is the current one unless it is given.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/prepare.sh"

mkdir -p -- "${1:-.}"
folder=$(cd -- "${1:-.}" && pwd)
packages="$packages python3-venv"
build

tools=${pihorn%/release/pihorn}/python
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet 'maturin>=1.9,<2'
# Maturin asks Cargo for the build above, so nothing is compiled twice.
cd "$root"
exec "$tools/bin/maturin" build --release --out "$folder"
