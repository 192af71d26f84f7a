//! Deagle's and Gazer's flags, result lines and portfolio files.

use std::os::unix::fs::symlink;

use super::{DEVICE, UNBOUNDED, program};
use crate::{Folder, Ran};

const TWO_CLAIMS: &str = "int main() {\n  int x = 0;\n  for (int i = 0; i < 4; i++) x++;\n  assert(x>=0);\n  assert(x<=0);\n}\n";

impl Folder {
    fn run_as(&self, name: &str, words: &str) -> Ran {
        let link = self.0.path().join(name);
        if !link.exists() {
            symlink(env!("CARGO_BIN_EXE_pihorn"), &link).unwrap();
        }
        self.tool(&format!("{} {words}", link.display())).into()
    }
}

#[test]
fn deagle_lists_each_property() {
    let ran = program(TWO_CLAIMS).run_as("deagle_exe", "p.c --mm sc");
    assert_eq!(ran.code, Some(10));
    assert_eq!(
        ran.out,
        "** Results:\n[main.assertion.1] line 4 assertion x>=0: SUCCESS\n[main.assertion.2] line 5 assertion x<=0: FAILURE\n\n** 1 of 2 failed (2 iterations)\nVERIFICATION FAILED\n"
    );
}

#[test]
fn deagle_has_its_last_lines_and_exit_codes() {
    let folder = program(TWO_CLAIMS);
    folder.write("bad.c", "int main( {");
    folder.write("overflow.prp", "CHECK( init(main()), LTL(G ! overflow) )\n");
    for (name, words, last, code) in [
        ("deagle_exe", "p.c --unwind 2", "VERIFICATION SUCCESSFUL", 0),
        ("deagle_exe", "p.c --unwind 2 --unwinding-assertions", "VERIFICATION FAILED", 10),
        (
            "deagle_exe",
            "p.c --no-assertions --64 --signed-overflow-check",
            "VERIFICATION SUCCESSFUL",
            0,
        ),
        ("deagle_exe", "bad.c", "PARSING ERROR", 6),
        ("deagle_exe", "p.c --show-loops", "  file p.c line 3 function main", 0),
        ("deagle_exe", "p.c --unwind-suggest", "Suggested unwind limit: 5", 0),
        ("deagle", "overflow.prp p.c", "SUCCESSFUL", 0),
        ("deagle", "bad.c", "UNKNOWN", 0),
    ] {
        let ran = folder.run_as(name, words);
        assert_eq!(
            (ran.out.trim_end().lines().last(), ran.code),
            (Some(last), Some(code)),
            "{words}: {ran:#?}"
        );
    }
}

#[test]
fn gazer_has_its_lines_and_always_succeeds() {
    let folder = program(DEVICE);
    folder.write("q.c", UNBOUNDED);
    for (name, words, out) in [
        (
            "gazer-bmc",
            "p.c -no-optimize",
            "Verification FAILED.\n  Divison by zero in p.c at line 12 column 11.\n",
        ),
        ("gazer-bmc", "-checks=assertion-fail p.c", "Verification SUCCESSFUL.\n"),
        ("gazer-bmc", "-bound 3 q.c", "Verification BOUND REACHED.\n"),
        ("gazer-theta", "-domain PRED_CART q.c", "Verification SUCCESSFUL.\n"),
    ] {
        assert_eq!(folder.run_as(name, words).succeeded().out, out, "{words}");
    }
}

#[test]
fn a_portfolio_stops_at_the_first_conclusive_configuration() {
    let folder = program(UNBOUNDED);
    folder.write("q.c", DEVICE);
    folder.write("f.yml", "check-harness: true\nconfigurations:\n- { name: shallow, tool: gazer-bmc, flags: -bound 5 }\n- { name: proof, tool: gazer-theta, timeout: 60 }\n- { name: spare, tool: gazer-bmc }\n");
    let ran = folder.run("p.c --portfolio f.yml").succeeded();
    assert!(
        ran.err.contains("`shallow` is inconclusive")
            && ran.err.contains("`proof` is conclusive")
            && !ran.err.contains("spare"),
        "{ran:#?}"
    );
    assert_eq!(folder.verify("q.c --portfolio f.yml")["verdict"], "unsafe");
    folder.write("f.yml", "configurations:\n- { name: odd, tool: cbmc }\n");
    folder.run("p.c --portfolio f.yml").assert_refused("in the configuration `odd`");
}
