//! Random clauses over data types, against brute force and Z3.

use std::time::Duration;

use pihorn::{Limits, SolveOptions, Verdict};
use pihorn_clauses::{Terms, smtlib};
use pihorn_testing::{Random, seeds, some_facts};

use crate::{solve_with, z3};

/// A script, and whether brute force derives `false` from it.
fn random_script(seed: u64) -> (String, bool) {
    let terms = &Terms::new();
    let program = Random::new(terms, seed).data_program(!seed.is_multiple_of(3));
    (smtlib::write(terms, &program), !some_facts(terms, &program)[program.goal].is_empty())
}

#[test]
fn answers_agree_with_brute_force_and_z3() {
    let limits = Limits::with_timeout(Duration::from_millis(500));
    let mut verdicts = Vec::new();
    for seed in seeds(40) {
        let (script, fails) = random_script(seed);
        let solution = solve_with(&script, &[], &limits);
        match solution.verdict {
            Verdict::Sat if fails => panic!("`false` has a derivation in {script}"),
            Verdict::Sat => z3::assert_is_model(&script, &solution.model.unwrap()),
            Verdict::Unsat if !fails => assert_eq!(z3::run(&script), "unsat", "{script}"),
            _ => {}
        }
        verdicts.push(solution.verdict);
    }
    assert!(verdicts.contains(&Verdict::Sat) && verdicts.contains(&Verdict::Unsat));
}

/// No witness is rejected and no engine crashes, since either would be a warning.
#[test]
fn each_engine_is_right_or_says_nothing() {
    let limits = Limits::with_timeout(Duration::from_millis(100));
    let mut proved_by_measures = 0;
    for seed in seeds(30) {
        let (script, mut fails) = random_script(seed + (1 << 32));
        let mut is_safe = false;
        for engine in SolveOptions::engine_names() {
            let verdict = solve_with(&script, &[engine], &limits).verdict;
            fails |= verdict == Verdict::Unsat;
            is_safe |= verdict == Verdict::Sat;
            if engine == "measures" {
                assert_ne!(verdict, Verdict::Unsat, "{script}");
                proved_by_measures += usize::from(verdict == Verdict::Sat);
            }
        }
        assert!(!(fails && is_safe), "{script}");
    }
    assert!(proved_by_measures > 0);
}
