//! Z3 as an oracle. `test.sh` installs it.

use std::io::Write;
use std::process::{Command, Stdio};

/// What Z3 prints for `script`, a word for each `check-sat`.
pub fn run(script: &str) -> String {
    let mut child =
        (Command::new("z3").args(["-in", "-T:10"]).stdin(Stdio::piped()).stdout(Stdio::piped()))
            .spawn()
            .expect("these tests need `z3` on the path");
    child.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(!output.contains("error"), "{output}\n{script}");
    output.trim().to_owned()
}

/// Checks that Z3 proves each clause of `script`, which `export` wrote, under `model`.
pub fn assert_is_model(script: &str, model: &str) {
    let definitions = model.trim().strip_prefix('(').unwrap().strip_suffix(')').unwrap();
    let clauses = script.split("(check-sat)").next().unwrap().split("(assert ").skip(1);
    let start = script.find("(declare-datatype").unwrap_or(script.len());
    let types = script[start..].split("(declare-fun").next().unwrap();
    let context = format!("{types}{definitions}{}", counts_are_natural(types, definitions));
    assert_refutes(&context, clauses.map(|rest| format!("(assert (not {rest})")).collect());
}

/// Checks that Z3 says `unsat` to each of `cases`. An `unknown` or a `timeout` confirms nothing.
fn assert_refutes(context: &str, cases: Vec<String>) {
    let queries: String =
        cases.iter().map(|case| format!("(push){case}(check-sat)(pop)\n")).collect();
    // The default solver for arithmetic does not end on the parity of a recursive function.
    let options = if context.contains("-rec ") { "(set-option :smt.arith.solver 2)" } else { "" };
    let answers = run(&format!("{options}{context}{queries}"));
    assert_eq!(answers, vec!["unsat"; cases.len()].join("\n"), "{context}\n{queries}");
}

/// Assertions that no count in `definitions` is negative. Z3 does no induction, so it is given the
/// step to prove: a count's body is not negative if the counts that it calls are not.
fn counts_are_natural(types: &str, definitions: &str) -> String {
    let heads = definitions.lines().filter(|line| line.contains("-rec "));
    let heads = heads.flat_map(|line| line.split_inclusive(")) Int"));
    let (mut unknowns, mut lemmas, mut steps) = (String::new(), String::new(), Vec::new());
    let mut bodies = definitions.to_owned();
    for head in heads {
        let Some(at) = head.find("|count!").or(head.find("count!")) else { continue };
        let (name, parameter) =
            head[at..].strip_suffix(")) Int").unwrap().split_once(" ((").unwrap();
        let (sort, step) =
            (parameter.split_once(' ').unwrap().1, format!("|step {}|", steps.len()));
        unknowns += &format!("(declare-fun {name} ({sort}) Int)");
        lemmas += &format!(
            "(assert (forall ((|a value| {sort})) (! (>= ({name} |a value|) 0) :pattern (({name} |a value|)))))"
        );
        bodies = bodies.replace(&head[at..], &format!("{step} (({parameter})) Int"));
        steps.push(format!("(assert (exists ((|a value| {sort})) (< ({step} |a value|) 0)))"));
    }
    if !steps.is_empty() {
        assert_refutes(&format!("{types}{unknowns}{lemmas}{bodies}"), steps);
    }
    lemmas
}

#[test]
#[should_panic(expected = "unknown")]
fn an_unknown_is_no_confirmation() {
    let cubes =
        "(assert (exists ((x Int) (y Int) (z Int)) (= (+ (* x x x) (* y y y) (* z z z)) 33)))";
    assert_refutes("(set-option :timeout 50)", vec![cubes.into()]);
}
