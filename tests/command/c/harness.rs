//! Harnesses of both kinds, compiled and run.

use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::Signal::{self, SIGABRT, SIGFPE};

use super::{DEVICE, program};

fn assert_dies_of(signal: Signal, text: &str) {
    let folder = program(text);
    for (model, width) in [("LP64", "-m64"), ("ILP32", "-m32")] {
        for (harness, compiler) in [("h.c", "cc"), ("h.ll", "clang")] {
            let result =
                folder.verify(&format!("p.c --data-model {model} --test-harness {harness}"));
            assert_eq!(result["verdict"], "unsafe");
            let status =
                folder.compile_and_run(&format!("{compiler} {width} p.c {harness}")).status;
            assert_eq!(status.signal(), Some(signal as i32), "{model}: {}", folder.read(harness));
        }
    }
}

#[test]
fn the_device_dies_of_a_division() {
    assert_dies_of(SIGFPE, DEVICE);
}

#[test]
fn results_of_each_type_come_in_order() {
    assert_dies_of(SIGABRT,
        "signed char small(void); long long large(int); double real(void); float single(void); void reach_error(void);
         int main() {
           if (small() == -3 && large(1) == -(1LL << 40) && small() == 100 && real() == 0.1 && single() == -2.5f) reach_error();
         }");
}

#[test]
fn writes_through_arguments_and_undefined_variables_are_set() {
    assert_dies_of(SIGABRT,
        "struct reply { char tag; int body[2]; }; void receive(int, struct reply *); extern short mode; void __VERIFIER_assert(int);
         int main() { struct reply r = { 0 }; receive(0, &r); __VERIFIER_assert(r.tag != 'x' || r.body[1] != 70000 || mode != -2); }");
}

#[test]
fn the_standard_streams_stay_real() {
    assert_dies_of(
        SIGABRT,
        "#include <assert.h>\n#include <stdio.h>\nint main() { fprintf(stderr, \"%d\", 1); fflush(stdout); assert(getc(stdin) != 7); }",
    );
}

#[test]
fn a_failure_that_no_harness_can_force_has_a_warning() {
    for text in [
        "int main() { int x; assert(x != 5); }",
        "extern volatile int r; int main() { int first = r; assert(first == r); }",
        "#include <stdio.h>\nint main() { FILE *f = fopen(\"a\", \"w\"); if (f) { fputc(1, f); assert(0); } }",
        "#include <errno.h>\nint main() { errno = 0; any(); assert(errno == 0); }",
        "int x, *find(void); int main() { assert(find() != &x); }",
        "struct s { long a, b, c; } v; void get(struct s, int *); int main() { int x = 0; get(v, &x); assert(x != 5); }",
    ] {
        let ran = program(text).run("p.c --test-harness h.c");
        assert!(
            ran.code == Some(10) && ran.err.contains("may not lead to the failure"),
            "{ran:#?}"
        );
    }
}

#[test]
fn thread_local_variables_and_accented_names_link() {
    assert_dies_of(
        SIGABRT,
        "extern _Thread_local int mode; int été(void); void reach_error(void); int main() { if (mode == 4 && été() == 7) reach_error(); }",
    );
}

#[test]
fn inputs_among_the_arguments_of_one_call_come_in_the_compilers_order() {
    let folder = program(
        "int nondet(void); void reach_error(void); void f(int a, int b) { if (a == 1 && b == 2) reach_error(); } int main() { f(nondet(), nondet()); }",
    );
    for compiler in ["gcc", "clang"] {
        assert_eq!(
            folder.shell(&format!("CC={compiler} $0 p.c --test-harness h.c")).code,
            Some(10)
        );
        let status = folder.compile_and_run(&format!("{compiler} p.c h.c")).status;
        assert_eq!(status.signal(), Some(SIGABRT as i32), "{compiler}");
    }
}
