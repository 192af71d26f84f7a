#!/bin/sh
# Shows how the time for reading and lowering C grows with the length of the program.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/prepare.sh"

prepare_timing

# Each function has ten lines with its call, a loop, a branch and an assertion.
program() {
    awk -v functions="$1" 'BEGIN {
        print "#include <assert.h>\n#include <stdlib.h>\nstruct sum { int count; long total; } all;\nint any(void);"
        for (k = 1; k <= functions; k++) {
            printf "int f%d(int n) {\n  int s = %d;\n  for (int i = 0; i < n %% 8; i++) {\n", k, k
            printf "    if (any()) s += i;\n    else all.total++;\n  }\n"
            printf "  assert(s >= %d);\n  return s;\n}\n", k
        }
        print "int main(void) {"
        for (k = 1; k <= functions; k++) printf "  all.count = f%d(any());\n", k
        print "}"
    }' >"$work/program.c"
}

seconds() {
    /usr/bin/time -f '%e' -o "$work/cost" "$pihorn" "$@" "$work/program.c" >/dev/null 2>&1
    cat "$work/cost"
}

echo " lines    read  unwound   cyclic"
for functions in 500 1500 5000; do
    program "$functions"
    printf '%6d %7s %8s %8s\n' "$(wc -l <"$work/program.c")" "$(seconds --show-loops)" \
        "$(seconds export --to smt2 --unwind 2)" "$(seconds export --to smt2)"
done
