//! Narrowing the question to a region of the goal's arguments.

use std::rc::Rc;

use pihorn_clauses::{Clause, IdVec, Program, Stop, Term};
use pihorn_smt::Smt;

use crate::{Pass, Rewritten, normalise};

/// Keeps only the goal facts in a region. Unlike other passes it loses facts, so a model that
/// comes back allows everything outside the region. No body may mention the goal.
pub struct Restrict<'a> {
    /// Formulas over the goal's parameters, whose disjunction is the region.
    pub cases: &'a [Term],
}

impl Pass for Restrict<'_> {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let (terms, goal) = (smt.terms(), source.goal);
        let (mut program, mut origins) = (source.with_clauses([]), IdVec::default());
        for (id, clause) in source.clauses.entries() {
            if clause.head.predicate != goal {
                program.clauses.push(clause.clone());
                origins.push(id);
                continue;
            }
            for &case in self.cases {
                let constraint =
                    terms.and([clause.constraint, terms.instantiate(case, &clause.head.args)]);
                if smt.may_be_sat(constraint)? {
                    program
                        .clauses
                        .push(normalise(terms, &Clause { constraint, ..clause.clone() }));
                    origins.push(id);
                }
            }
        }
        let region = terms.or(self.cases.iter().copied());
        Ok(Rewritten::from_copies(program, origins, move |terms, mut model| {
            model.formulas[goal] = terms.implies(region, model.formulas[goal]);
            model
        }))
    }
}
