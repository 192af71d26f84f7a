#!/bin/sh
# Shows how time and memory grow with the number of clauses, on programs that are a row of loops.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/prepare.sh"

prepare_timing

# Each loop counts i up to n, and adds to s on the way. The end asserts s >= 0.
program() {
    awk -v loops="$1" -v inputs="$2" 'BEGIN {
        printf "init(N, S) :- %s.\nafter0(N, S) :- init(N, S).\n", inputs
        for (k = 1; k <= loops; k++) {
            printf "loop%d(N, S, 0) :- after%d(N, S).\n", k, k - 1
            printf "body%d(N, S, I) :- loop%d(N, S, I), I < N.\n", k, k
            printf "loop%d(N, S + %d, I + 1) :- body%d(N, S, I).\n", k, k % 3, k
            printf "after%d(N, S) :- loop%d(N, S, I), I >= N.\n", k, k
        }
        printf "false :- after%d(_, S), S < 0.\nsafe :- after%d(_, S), S >= 0.\n", loops, loops
    }' >"$work/program.pl"
}

measure() {
    /usr/bin/time -f '%e %M' -o "$work/cost" "$pihorn" "$1" --json --jobs 1 "$work/program.pl" >"$work/result" || true
    answer=$(sed -n 's/^  "\(class\|verdict\)": "\(.*\)",$/\2/p' "$work/result")
    tail -n 1 "$work/cost" | awk -v what="$1" -v clauses="$(wc -l <"$work/program.pl")" -v answer="$answer" \
        '{ printf "%-7s %7d %8.2f %6d  %s\n", what, clauses, $1, $2 / 1024, answer }'
}

echo "command clauses  seconds     MB  answer"
for loops in 10 100 1000; do
    program "$loops" true
    measure infer
done
for loops in 10 100 1000; do
    program "$loops" "S >= 0"
    measure solve
done
