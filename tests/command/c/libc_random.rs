//! Seeded random calls of the C library. What the real one gives must be proved, and nothing else.

use fastrand::Rng;
use pihorn_testing::seeds;

use super::program;
use crate::Ran;

/// Each call leaves a number, and may set `text`, `end`, `errno` and the variables.
const PRELUDE: &str = "#include <assert.h>\n#include <errno.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>
    static char text[96], *end, *start; static int whole; static double real;
    static unsigned long bits(double x) { unsigned long word; memcpy(&word, &x, 8); return x == x ? word : 1; }
    static unsigned long digest(unsigned long sum) { for (char *c = text; *c; c++) sum = 31 * sum + *c; return sum; }
";

const REALS: [&str; 12] = [
    "0.0", "-0.0", "1", "-1", "0.5", "2.5", "-27", "1e-310", "1e300", "710", "INFINITY", "-3.75e-5",
];

fn pick<'t>(rng: &mut Rng, items: &[&'t str]) -> &'t str {
    items[rng.usize(..items.len())]
}

fn numeral(rng: &mut Rng) -> String {
    let digits = [
        "0",
        "7",
        "089",
        "0x1f",
        "0x",
        "2147483648",
        "9223372036854775808",
        "1.5",
        ".25e3",
        "1e999",
        "inf",
        "z",
        "",
    ];
    [pick(rng, &["", "", " \\t", "-", "+"]), pick(rng, &digits), pick(rng, &["", " 5", ","])]
        .concat()
}

fn printing(rng: &mut Rng) -> String {
    let flags: String = "-+ #0".chars().filter(|_| rng.u32(..4) == 0).collect();
    let (width, precision) = (pick(rng, &["", "1", "12"]), pick(rng, &["", "", ".0", ".3"]));
    let (conversion, value) = match rng.u32(..4) {
        0 => (
            pick(rng, &["d", "u", "x", "o", "hhd", "hX"]),
            (rng.i32(..) >> rng.u32(..32)).to_string(),
        ),
        1 => (pick(rng, &["ld", "llu", "zx"]), format!("{}L", rng.i64(..) >> rng.u32(1..64))),
        2 => (pick(rng, &["e", "g", "G"]), format!("(double){}", pick(rng, &REALS))),
        _ => ("s", format!("\"{}\"", numeral(rng))),
    };
    let size = pick(rng, &["3", "96"]);
    format!("digest(snprintf(text, {size}, \"<%{flags}{width}{precision}{conversion}>\", {value}))")
}

fn call(rng: &mut Rng) -> String {
    let (text, base) = (numeral(rng), pick(rng, &["0", "10", "16", "36"]));
    let unary = "sqrt floor ceil round rint trunc sin cos tan asin acos atan sinh cosh tanh exp exp2 expm1 log log10 log1p cbrt erf";
    let unary: Vec<&str> = unary.split(' ').collect();
    match rng.u32(..7) {
        0 | 1 => printing(rng),
        2 => format!(
            "(sum = {}(start = \"{text}\", &end, {base}), sum * 64 + (end - start) + errno)",
            pick(rng, &["strtol", "strtoul"])
        ),
        3 => format!("(sum = bits(strtod(start = \"{text}\", &end)), sum + (end - start) + errno)"),
        4 => format!(
            "(sum = sscanf(\"{text}\", \"%{}%3s\", &whole, text), digest(sum + 4ul * whole))",
            pick(rng, &["d", "i", "2d", "x"])
        ),
        5 => format!("(real = {}, bits({}(real)))", pick(rng, &REALS), pick(rng, &unary)),
        _ => format!(
            "(real = {}, bits({}(real, {})))",
            pick(rng, &REALS),
            pick(rng, &["pow", "fmod", "atan2", "hypot", "remainder", "fdim"]),
            pick(rng, &REALS)
        ),
    }
}

#[test]
fn results_are_those_of_the_real_library() {
    for seed in seeds(60) {
        let call = call(&mut Rng::with_seed(seed));
        let folder = program(&format!(
            "{PRELUDE}int main(void) {{ unsigned long sum; sum = {call}; USE(sum); }}"
        ));
        folder.write("print.h", "#define USE(sum) printf(\"%lu\", sum)\n");
        let real = Ran::from(folder.compile_and_run("gcc -fno-builtin -include print.h p.c -lm"))
            .succeeded()
            .out;
        for (test, expected) in [("==", "safe"), ("!=", "unsafe")] {
            folder.write("claim.h", format!("#define USE(sum) assert(sum {test} {real}ul)\n"));
            let result = folder.verify("p.c -include claim.h");
            assert_eq!(result["verdict"], expected, "seed {seed}: {call} {test} {real}\n{result}");
        }
    }
}
