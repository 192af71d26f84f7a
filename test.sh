#!/bin/sh
# Runs all tests. Arguments go to `cargo test`.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/prepare.sh"

# Z3 is the oracle of the solver's tests.
packages="$packages z3"
install_packages
cd "$root"
exec cargo test --release --locked "$@"
