#!/bin/sh
# Runs all tests. Arguments go to `cargo test`.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/prepare.sh"

# Z3 is the oracle of the solver's tests, and those of C compile 32-bit programs too.
packages="$packages z3 gcc-multilib"
install_packages
cd "$root"
exec cargo test --release --locked "$@"
