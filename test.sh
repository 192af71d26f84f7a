#!/bin/sh
# Runs all tests. Arguments go to `cargo test`.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/prepare.sh"

# The tests of C compile 32-bit programs too.
packages="$packages gcc-multilib python3-venv"
install_packages
cd "$root"

# Z3 is the oracle of the solver's tests. Debian's is too old to confirm models over data types.
oracle=${CARGO_TARGET_DIR:-target}/z3
if [ ! -x "$oracle/bin/z3" ]; then
    python3 -m venv "$oracle"
    "$oracle/bin/pip" install --quiet 'z3-solver>=5.5'
fi
PATH=$(cd "$oracle/bin" && pwd):$PATH
exec cargo test --release --locked "$@"
