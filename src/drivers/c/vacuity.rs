//! Whether a proof says nothing, because no run passes the program's assumptions.

use super::Subject;
use super::outcome::{Outcome, Proof, Reason};
use super::verify::{Strategy, briefly};
use crate::schedule::Scheduler;

/// The assumption that ends the last run, if each is ended by one.
pub(super) fn cause(
    subject: Subject,
    strategy: &Strategy,
    scheduler: &mut impl Scheduler,
) -> Option<Reason> {
    let places: Vec<_> = subject.program.assumptions().collect();
    let strategy = Strategy { invariants: false, ..strategy.clone() };
    let mut ending = |kept: usize| {
        let program = &subject.program.failing_at_its_end(kept);
        briefly(Subject { program, ..subject }, &strategy, scheduler).outcome
    };
    let Outcome::Safe(proof) = (!places.is_empty()).then(|| ending(places.len()))? else {
        return None;
    };
    // A run that never ends passes too. Only a bound that covers all runs shows that there is none.
    let is_finite = matches!(proof, Proof::Bound(_));
    let mut lets_one_pass = |kept: usize| match ending(kept) {
        Outcome::Safe(Proof::Bound(_)) => false,
        Outcome::Unsafe(_) => true,
        _ => is_finite,
    };
    if !lets_one_pass(0) {
        return None;
    }
    let counts: Vec<usize> = (1..places.len()).collect();
    let last = places[counts.partition_point(|&kept| lets_one_pass(kept))];
    let message = "no run passes this assumption, so nothing was verified".into();
    Some(Reason { location: Some(last.clone()), message })
}
