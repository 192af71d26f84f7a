#!/bin/sh
# Builds pihorn if need be, and runs it: ./run.sh FILE [FLAGS]
set -eu
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/prepare.sh"

build
exec "$pihorn" "$@"
