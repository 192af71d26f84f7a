//! Putting known invariants into the clauses, where every later step sees them.

use std::rc::Rc;

use pihorn_clauses::{Clause, IdVec, Model, Program, Stop};
use pihorn_smt::Smt;

use crate::{Pass, Rewritten, normalise};

/// Adds to each clause what a model says of its body, and drops the clauses that then cannot apply.
pub struct Assume<'a> {
    /// Formulas under which every clause holds.
    pub invariants: &'a Model,
}

impl Pass for Assume<'_> {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let (terms, invariants) = (smt.terms(), self.invariants.clone());
        let (mut program, mut origins) = (source.with_clauses([]), IdVec::default());
        for (id, clause) in source.clauses.entries() {
            let constraint = invariants.premise(terms, clause);
            if constraint == clause.constraint {
                program.clauses.push(clause.clone());
            } else if smt.may_be_sat(constraint)? {
                program.clauses.push(normalise(terms, &Clause { constraint, ..clause.clone() }));
            } else {
                continue;
            }
            origins.push(id);
        }
        Ok(Rewritten::from_copies(program, origins, move |terms, model| {
            model.meet(terms, &invariants)
        }))
    }
}
