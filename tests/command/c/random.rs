//! Seeded random functions with loops, against gcc's runs of them on all their inputs. This tests
//! the cyclic lowering and the way to integers, which no certificate covers.

use fastrand::Rng;
use pihorn_testing::seeds;

use super::program;
use crate::{Folder, Ran};

const TYPES: [&str; 5] = ["signed char", "unsigned char", "short", "int", "unsigned"];

fn pick<'t>(rng: &mut Rng, items: &[&'t str]) -> &'t str {
    items[rng.usize(..items.len())]
}

fn place(rng: &mut Rng) -> &'static str {
    pick(rng, &["a", "b", "x", "x", "y", "y", "*p", "t[b & 1]"])
}

fn expression(rng: &mut Rng) -> String {
    let (left, right, number) = (place(rng), place(rng), rng.u32(1..6));
    match rng.u32(..8) {
        0 => format!("({}){left}", pick(rng, &TYPES)),
        1 => format!("({left} {} {number})", pick(rng, &["/", "%", "&", ">>", "*", "<<", "|"])),
        2 => format!("{}{left}", pick(rng, &["-", "~", "!"])),
        3 | 4 => format!("({left} {} {right})", pick(rng, &["+", "-"])),
        _ => format!("({left} {} {number})", pick(rng, &["+", "-"])),
    }
}

fn condition(rng: &mut Rng) -> String {
    format!("{} {} {}", place(rng), pick(rng, &["<", "<=", "!=", ">"]), expression(rng))
}

fn statement(rng: &mut Rng) -> String {
    match rng.u32(..4) {
        0 => format!("if ({}) {} = {};", condition(rng), place(rng), expression(rng)),
        1 => format!("{}{};", pick(rng, &["++", "--"]), place(rng)),
        _ => format!("{} = {};", place(rng), expression(rng)),
    }
}

fn function(rng: &mut Rng) -> String {
    let [x, y] = [(); 2].map(|()| pick(rng, &TYPES));
    let [first, second, third] = [(); 3].map(|()| statement(rng));
    let (turns, claim) = (pick(rng, &["2", "3", "b / 64"]), condition(rng));
    format!(
        "void f(signed char a, unsigned char b) {{
  {x} x = a; {y} y = 1; short t[2] = {{ 4, -1 }}, *p = t + 1;
  {first}
  for (int i = 0, n = {turns}; i < n; i++) {{ {second} {third} }}
  assert({claim});
}}
"
    )
}

/// How many inputs within `condition` fail, and how many outside it do not.
fn count(folder: &Folder, condition: &str) -> (u32, u32) {
    folder.write("all.c", format!(r#"int printf(const char *, ...), failed, counts[2][2];
        #define assert(claim) failed = !(claim)
        #include "f.c"
        int main() {{
          for (int i = 0; i < 1 << 16; i++) {{ signed char a = i; unsigned char b = i >> 8; f(a, b); counts[!!({condition})][failed]++; }}
          printf("%d %d", counts[1][1], counts[0][0]);
        }}"#));
    let out = Ran::from(folder.compile_and_run("cc -fwrapv all.c")).succeeded().out;
    let (failing, safe) = out.split_once(' ').unwrap();
    (failing.parse().unwrap(), safe.parse().unwrap())
}

#[test]
fn preconditions_clauses_and_verdicts_agree_with_every_run() {
    let (mut exact, mut solved) = (0, 0);
    for seed in seeds(24) {
        let rng = &mut Rng::with_seed(seed);
        let (function, a, b) = (function(rng), rng.i8(..), rng.u8(..));
        let near = format!("a >= {a} && a <= {a} + 3 && b >= {b}");
        let folder = program(&format!(
            "#include \"f.c\"\nint main() {{ signed char a = any(); unsigned char b = any(); if ({near}) f(a, b); }}"
        ));
        folder.write("f.c", &function);
        let case = format!("seed {seed}, where {near}: {function}");

        let found =
            folder.run("infer f.c --function f --checks assertion --timeout 1 --json").json();
        let (failing, safe) = count(&folder, found["precondition"]["c"].as_str().unwrap());
        assert!(failing == 0 && (safe == 0 || found["exact"] == false), "{case}{found}");
        exact += u32::from(found["exact"] == true);

        let fails = count(&folder, &near).0 > 0;
        assert_eq!(
            folder.verify("p.c")["verdict"],
            if fails { "unsafe" } else { "safe" },
            "{case}"
        );
        let clauses = folder.run("export p.c --to smt2").succeeded();
        folder.write("p.smt2", clauses.out);
        match folder.run("p.smt2 --timeout 1").out.trim() {
            "sat" => assert!(!fails, "{case}"),
            "unsat" => assert!(fails || clauses.err.contains("over-approximate"), "{case}"),
            _ => continue,
        }
        solved += 1;
    }
    assert!(exact > 0 && solved > 0);
}
