//! The checker: it tests a witness against clauses, and shares no state with any engine.

use pihorn_clauses::{ClauseId, Derivation, Model, Program, StepId, Stop, Term};
use pihorn_smt::Smt;

/// Evidence about whether a program's goal has a derivation.
#[derive(Clone, Debug)]
pub enum Witness {
    /// It has none.
    Model(Model),
    /// It has this one.
    Derivation(Derivation),
}

/// A witness that has passed [`check`].
#[derive(Clone, Debug)]
pub struct Checked(Witness);

impl Checked {
    /// The witness.
    pub fn witness(&self) -> &Witness {
        &self.0
    }
}

/// Why a witness was not accepted.
#[derive(Clone, Debug)]
pub enum Rejection {
    /// It says nothing of the goal.
    Goal,
    /// This clause is false in the model.
    Clause(ClauseId),
    /// This step does not follow.
    Step(StepId),
    /// The check did not end.
    Undecided(Stop),
}

impl From<Stop> for Rejection {
    fn from(stop: Stop) -> Rejection {
        Rejection::Undecided(stop)
    }
}

/// Tests `witness` against `program`.
pub fn check(smt: &Smt, program: &Program, witness: &Witness) -> Result<Checked, Rejection> {
    let terms = smt.terms();
    match witness {
        Witness::Model(model) => {
            if smt.is_sat(model.formulas[program.goal])? {
                return Err(Rejection::Goal);
            }
            for (id, clause) in program.clauses.entries() {
                if smt.is_sat(model.violation(terms, clause))? {
                    return Err(Rejection::Clause(id));
                }
            }
        }
        Witness::Derivation(Derivation { steps }) => {
            let head = |step: &pihorn_clauses::Step| program.clauses[step.clause].head.predicate;
            if steps.last().map(head) != Some(program.goal) {
                return Err(Rejection::Goal);
            }
            for (id, step) in steps.entries() {
                let clause = &program.clauses[step.clause];
                let fits = step.premises.len() == clause.body.len()
                    && (step.premises.iter().zip(&clause.body))
                        .all(|(&at, atom)| at < id && head(&steps[at]) == atom.predicate);
                let premises = step.premises.iter().flat_map(|&premise| &steps[premise].fact);
                let facts: Vec<Term> = step.fact.iter().chain(premises).copied().collect();
                if !fits || !smt.is_sat(clause.relation(terms, &facts))? {
                    return Err(Rejection::Step(id));
                }
            }
        }
    }
    Ok(Checked(witness.clone()))
}
