//! Checking a stored certificate.

use pihorn_clauses::Id;
use pihorn_engines::check::{self as checker, Rejection};
use serde::{Deserialize, Serialize};

use super::job;
use crate::certificate::Certificate;
use crate::schedule::Scheduler;
use crate::{Clauses, Diagnostic, Verdict};

/// What the checker says of a certificate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Check {
    /// It proves this verdict.
    Accepted(Verdict),
    /// It proves nothing about these clauses, for this reason.
    Rejected(String),
    /// The check did not end, for this reason.
    Undecided(String),
}

/// Tests the certificate in `text` against `clauses`.
pub fn check(clauses: &Clauses, text: &str, scheduler: &mut impl Scheduler) -> Result<Check, Diagnostic> {
    let certificate = Certificate::read(text)?;
    let outcome = job::run(scheduler, &clauses.terms, "checking", &|smt| {
        let witness = match certificate.witness(clauses) {
            Ok(witness) => witness,
            Err(misfit) => return Ok(Check::Rejected(misfit)),
        };
        Ok(Check::Rejected(match checker::check(smt, &clauses.program, &witness) {
            Ok(_) => return Ok(Check::Accepted(Verdict::of(&witness))),
            Err(Rejection::Undecided(stop)) => return Err(stop),
            Err(Rejection::Goal) => "it does not end at `false`".into(),
            Err(Rejection::Clause(id)) => {
                format!("the clause on line {} does not follow from the model", clauses.lines[id])
            }
            Err(Rejection::Step(id)) => format!("step {} does not follow", id.index() + 1),
            Err(Rejection::Rule(at)) => format!("the parts of rule {} do not fit", at + 1),
            Err(Rejection::Lemma(at)) => format!("lemma {} does not follow", at + 1),
            Err(Rejection::Leg(at)) => format!("leg {} does not follow", at + 1),
        }))
    });
    Ok(outcome.unwrap_or_else(|cause| Check::Undecided(cause.to_string())))
}
