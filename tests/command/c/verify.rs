//! Verdicts, traces, invariants, preconditions and exported clauses.

use serde_json::json;

use super::{COUNTDOWN, DEVICE, UNBOUNDED, program};
use crate::Ran;

#[test]
fn a_failure_has_its_place_and_its_inputs() {
    let ran = program(DEVICE).run("p.c");
    assert_eq!(ran.code, Some(10));
    assert!(ran.out.starts_with("unsafe: division by zero at p.c:12:11 ("), "{ran:#?}");
    assert!(
        ran.out.contains("\n  with i = 3, j = 3\n  p.c:7  ioread32() = -11\nchecks: 1 fails")
            && ran.err.contains("`ioread32`"),
        "{ran:#?}"
    );
}

#[test]
fn a_trace_has_every_assignment() {
    let result = program(DEVICE).verify("p.c --trace");
    let steps = result["failure"]["trace"].as_array().unwrap();
    let values = |name: &str| {
        steps
            .iter()
            .filter(|step| step["name"] == name)
            .map(|step| step["value"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!((values("i"), values("j")), (vec!["0", "1", "2", "3"], vec!["-6", "-3", "0", "3"]));
}

#[test]
fn a_file_from_windows_gives_the_same_place() {
    let text = format!("\u{feff}/* Zähler */{}", DEVICE.trim_end().replace('\n', "\r\n"));
    let result = program(&text).verify("p.c");
    assert_eq!(result["failure"]["location"], json!({ "file": "p.c", "line": 12, "column": 11 }));
}

#[test]
fn a_bound_is_no_proof() {
    let folder = program(UNBOUNDED);
    let result = folder.verify("p.c --unwind 4");
    assert_eq!((&result["verdict"], &result["bound"]), (&json!("bounded"), &json!(4)));
    for flags in ["--unwindset main.0:3", "--unwind 9 --unwindset main.0:3"] {
        assert_eq!(folder.verify(&format!("p.c {flags}"))["bound"], 3);
    }
    let result = folder.verify("p.c");
    assert_eq!((&result["verdict"], &result["bound"]), (&json!("safe"), &json!(null)));
    folder.run("p.c --unwindset main.7:2").assert_refused("there is no loop `main.7`");
}

#[test]
fn an_invariant_is_c_that_holds_and_says_enough() {
    let folder = program(UNBOUNDED);
    let result = folder.verify("p.c --invariants");
    let expression = result["invariants"][0]["expression"].as_str().unwrap();
    folder.write("q.c", format!(
        "int holds(int i, int j, int n) {{ return {expression}; }}
         int main() {{ for (int i = 0; i < 9; i++) if (!holds(i, i, 8) || holds(i, i + 1, i)) return 1; }}"));
    assert!(folder.compile_and_run("cc q.c").status.success(), "{expression}");
}

#[test]
fn a_failure_too_deep_to_unwind_is_found_and_its_trace_is_cut() {
    let text = "int a[60000]; int main() { for (int i = 0; i < 60000; i++) a[i] = nondet(); assert(a[7] == a[59999]); }";
    let failure = &program(text).verify("p.c")["failure"];
    assert_eq!(failure["trace"].as_array().unwrap().len(), 100_000);
    assert!(failure["omitted"].as_u64().unwrap() > 60_000);
}

#[test]
fn a_pointer_of_unknown_origin_may_lead_to_any_object() {
    let text = "int g, h; int main() { int *p = any() ? &h : (int *)any_long(); long q = (long)&g; *p = 1; assert(g == 0); }";
    assert_eq!(
        program(&format!("long any_long(); {text}")).verify("p.c --unwind 2")["verdict"],
        "unsafe"
    );
}

#[test]
fn what_is_not_modelled_is_named_and_placed() {
    let folder = program("int main() {\n  if (any()) __asm__(\"int3\");\n}\n");
    let result = folder.verify("p.c");
    let reason = result["reason"].as_str().unwrap();
    assert!(reason.contains("p.c:2:") && reason.contains("assembly"), "{reason}");
}

#[test]
fn units_headers_and_macros_make_one_program() {
    let folder = program(
        "#include \"limit.h\"\nint twice(int); int main() { assert(twice(LIMIT) == 2 * N); }",
    );
    folder.write("include/limit.h", "#define LIMIT 21\n");
    folder.write("q.c", "static int factor = 2; int twice(int x) { return factor * x; }");
    assert_eq!(folder.verify("p.c q.c -I include -D N=21")["verdict"], "safe");
    assert_eq!(folder.verify("p.c q.c -Iinclude -DN=20")["verdict"], "unsafe");
    folder.run("p.c q.c").assert_refused("limit.h");
}

#[test]
fn the_data_model_decides_sizes_under_real_headers() {
    let folder = program(
        "#include <assert.h>\n#include <stdatomic.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
         int main() { atomic_int n = 3; atomic_fetch_add(&n, 1); assert(atomic_load(&n) == sizeof(uintptr_t)); }",
    );
    assert_eq!(folder.verify("p.c --data-model ILP32")["verdict"], "safe");
    assert_eq!(folder.verify("p.c")["verdict"], "unsafe");
}

#[test]
fn a_mistake_is_shown_with_its_line() {
    program("int main() {\n  return 1 +;\n}\n").run("p.c").assert_refused("return 1 +;");
}

#[test]
fn the_countdown_has_an_exact_precondition() {
    let ran = program(COUNTDOWN).run("infer p.c --function f").succeeded();
    let start = "f(a, b)\n  safe when  b >= 0 && b >= a\n  //@ requires b >= 0 && b >= a;\nexact: ";
    assert!(ran.out.starts_with(start), "{ran:#?}");
}

#[test]
fn a_precondition_covers_globals_and_overflow() {
    let found = program("int step; int f(int x) { if (step != 1) return 0; return x + step; }")
        .run("infer p.c --function f --json")
        .json();
    assert_eq!(
        (&found["precondition"]["variables"], &found["exact"]),
        (&json!(["x", "step"]), &json!(true))
    );
    let condition = found["precondition"]["c"].as_str().unwrap();
    let check = format!(
        "int ok(int x, int step) {{ return {condition}; }} int main() {{ int most = 0x7fffffff; return ok(most, 1) || !ok(most - 1, 1) || !ok(most, 2); }}"
    );
    assert!(program(&check).compile_and_run("cc p.c").status.success(), "{condition}");
}

#[test]
fn a_precondition_is_c_however_large_its_numbers_are() {
    let folder = program("void f(unsigned long a, long b) { assert(a + b < 10); }");
    let found = folder.run("infer p.c --function f --json").json();
    let condition = found["precondition"]["c"].as_str().unwrap();
    folder.write("q.c", format!("int ok(unsigned long a, long b) {{ return {condition}; }} int main() {{ return !ok(-12, 12) || ok(-2, 12) || !ok(3, 4); }}"));
    assert!(folder.compile_and_run("cc q.c").status.success(), "{condition}");
}

#[test]
fn a_precondition_never_has_one_name_for_two_inputs() {
    let ran = program("int g; void h() { assert(g > 0); } void f(int g) { h(); assert(g < 5); }")
        .run("infer p.c --function f");
    assert!(
        ran.code == Some(20) && ran.out.is_empty() && ran.err.contains("the same name"),
        "{ran:#?}"
    );
}

#[test]
fn z3_agrees_on_exported_clauses() {
    let recursive = |claim: &str| {
        format!(
            "int sum(int n) {{ return n <= 0 ? 0 : 1 + sum(n - 1); }} int main() {{ unsigned char n = any(); assert(sum(n) {claim}); }}"
        )
    };
    let shifted = "int main() { unsigned x = any(); for (int i = 0; i < 2; i++) x = x << 1 ^ 2; assert(x % 2 == 0); }";
    for (text, flags, answer) in [
        (UNBOUNDED, "--checks assertion", "sat"),
        (&UNBOUNDED.replace("i == j", "j != 3"), "", "unsat"),
        (&recursive("!= -1 || n > 300").replace("1 + sum", "sum"), "", "sat"),
        (&recursive("!= 2"), "", "unsat"),
        (DEVICE, "", "unsat"),
        (DEVICE, "--unwind 5", "unsat"),
        (shifted, "--unwind 5", "sat"),
    ] {
        let folder = program(text);
        folder
            .write("p.smt2", folder.run(&format!("export p.c --to smt2 {flags}")).succeeded().out);
        assert_eq!(Ran::from(folder.tool("z3 -T:60 p.smt2")).out.trim(), answer, "{text}");
        assert_eq!(folder.verify("p.c")["verdict"] == "safe", answer == "sat", "{text}");
    }
}

#[test]
fn no_failure_rests_on_a_value_that_the_library_never_gives_its_variable() {
    for (body, verdict) in [
        ("return optarg && *optarg;", "safe"),
        ("return *optarg;", "unsafe"),
        ("return environ && *environ;", "unknown"),
    ] {
        let folder =
            program(&format!("extern char *optarg, **environ;\nint main(void) {{ {body} }}\n"));
        assert_eq!(folder.verify("p.c --timeout 5")["verdict"], verdict, "{body}");
    }
}
