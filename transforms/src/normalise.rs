//! The canonical form of a clause: variables that equations define are gone, and the rest are
//! numbered by first occurrence, so that clauses which differ only in names are equal.

use std::rc::Rc;

use pihorn_clauses::{Clause, IdVec, Program, Stop, Substitution, Term, Terms};
use pihorn_smt::{Smt, reduce};

use crate::{Pass, Rewritten};

/// `clause` in canonical form. It relates the same facts.
pub fn normalise(terms: &Terms, clause: &Clause) -> Clause {
    let reduced = reduce(terms, clause.constraint, &|_| false, &clause.args().collect::<Vec<_>>());
    let mut parts = reduced.observed.into_iter().chain([reduced.formula]);
    let (mut renaming, mut count) = (Substitution::default(), 0);
    let mut next_local = |variable: Term| {
        count += 1;
        terms.local(count - 1, terms.sort(variable))
    };
    clause.map(|old| renaming.apply_with(terms, parts.next().unwrap_or(old), &mut next_local))
}

/// Brings each clause into canonical form, and drops those that are then plainly false.
pub struct Normalise;

impl Pass for Normalise {
    fn run(&self, smt: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let (mut program, mut origins) = (source.with_clauses([]), IdVec::default());
        for (id, clause) in source.clauses.entries() {
            smt.check_budget()?;
            let clause = normalise(smt.terms(), clause);
            if clause.constraint != Term::FALSE {
                program.clauses.push(clause);
                origins.push(id);
            }
        }
        Ok(Rewritten::from_copies(program, origins, |_, model| model))
    }
}
