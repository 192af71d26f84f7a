//! Precondition inference through the library, against oracles that share no logic with it.

mod clause_sets;
mod examples;
mod library;
mod loops;
mod regions;

use std::time::Duration;

use pihorn::{Clauses, InferOptions, Limits, Numbers, Preconditions};

fn infer(text: &str, options: &InferOptions) -> Preconditions {
    let clauses = Clauses::from_prolog(text, Numbers::Integers).expect(text);
    let found = clauses.infer(options, &Limits::with_timeout(Duration::from_secs(600))).unwrap();
    assert_eq!(found.warnings, [""; 0], "{text}");
    found
}

/// A few rounds, under a mix of methods that depends on `seed`.
fn options(seed: u64) -> InferOptions {
    let mut options = InferOptions::default();
    options.max_rounds = Some(3);
    options.exact = seed.is_multiple_of(2);
    options.partial_evaluation = seed.is_multiple_of(3);
    options.interpolant_automata = seed.is_multiple_of(5);
    options.unfold_goal = seed.is_multiple_of(7);
    options
}
