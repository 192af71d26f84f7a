//! Checks claims about regions of the inputs.

use pihorn_clauses::{Argument, PredicateId, Term};
use pihorn_smt::Smt;

use super::{Rejection, argument, check_model};
use crate::infer::{Inputs, Never, Problem};

/// Whether a model shows that `target` has no derivation while `init` holds of a region alone.
pub fn check_never(
    smt: &Smt,
    problem: &Problem,
    target: PredicateId,
    never: &Never,
) -> Result<(), Rejection> {
    if !smt.is_sat(never.region)? {
        return Ok(());
    }
    let model = never.model.as_ref().ok_or(Rejection::Goal)?;
    check_model(smt, &problem.restricted(smt.terms(), target, never.region), model)
}

/// Whether `arguments`, which are about [`Inputs::failing_alone`], show that `false` has a
/// derivation from each input in `region`.
pub fn check_can_fail(
    smt: &Smt,
    problem: &Problem,
    region: Term,
    arguments: &[Argument],
) -> Result<(), Rejection> {
    let terms = smt.terms();
    let program = Inputs::within(terms, problem, Term::TRUE).failing_alone();
    let proved = arguments.iter().map(|argument| argument::check(smt, &program, argument));
    let proved = terms.or(proved.collect::<Result<Vec<_>, _>>()?);
    let inputs = terms.parameters(&program.predicates[program.goal].sorts);
    if smt.extends(region, proved, &inputs)? { Ok(()) } else { Err(Rejection::Goal) }
}
