//! Dead clauses: those that need a predicate with no derivation, and those that the goal does
//! not depend on. Only the shape of the clauses is looked at.

use std::rc::Rc;

use pihorn_clauses::{Clause, IdVec, Model, PredicateId, Program, Stop, Term};
use pihorn_smt::Smt;

use crate::{Pass, Rewritten};

/// Drops dead clauses, and the predicates that are left without any.
pub struct Prune;

impl Pass for Prune {
    fn run(&self, _: &Smt, source: &Rc<Program>) -> Result<Rewritten, Stop> {
        let derivable = source.derivable();
        let can_fire = |clause: &Clause| clause.body.iter().all(|atom| derivable[atom.predicate]);
        let definitions = source.definitions();
        let goal = &source.predicates[source.goal];
        let mut program = Program::with_goal(&goal.name, goal.sorts.clone());
        let mut renamed: IdVec<PredicateId, Option<PredicateId>> = source.predicates.map(|_| None);
        renamed[source.goal] = Some(program.goal);
        let (mut open, mut origins) = (vec![source.goal], IdVec::default());
        while let Some(predicate) = open.pop() {
            for &id in definitions[predicate].iter().filter(|&&id| can_fire(&source.clauses[id])) {
                let mut clause = source.clauses[id].clone();
                for atom in clause.body.iter_mut().chain([&mut clause.head]) {
                    let old = atom.predicate;
                    atom.predicate = *renamed[old].get_or_insert_with(|| {
                        open.push(old);
                        program.predicates.push(source.predicates[old].clone())
                    });
                }
                program.clauses.push(clause);
                origins.push(id);
            }
        }
        Ok(Rewritten::from_copies(program, origins, move |_, model| {
            let formula = |(old, new): (PredicateId, &Option<PredicateId>)| match new {
                Some(new) if derivable[old] => model.formulas[*new],
                _ => Term::from(derivable[old]),
            };
            Model { formulas: renamed.entries().map(formula).collect() }
        }))
    }
}
