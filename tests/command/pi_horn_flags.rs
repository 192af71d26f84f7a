//! Each of PI-Horn's flags does what its name says.

use crate::{COUNTDOWN, Folder};

const CHAIN: &str = "
    init(N, Unused).
    start(N, U) :- init(N, U).
    loop(0, N, U) :- start(N, U).
    loop(I + 1, N, U) :- loop(I, N, U), I < N.
    check(I, U) :- loop(I, N, U), I >= N.
    false :- check(I, _), I > 10.
    safe :- check(I, _), I =< 10.";

fn specialised(flags: &str) -> String {
    let folder = Folder::with(CHAIN);
    assert_eq!(folder.run(&format!("p.pl -sp out.pl {flags}")).succeeded().out, "");
    folder.read("out.pl")
}

/// The names and texts of the files that `-debug-temps` keeps.
fn passes(text: &str, flags: &str) -> Vec<(String, String)> {
    let folder = Folder::with(text);
    folder.run(&format!("p.pl -debug-temps {flags}")).succeeded();
    let kept = folder.list("pihorn-passes").into_iter();
    kept.map(|name| (name.clone(), folder.read(&format!("pihorn-passes/{name}")))).collect()
}

#[test]
fn sp_writes_clauses_that_fail_for_the_same_inputs() {
    let found = Folder::with(&specialised("-init")).run("p.pl --json").json();
    assert_eq!(found["prolog"]["never_fails"], "fail");
    assert!(specialised("").contains("> 10") || specialised("").contains(">= 11"));
}

#[test]
fn init_keeps_init() {
    assert!(!specialised("").contains("init("));
    assert!(specialised("-init").contains("\ninit("));
}

#[test]
fn raf_drops_an_unused_argument() {
    assert!(specialised("").contains("check(A, B)"));
    assert!(specialised("-raf").contains("check(A)"));
}

#[test]
fn unfold_f_unfolds_calls_from_the_goal() {
    assert!(specialised("").contains("check("));
    assert!(!specialised("-unfoldF").contains("check("));
}

#[test]
fn pe_evaluates_partially_in_the_first_round() {
    let evaluates = |flags| {
        passes(CHAIN, flags).iter().any(|(name, _)| name.contains("1-false-partial-evaluation"))
    };
    assert!(evaluates("-itr 1 -pe") && !evaluates("-itr 1"));
}

#[test]
fn int_changes_what_an_elimination_removes() {
    let eliminated = |flags| {
        let kept = passes(include_str!("../../benchmarks/two_phases.pl"), flags).into_iter();
        kept.filter(|(name, _)| name.contains("eliminate")).map(|kept| kept.1).collect::<Vec<_>>()
    };
    assert_ne!(eliminated("-itr 2 -int"), eliminated("-itr 2"));
}

#[test]
fn itr_limits_the_rounds() {
    let folder = Folder::with(include_str!("../endless.pl"));
    for rounds in [0, 1, 3] {
        assert_eq!(
            folder.run(&format!("p.pl --exact --json -itr {rounds}")).json()["rounds"],
            rounds
        );
    }
}

#[test]
fn model_v_array_and_help_say_more() {
    let folder = Folder::with(COUNTDOWN);
    assert!(folder.run("p.pl -model").succeeded().out.contains("% round 1, towards false\n"));
    assert!(folder.run("p.pl -v").succeeded().err.contains("a round of transformation took"));
    assert!(folder.run("-help").succeeded().out.contains("Usage"));
    assert!(folder.run("p.pl -help").succeeded().out.contains("-unfoldF"));

    folder.write("p.pl", "init(I, J). false :- init(I, J), write(_, I, 1, A), read(A, J, 0).");
    let ran = folder.run("-array p.pl --json");
    assert!(ran.err.contains("arrays are always on"), "{ran:#?}");
    assert_eq!(ran.json()["prolog"]["never_fails"], "J = I");
}

#[test]
fn log_appends_a_record_for_each_run() {
    let folder = Folder::with(COUNTDOWN);
    folder.run("p.pl --log log.txt").succeeded();
    folder.run("-int p.pl --log log.txt").succeeded();
    let log = folder.read("log.txt");
    let lines: Vec<_> = log.lines().collect();
    assert_eq!(lines.len(), 12, "{log}");
    for (record, option) in lines.chunks(6).zip(["option('-noint')", "option('-int')"]) {
        assert_eq!(record[0], "processing file: p.pl");
        let term = "[solver(Pi-Horn), program('p.pl'), precond-safe(safe-optimal), \
                    precond-unsafe(unsafe-optimal), iteration(";
        assert!(record[1].starts_with(term) && record[1].contains(option), "{log}");
        assert!(record[1].ends_with(", ms)]."), "{log}");
        let formulas =
            ["safe:", "init(A,B)<-- B >= 0, B >= A", "unsafe:", "init(A,B)<-- B < 0 ; B < A"];
        assert_eq!(record[2..], formulas);
    }
}
