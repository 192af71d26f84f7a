//! One undefined behaviour of each kind in seeded random programs. Default flags must agree with
//! gcc's sanitizers on the version that has it, and on the nearest one that does not.

use fastrand::Rng;
use pihorn_testing::seeds;

use super::program;

const PRELUDE: &str = r#"#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
const char *__asan_default_options(void) { return "detect_leaks=0:detect_stack_use_after_return=1:allocator_may_return_null=1"; }
static char *block(size_t size) { char *p = calloc(1, size); if (!p) exit(0); return p; }
static int *escaped(int k) { static int lasting; int passing = 0; int *volatile p = k ? &passing : &lasting; return p; }
static __attribute__((nonnull)) void wants(int *p) {}
static const int fixed = 1;
static int sink, open;
"#;

/// The check, and statements that fail if `k` is 1 and not if it is 0. `@` is a number from 2 to 9.
const KINDS: &[(&str, &str)] = &[
    ("assertion", "assert(@ + k == @);"),
    ("abort", "if (k) abort();"),
    ("abort", "if (k) __builtin_trap();"),
    ("unreachable", "if (k) __builtin_unreachable();"),
    ("div-by-zero", "sink = @ % (1 - k);"),
    ("signed-overflow", "int big = INT_MAX - @ + k; sink = big + @;"),
    ("signed-overflow", "int least = INT_MIN + 1 - k, by = -1; sink = least / by;"),
    ("signed-overflow", "long big = LONG_MAX / @ + k; big *= @; sink = big > 0;"),
    ("shift", "sink = (unsigned)@ >> (31 + k);"),
    ("shift", "sink = -k << @;"),
    ("conversion", "double real = 2147483647.5 + k; sink = real;"),
    ("bounds", "struct { int a[@], b; } s = {0}; sink = s.a[@ - 1 + k];"),
    ("dereference", "char *p = block(@); p[@ - 1 + k] = 1; free(p);"),
    ("dereference", "char *p = block(@); if (k) free(p); sink = *p;"),
    ("dereference", "int *p = k ? 0 : &open; sink = *p;"),
    ("dereference", "sink = *escaped(k);"),
    ("dereference", "int *p = &open; { int inner = @; if (k) p = &inner; } sink = *p;"),
    ("dereference", "char own[] = \"abc\", *p = k ? \"abc\" : own; *p = 0;"),
    (
        "dereference",
        "char text[@ + 1] = {0}; memset(text, 'a', @ - 1 + k); strcpy(block(@), text);",
    ),
    ("dereference", "sprintf(block(4), \"%d\", 999 + k);"),
    ("dereference", "char *p = k ? malloc(1ul << 60) : block(@); *p = 1;"),
    ("free", "char *p = block(@); free(p); if (k) free(p);"),
    ("free", "char *p = block(@); free(p + k);"),
    ("const-write", "int *p = k ? (int *)&fixed : &open; *p = @;"),
    ("alignment", "char *p = block(16); *(int *)(p + 4 + k) = @;"),
    ("overlap", "char *p = block(2 * @); size_t size = @; memcpy(p + @ - k, p, size);"),
    ("overlap", "char *p = block(32); strcpy(p, \"abc\"); strcat(p, p + 3 - k);"),
    ("argument", "wants(k ? 0 : &open);"),
    ("argument", "sink = __builtin_ctz(@ - @ * k);"),
    (
        "pointer-overflow",
        "char *p = block(@); size_t far = (size_t)k << 63; char *q = p + far; sink = q == p;",
    ),
    ("stream", "FILE *stream = k ? 0 : stdin; sink = fgetc(stream);"),
];

/// Statements that leave `k` as it is.
fn detour(rng: &mut Rng) -> String {
    let n = rng.u32(2..5);
    match rng.u32(..6) {
        0 => format!(
            "int a[{n}] = {{0}}; a[{n} - 1] = k; k = 0; for (int i = 0; i < {n}; i++) k += a[i];"
        ),
        1 => format!(
            "int *cell = (int *)block({n} * sizeof *cell); cell[1] = k + {n}; k = cell[1] - {n}; free(cell);"
        ),
        2 => format!("struct {{ unsigned low : {n}, bit : 1; }} s = {{ 1, k }}, t = s; k = t.bit;"),
        3 => format!("unsigned wrapped = -{n}u + k; k = wrapped + {n};"),
        4 => format!(
            "char text[8]; snprintf(text, sizeof text, \"%d\", k * {n}); k = atoi(text) / {n};"
        ),
        _ => format!("union {{ float real; int bits; }} u = {{ k / {n}.0f }}; k = u.bits != 0;"),
    }
}

/// `body`, within a construct that runs it once.
fn wrapped(rng: &mut Rng, body: &str, functions: &mut String) -> String {
    let n = rng.u32(1..4);
    match rng.u32(..5) {
        0 => format!("for (int i = 0; i <= {n}; i++) if (i == {n}) {{ {body} }}"),
        1 => format!("switch (k + {n}) {{ case 0: return 0; default: {{ {body} }} }}"),
        2 => format!("do {{ {body} }} while (k > 1);"),
        kind => {
            let name = format!("f{}", functions.len());
            *functions += &format!("static int {name}(int k) {{ {body} return 0; }}\n");
            match kind {
                3 => format!("{name}(k);"),
                _ => format!("int (*call)(int) = {name}; call(k);"),
            }
        }
    }
}

fn planted(rng: &mut Rng, statements: &str) -> String {
    let mut functions = String::new();
    let mut body = statements.replace('@', &rng.u32(2..10).to_string());
    for _ in 0..rng.u32(1..4) {
        body = format!("{{ {} }} {{ {} }}", detour(rng), wrapped(rng, &body, &mut functions));
    }
    format!("{PRELUDE}{functions}int main(void) {{ int k = PLANTED; {body} return 0; }}\n")
}

#[test]
fn default_flags_agree_with_the_sanitizers() {
    for seed in seeds(2) {
        let rng = &mut Rng::with_seed(seed);
        for (check, statements) in KINDS {
            let text = planted(rng, statements);
            let folder = program(&text);
            for is_planted in [false, true] {
                let flag = format!("-DPLANTED={}", u8::from(is_planted));
                let real = folder.compile_and_run(&format!(
                    "gcc -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all {flag} p.c"
                ));
                assert_eq!(!real.status.success(), is_planted, "{real:?} from {text}");
                let result = folder.verify(&format!("p.c {flag}"));
                let found =
                    if is_planted { &result["failure"]["check"] } else { &result["verdict"] };
                assert_eq!(
                    found,
                    if is_planted { check } else { "safe" },
                    "seed {seed}, {flag}: {text}{result}"
                );
            }
        }
    }
}
