//! Checks claims about regions of the inputs.

use pihorn_clauses::{Argument, Atom, Clause, Model, PredicateId, Program, Term};
use pihorn_smt::Smt;

use super::{Rejection, argument, check_model};
use crate::infer::{Inputs, Problem};

/// Whether `model` shows that `target` has no derivation while `init` holds of `region` alone.
pub fn check_never(smt: &Smt, problem: &Problem, target: PredicateId, region: Term, model: &Model) -> Result<(), Rejection> {
    let (terms, Problem { program, init, .. }) = (smt.terms(), problem);
    if !smt.is_sat(region)? {
        return Ok(());
    }
    let args: Vec<Term> = program.predicates[*init].sorts.iter().map(|&sort| terms.fresh(sort)).collect();
    let constraint = terms.instantiate(region, &args);
    let inputs = Clause { head: Atom { predicate: *init, args }, constraint, body: Vec::new() };
    let restricted = program.clauses.iter().map(|clause| if clause.head.predicate == *init { &inputs } else { clause });
    check_model(smt, &Program { goal: target, ..program.with_clauses(restricted.cloned()) }, model)
}

/// Whether `arguments`, which are about [`Inputs::failing_alone`], show that `false` has a
/// derivation from each input in `region`.
pub fn check_can_fail(smt: &Smt, problem: &Problem, region: Term, arguments: &[Argument]) -> Result<(), Rejection> {
    let terms = smt.terms();
    let program = Inputs::within(terms, problem, Term::TRUE).failing_alone();
    let proved = arguments.iter().map(|argument| argument::check(smt, &program, argument));
    let proved = terms.or(proved.collect::<Result<Vec<_>, _>>()?);
    let inputs = terms.parameters(&program.predicates[program.goal].sorts);
    if smt.extends(region, proved, &inputs)? { Ok(()) } else { Err(Rejection::Goal) }
}
